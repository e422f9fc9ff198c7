/* A pre-forking server. The parent idles in select; three workers take turns at one file lock. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void update_row(void)
{
	for (volatile int i = 0; i < 8000000; i++)
		;
}

int main(void)
{
	int alive[2];
	fd_set set;

	if (pipe(alive))
		return 1;
	for (int worker = 0; worker < 3; worker++) {
		if (fork())
			continue;

		int row = open("row", O_CREAT | O_RDWR, 0600);

		for (int i = 0; i < 15; i++) {
			flock(row, LOCK_EX);
			update_row();
			flock(row, LOCK_UN);
			usleep(200);
		}
		return 0;
	}
	close(alive[1]);
	do {
		FD_ZERO(&set);
		FD_SET(alive[0], &set);
	} while (!select(alive[0] + 1, &set, NULL, NULL, &(struct timeval){ .tv_usec = 100000 }));
	while (wait(NULL) > 0)
		;
	return 0;
}
