/* usage FILE COMMAND...: writes its wall and CPU microseconds, page faults and waits to FILE. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static long microseconds(struct timeval time)
{
	return time.tv_sec * 1000000 + time.tv_usec;
}

int main(int argc, char **argv)
{
	struct rusage used;
	struct timeval began, ended, cpu;
	int status;

	if (argc < 3)
		errx(EXIT_FAILURE, "usage: usage FILE COMMAND...");
	gettimeofday(&began, NULL);
	pid_t child = fork();

	if (child == 0) {
		execvp(argv[2], argv + 2);
		err(EXIT_FAILURE, "%s", argv[2]);
	}
	if (child < 0 || wait4(child, &status, 0, &used) < 0)
		err(EXIT_FAILURE, "%s", argv[2]);
	gettimeofday(&ended, NULL);
	FILE *out = fopen(argv[1], "w");

	if (!out)
		err(EXIT_FAILURE, "%s", argv[1]);
	timeradd(&used.ru_utime, &used.ru_stime, &cpu);
	fprintf(out, "%ld %ld %ld %ld\n", microseconds(ended) - microseconds(began),
		microseconds(cpu), used.ru_minflt + used.ru_majflt, used.ru_nvcsw);
	return fclose(out) || status;
}
