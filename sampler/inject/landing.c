/* This runs in another process, at another address: it may use no data and no other function. */
#include "sampler/inject/landing.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#include "lib/base/util.h"

#define LANDING                                                                        \
	__attribute__((section("scaler_landing"), no_sanitize("address", "undefined"), \
		       no_stack_protector, no_instrument_function, target("general-regs-only")))

#define MASK_SIZE sizeof(uint64_t)

#define ANSWER_PATIENCE_NS (500 * NS_PER_MS)

/* The scope is global so that objects which are loaded later find the shim's __gmon_start__(). */
#define OPEN_FLAGS (RTLD_NOW | RTLD_GLOBAL)

/* Asks for a descriptor of the shim's file, as reach_open_shim() does. Negative if none comes. */
LANDING static int fetch_shim(struct visit *visit)
{
	struct pollfd line;
	struct timespec patience;
	struct iovec byte;
	struct msghdr message;
	union {
		struct cmsghdr header;
		int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
	} control;

	line.fd = (int)landing_syscall(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, 0,
				       SYS_socket);
	line.events = POLLIN;
	patience.tv_sec = 0;
	patience.tv_nsec = ANSWER_PATIENCE_NS;
	byte.iov_base = &patience;
	byte.iov_len = 1;
	message.msg_name = NULL;
	message.msg_namelen = 0;
	message.msg_iov = &byte;
	message.msg_iovlen = 1;
	message.msg_control = &control;
	message.msg_controllen = sizeof(control);
	control.words[CMSG_LEN(0) / sizeof(int)] = -1;
	/* Once one step has failed, so do the rest. */
	landing_syscall(line.fd, (long)&visit->recorder, sizeof(sa_family_t), 0, SYS_bind);
	landing_syscall(line.fd, (long)&visit->recorder, visit->recorder_size, 0, SYS_connect);
	if (landing_syscall(line.fd, (long)&visit->request, sizeof(visit->request), 0, SYS_write) >
	    0)
		landing_syscall((long)&line, 1, (long)&patience, 0, SYS_ppoll);
	landing_syscall(line.fd, (long)&message, MSG_CMSG_CLOEXEC, 0, SYS_recvmsg);
	landing_syscall(line.fd, 0, 0, 0, SYS_close);
	return control.words[CMSG_LEN(0) / sizeof(int)];
}

LANDING static void *open_shim(struct visit *visit)
{
	void *shim = visit->libc.open(visit->path, OPEN_FLAGS);
	int fd = shim ? -1 : fetch_shim(visit);
	char *digit = visit->descriptor_path + sizeof(visit->descriptor_path) - 1;

	if (fd < 0)
		return shim;
	for (unsigned rest = fd; rest || !*digit; rest /= 10)
		*--digit = (char)('0' + rest % 10);
	shim = visit->libc.open(visit->descriptor_path, OPEN_FLAGS);
	landing_syscall(fd, 0, 0, 0, SYS_close);
	return shim;
}

LANDING long landing_load(struct visit *visit)
{
	const struct landing_libc *libc = &visit->libc;

	if (libc->try_lock(libc->locks + LOCK_LOAD))
		return LANDING_BUSY;
	int *number = libc->locate_errno(), their_number = *number;
	void **last_error = (void **)((char *)number + libc->last_error), *theirs = *last_error;
	long result = LANDING_NOT_LOADED;

	*last_error = NULL;
	void *shim = open_shim(visit);
	enum join_result (*join)(const char *, const char *) =
		shim ? libc->find(shim, visit->entry) : NULL;

	if (join)
		result = join(visit->session, visit->path);
	else
		libc->mailbox->error = libc->explain();
	*last_error = theirs;
	*number = their_number;
	libc->unlock(libc->locks + LOCK_LOAD);
	return result;
}

/* A signal that came meanwhile is handled before the call is made again, so it must end that. */
LANDING static bool is_interrupted(struct visit *visit)
{
	landing_syscall((long)&visit->pending, MASK_SIZE, 0, 0, SYS_rt_sigpending);
	long number = 1;

	for (uint64_t due = visit->pending & ~visit->mask; due; due >>= 1, number++) {
		if (!(due & 1))
			continue;
		landing_syscall(number, 0, (long)&visit->action, MASK_SIZE, SYS_rt_sigaction);
		if (visit->action.handler > (uintptr_t)SIG_IGN &&
		    (visit->interruption == INTERRUPTION_ALWAYS ||
		     !(visit->action.flags & SA_RESTART)))
			return true;
	}
	return false;
}

LANDING bool landing_run(struct visit *visit)
{
	struct mailbox *mailbox = visit->libc.mailbox;

	landing_syscall(SIG_SETMASK, (long)&visit->blocked, 0, MASK_SIZE, SYS_rt_sigprocmask);
	landing_syscall(CLOCK_MONOTONIC, (long)&visit->began, 0, 0, SYS_clock_gettime);
	/* The thread's own stack may be small. */
	long stack = landing_map_stack();

	mailbox->result = stack < 0 ? LANDING_NO_MEMORY : landing_load_on(visit, stack);
	if (stack >= 0)
		landing_unmap_stack(stack);
	landing_syscall(CLOCK_MONOTONIC, (long)&visit->ended, 0, 0, SYS_clock_gettime);
	mailbox->took_ns = (visit->ended.tv_sec - visit->began.tv_sec) * NS_PER_S +
			   visit->ended.tv_nsec - visit->began.tv_nsec;
	__atomic_store_n(&mailbox->visit, visit->id, __ATOMIC_RELEASE);
	bool interrupted = visit->interruption != INTERRUPTION_NONE && is_interrupted(visit);

	landing_syscall(SIG_SETMASK, (long)&visit->mask, 0, MASK_SIZE, SYS_rt_sigprocmask);
	return interrupted;
}
