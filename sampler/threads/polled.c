#include "sampler/threads/polled.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/base/util.h"

/* Each costs a look at /proc. A loop with more serves clients, which are seldom recorded. */
#define POLLED_MAX 64

static bool copy_from(int64_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec here = { to, size };
	struct iovec there = { (void *)address, size }; /* NOLINT(performance-no-int-to-ptr) */

	return process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static void list_poll(int64_t tid, uint64_t address, uint64_t count, fd_list *fds)
{
	struct pollfd polled[POLLED_MAX];

	if (count > POLLED_MAX || !copy_from(tid, address, polled, count * sizeof(*polled)))
		return;
	for (size_t i = 0; i < count; i++)
		if (polled[i].fd >= 0)
			*vec_add(fds) = polled[i].fd;
}

/* `sets` are the addresses of those to read and to write. */
static void list_select(int64_t tid, uint32_t count, const uint64_t *sets, fd_list *fds)
{
	for (int i = 0; i < 2 && count <= FD_SETSIZE; i++) {
		fd_set set = { 0 };

		if (!sets[i] || !copy_from(tid, sets[i], &set, (count + CHAR_BIT - 1) / CHAR_BIT))
			continue;
		for (int fd = 0; fd < (int)count; fd++)
			if (FD_ISSET(fd, &set))
				*vec_add(fds) = fd;
	}
}

static void list_epoll(int64_t pid, int epoll, fd_list *fds)
{
	CLEANUP(freep) char *path = mem_format("/proc/%" PRId64 "/fdinfo/%d", pid, epoll);
	FILE *info = fopen(path, "re");
	char line[256];

	if (!info)
		return;
	while (fds->n <= POLLED_MAX && fgets(line, sizeof(line), info))
		if (!strncmp(line, "tfd:", strlen("tfd:")))
			*vec_add(fds) = (int)strtol(line + strlen("tfd:"), NULL, 10);
	fclose(info);
}

void polled_list(int64_t pid, int64_t tid, const struct system_call *call, fd_list *fds)
{
	const uint64_t *arguments = call->arguments;

	fds->n = 0;
	switch (call->number) {
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		list_poll(tid, arguments[0], arguments[1], fds);
		break;
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		list_select(tid, (uint32_t)arguments[0], arguments + 1, fds);
		break;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		list_epoll(pid, (int)arguments[0], fds);
		break;
	default:
		break;
	}
	if (fds->n > POLLED_MAX)
		fds->n = 0;
}
