/* This runs in another process, at another address: it may use no data and no other function. */
#include "sampler/inject/landing.h"

#include <signal.h>
#include <sys/syscall.h>

#include "lib/base/util.h"

#define LANDING                                                                        \
	__attribute__((section("scaler_landing"), no_sanitize("address", "undefined"), \
		       no_stack_protector, no_instrument_function, target("general-regs-only")))

#define MASK_SIZE sizeof(uint64_t)

/* The scope is global so that objects which are loaded later find the shim's __gmon_start__(). */
LANDING long landing_load(struct visit *visit)
{
	const struct landing_libc *libc = &visit->libc;

	if (libc->try_lock(libc->locks + LOCK_LOAD))
		return LANDING_BUSY;
	int *number = libc->locate_errno(), their_number = *number;
	void **last_error = (void **)((char *)number + libc->last_error), *theirs = *last_error;
	long result = LANDING_NOT_LOADED;

	*last_error = NULL;
	void *shim = libc->open(visit->path, RTLD_NOW | RTLD_GLOBAL);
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
