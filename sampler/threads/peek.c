#include "sampler/threads/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "lib/base/hashmap.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "sampler/arena/time_namespace.h"
#include "sampler/names/labels.h"
#include "sampler/threads/sockets.h"

#define THREAD_GAP_NS (40 * NS_PER_MS) /* between looks at one thread's brief waits */
#define GAP_NS (5 * NS_PER_MS)         /* between any two, on average */
#define BURST_NS (100 * NS_PER_MS)     /* of unused ration that is kept */
#define SOCKET_COST_FACTOR 500         /* naming sockets takes at most 1 part in this of the time */
#define SOCKET_BURST_NS (10 * NS_PER_S)
#define REFUSED_NS (10 * NS_PER_S)

/* By a system call and its first two arguments. To poll no descriptor is to sleep. */
static enum blocked_in classify(long number, uint64_t first, uint64_t second)
{
	switch (number) {
	case SYS_futex:
		return BLOCKED_FUTEX;
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_sync_file_range:
	case SYS_getdents64:
	case SYS_flock:
		return BLOCKED_DESCRIPTOR;
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return second ? BLOCKED_POLL : BLOCKED_SLEEP;
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		return first ? BLOCKED_POLL : BLOCKED_SLEEP;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
	case SYS_io_getevents:
	case SYS_io_uring_enter:
		return BLOCKED_POLL;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		return BLOCKED_SLEEP;
	case SYS_wait4:
	case SYS_waitid:
		return BLOCKED_CHILD;
	default:
		return number < 0 ? BLOCKED_FAULT : BLOCKED_OTHER;
	}
}

static char *task_folder(int64_t pid, int64_t tid)
{
	return mem_format("/proc/%" PRId64 "/task/%" PRId64, pid, tid);
}

static bool read_text(const char *task, const char *file, char *text, size_t size)
{
	CLEANUP(freep) char *path = mem_format("%s/%s", task, file);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	text[length > 0 ? length : 0] = 0;
	return length > 0;
}

/* A thread that a signal has stopped is in no system call either. */
static bool is_stopped(const char *task)
{
	char text[128];
	const char *name_end =
		read_text(task, "stat", text, sizeof(text)) ? strrchr(text, ')') : NULL;

	return !name_end || !name_end[1] || !strchr("DS", name_end[2]);
}

bool peek_may_name_socket(const struct peeker *peeker)
{
	return peeker->next_socket_ns <= time_namespace_kernel_ns();
}

/* What has no name goes by its number, which unlike its inode is the same in the next run. */
static int64_t name_by_number(struct labels *labels, const char *kind, int fd)
{
	CLEANUP(freep) char *text = mem_format("%sfd %d", kind, fd);

	return labels_id(labels, text);
}

/* 0 if that must wait for its ration. */
static int64_t name_socket(struct peeker *peeker, struct labels *labels, const char *task, int fd,
			   uint64_t inode)
{
	int64_t *label = index_find(peeker->sockets, &inode, sizeof(inode));

	if (label || !peek_may_name_socket(peeker))
		return label ? *label : 0;

	int64_t began_ns = time_namespace_kernel_ns();
	CLEANUP(freep) char *peer = socket_describe(task, fd, inode);
	CLEANUP(freep) char *text = mem_format("socket:%s", peer);

	peeker->next_socket_ns = MAX(peeker->next_socket_ns, began_ns - SOCKET_BURST_NS) +
				 SOCKET_COST_FACTOR * (time_namespace_kernel_ns() - began_ns);
	*index_slot(&peeker->sockets, &inode, sizeof(inode)) = label = NEW(int64_t);
	return *label = labels_id(labels, text);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

int64_t peek_descriptor(struct peeker *peeker, struct labels *labels, int64_t pid, int64_t tid,
			int fd, bool *settled)
{
	static const char socket[] = "socket:[";
	CLEANUP(freep) char *task = task_folder(pid, tid);
	CLEANUP(freep) char *link = mem_format("%s/fd/%d", task, fd);
	char target[PATH_MAX] = "";

	*settled = true;
	if (readlink(link, target, sizeof(target) - 2) <= 0)
		return 0;
	if (starts_with(target, "pipe:"))
		return name_by_number(labels, "pipe:", fd);
	if (starts_with(target, "anon_inode:")) {
		target[strlen(target)] = ' ';
		return name_by_number(labels, target, fd);
	}
	if (!starts_with(target, socket))
		return labels_id(labels, target);

	int64_t name =
		name_socket(peeker, labels, task, fd, strtoull(target + strlen(socket), NULL, 10));

	*settled = name;
	return name ?: labels_id(labels, "socket:");
}

bool peek_is_due(const struct peeker *peeker, const struct peek *last, int64_t since_ns,
		 int64_t now_ns)
{
	return now_ns >= peeker->next_ns && last->from_ns < since_ns &&
	       (now_ns - last->from_ns >= THREAD_GAP_NS || now_ns - since_ns >= GAP_NS);
}

void peek_at(struct peeker *peeker, struct labels *labels, int64_t pid, int64_t tid,
	     struct peek *peek)
{
	CLEANUP(freep) char *task = task_folder(pid, tid);
	char text[256], *rest;
	bool settled;

	*peek = (struct peek){ .from_ns = time_namespace_kernel_ns() };
	if (peeker->next_ns < peek->from_ns - BURST_NS)
		peeker->next_ns = peek->from_ns - BURST_NS;
	peeker->next_ns += GAP_NS;
	if (!read_text(task, "syscall", text, sizeof(text))) {
		if (errno == EPERM || errno == EACCES) /* the kernel may log each refusal */
			peeker->next_ns = peek->from_ns + REFUSED_NS;
		return;
	}

	long number = strtol(text, &rest, 10);

	if (rest == text || (number < 0 && is_stopped(task))) /* the first: "running" */
		return;

	uint64_t first = strtoull(rest, &rest, 16);

	peek->found.blocked_in = classify(number, first, strtoull(rest, NULL, 16));
	if (peek->found.blocked_in == BLOCKED_FUTEX || peek->found.blocked_in == BLOCKED_DESCRIPTOR)
		peek->found.object = (int64_t)first;
	if (peek->found.blocked_in == BLOCKED_DESCRIPTOR)
		peek->found.name = peek_descriptor(peeker, labels, pid, tid, (int)first, &settled);
	peek->to_ns = time_namespace_kernel_ns();
}

/* They are the last two numbers, whether or not it is in a system call. */
int peek_place(int64_t pid, int64_t tid, uint64_t *sp, uint64_t *pc)
{
	CLEANUP(freep) char *task = task_folder(pid, tid);
	char text[256];

	errno = ESRCH;
	if (!read_text(task, "syscall", text, sizeof(text)))
		return -errno;
	for (int i = 0; i < 2; i++) {
		char *space = strrchr(text, ' ');

		if (!space)
			return -EAGAIN; /* "running" */
		*(i ? sp : pc) = strtoull(space, NULL, 16);
		*space = '\0';
	}
	return 0;
}

void peeker_free(struct peeker *peeker)
{
	index_free(&peeker->sockets, free);
}
