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
#define REFUSED_NS (10 * NS_PER_S) /* until another try, since the kernel may log each refusal */

/* To poll no descriptor is to sleep. */
static struct sight classify(const struct system_call *call)
{
	const struct sight polls = { WAIT_IO, .polls = true }, sleeps = { .kind = WAIT_SLEEP };
	int64_t first = (int64_t)call->arguments[0];
	uint64_t second = call->arguments[1];

	switch (call->number) {
	case SYS_futex:
		return (struct sight){ WAIT_FUTEX, .object = first };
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
		return (struct sight){ WAIT_IO, .object = first };
	case SYS_fcntl:
		return (struct sight){ .kind = second == F_SETLKW || second == F_OFD_SETLKW
						       ? WAIT_LOCK
						       : WAIT_UNKNOWN };
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return second ? polls : sleeps;
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		return first ? polls : sleeps;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
	case SYS_io_getevents:
	case SYS_io_uring_enter:
		return polls;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		return sleeps;
	case SYS_wait4:
	case SYS_waitid:
		return (struct sight){ .kind = WAIT_JOIN };
	default:
		return (struct sight){ .kind = call->number < 0 ? WAIT_FAULT : WAIT_UNKNOWN };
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

/* The letter that ps shows; X if the thread is gone. */
static int state_of(const char *task)
{
	char text[128];
	const char *name_end =
		read_text(task, "stat", text, sizeof(text)) ? strrchr(text, ')') : NULL;

	return name_end && name_end[1] && name_end[2] ? name_end[2] : 'X';
}

bool peek_may_name_socket(const struct peeker *peeker, int64_t now_ns)
{
	return peeker->naming.next_ns <= now_ns;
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

	if (label || !ration_allows(&peeker->naming))
		return label ? *label : 0;

	int64_t began_ns = ration_clock_ns();
	CLEANUP(freep) char *peer = socket_describe(task, fd, inode);
	CLEANUP(freep) char *text = mem_format("socket:%s", peer);

	ration_spend(&peeker->naming, began_ns);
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

/* The file has the call's number and its six arguments, or -1; and then sp and pc. */
int peek_call(int64_t pid, int64_t tid, struct system_call *call)
{
	CLEANUP(freep) char *task = task_folder(pid, tid);
	char text[256], *rest;

	errno = ESRCH;
	if (!read_text(task, "syscall", text, sizeof(text)))
		return -errno;
	call->number = strtol(text, &rest, 10);
	if (rest == text)
		return -EAGAIN; /* "running" */
	for (size_t i = 0; call->number >= 0 && i < ARRAY_SIZE(call->arguments); i++)
		call->arguments[i] = strtoull(rest, &rest, 16);
	call->sp = strtoull(rest, &rest, 16);
	call->pc = strtoull(rest, &rest, 16);
	return 0;
}

int peek_read(struct peeker *peeker, struct labels *labels, int64_t pid, int64_t tid,
	      struct peek *peek)
{
	CLEANUP(freep) char *task = task_folder(pid, tid);
	bool settled;

	*peek = (struct peek){ .from_ns = time_namespace_kernel_ns() };

	int rc = peek_call(pid, tid, &peek->call);

	if (rc < 0)
		return rc;
	/* A thread that a signal has stopped is in no system call either. */
	if (peek->call.number >= 0 || strchr("DS", state_of(task)))
		peek->found = classify(&peek->call);
	if (sight_has_descriptor(&peek->found))
		peek->found.name = peek_descriptor(peeker, labels, pid, tid,
						   (int)peek->found.object, &settled);
	peek->to_ns = time_namespace_kernel_ns();
	return 0;
}

void peek_at(struct peeker *peeker, struct labels *labels, int64_t pid, int64_t tid,
	     struct peek *peek)
{
	int rc = peek_read(peeker, labels, pid, tid, peek);

	peeker->next_ns = MAX(peeker->next_ns, peek->from_ns - BURST_NS) + GAP_NS;
	if (rc == -EPERM || rc == -EACCES)
		peeker->next_ns = peek->from_ns + REFUSED_NS;
}

bool peek_is_stopped(int64_t pid, int64_t tid)
{
	CLEANUP(freep) char *task = task_folder(pid, tid);

	return strchr("Tt", state_of(task));
}

void peeker_free(struct peeker *peeker)
{
	index_free(&peeker->sockets, free);
}
