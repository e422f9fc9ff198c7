/* Spends its time in the kernel: in long reads, or with an argument in calls too short to time. */
#include <fcntl.h>
#include <unistd.h>

static char buffer[1 << 20];

__attribute__((noinline)) int draw(int fd)
{
	int failures = 0;

	for (int i = 0; i < 60; i++)
		failures += read(fd, buffer, sizeof(buffer)) < 0; /* the line */
	return failures;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc == 1)
		return draw(open("/dev/urandom", O_RDONLY));
	for (int i = 0; i < 2000000; i++)
		getppid();
	return 0;
}
