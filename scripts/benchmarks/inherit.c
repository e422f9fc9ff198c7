/*
 * inherit INHERITED WIDE COMMAND...: runs the command with so many perf events on CPU 0 that it
 * inherits, and so many that are on the whole of that CPU, which needs root. If it runs on another
 * CPU, it pays what it would for a recorder's events on the other CPUs of a large host.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void open_events(long count, pid_t pid)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_PAGE_FAULTS,
					/* Or each would reschedule all before it. */
					.disabled = pid != 0,
					.inherit = pid == 0,
					.exclude_kernel = 1,
					.context_switch = pid == 0 };

	for (; count > 0; count--)
		if (syscall(SYS_perf_event_open, &attr, pid, 0, -1, PERF_FLAG_FD_CLOEXEC) < 0)
			err(EXIT_FAILURE, "perf_event_open");
}

int main(int argc, char **argv)
{
	struct rlimit files;
	int status;

	if (argc < 4)
		errx(EXIT_FAILURE, "usage: inherit INHERITED WIDE COMMAND...");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	open_events(atol(argv[1]), 0);
	open_events(atol(argv[2]), -1);
	if (fork() == 0) {
		execvp(argv[3], argv + 3);
		err(EXIT_FAILURE, "%s", argv[3]);
	}
	return wait(&status) < 0 || status;
}
