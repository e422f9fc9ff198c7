/* A pre-forking server. The parent idles in select; three workers take turns at one file lock. */
#include <fcntl.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef COMMAND
#define lock(fd, take) fcntl(fd, COMMAND, &(struct flock){ .l_type = (take) ? F_WRLCK : F_UNLCK })
#else
#define lock(fd, take) flock(fd, (take) ? LOCK_EX : LOCK_UN)
#endif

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
#ifdef WARM_UP /* enough for the parent to pass for a worker */
	for (int i = 0; i < 5; i++)
		update_row();
#endif
	for (int worker = 0; worker < 3; worker++) {
		if (fork())
			continue;

		int row = open("row", O_CREAT | O_RDWR, 0600);

		for (int i = 0; i < 15; i++) {
			lock(row, true);
			update_row();
			lock(row, false);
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
