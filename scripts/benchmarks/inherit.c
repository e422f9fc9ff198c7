/*
 * inherit COUNT COMMAND...: runs the command with so many inherited perf events on CPU 0. If it
 * runs on another CPU, it pays what it would for a recorder's events on the other CPUs of a large
 * host.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_PAGE_FAULTS,
					.inherit = 1,
					.exclude_kernel = 1,
					.context_switch = 1 };
	struct rlimit files;
	int status;

	if (argc < 3)
		errx(EXIT_FAILURE, "usage: inherit COUNT COMMAND...");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	for (long count = atol(argv[1]); count > 0; count--)
		if (syscall(SYS_perf_event_open, &attr, 0, 0, -1, PERF_FLAG_FD_CLOEXEC) < 0)
			err(EXIT_FAILURE, "perf_event_open");
	if (fork() == 0) {
		execvp(argv[2], argv + 2);
		err(EXIT_FAILURE, "%s", argv[2]);
	}
	return wait(&status) < 0 || status;
}
