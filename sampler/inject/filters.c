#include "sampler/inject/filters.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/launch/running.h"

#define FILTERS "\nSeccomp_filters:"
#define MAX_STEPS 100000
#define UNKNOWN (-1LL)
#define REMEDY "start it under scaler-record, or without the filter"

/* A call is `vital` if not even an error would do. */
#define CALL(name, vital)                \
	{                                \
		SYS_##name, #name, vital \
	}

static const struct call_made {
	long number;
	const char *name;
	bool vital;
} calls[] = {
	CALL(rt_sigprocmask, true), CALL(rt_sigpending, true),   CALL(rt_sigaction, true),
	CALL(rt_sigreturn, true),   CALL(restart_syscall, true), CALL(sigaltstack, true),
	CALL(mmap, true),           CALL(munmap, true),          CALL(getpid, true),
	CALL(mprotect, false),      CALL(madvise, false),        CALL(brk, false),
	CALL(clock_gettime, false), CALL(openat, false),         CALL(read, false),
	CALL(pread64, false),       CALL(fstat, false),          CALL(newfstatat, false),
	CALL(close, false),         CALL(readlinkat, false),     CALL(getcwd, false),
	CALL(getrandom, false),     CALL(futex, false),          CALL(prctl, false),
	CALL(prlimit64, false),     CALL(getppid, false),        CALL(gettid, false),
	CALL(tgkill, false),        CALL(socket, false),         CALL(setsockopt, false),
	CALL(bind, false),          CALL(connect, false),        CALL(sendto, false),
	CALL(recvmsg, false),       CALL(write, false),          CALL(ppoll, false),
};

struct trial {
	const struct sock_filter *steps;
	size_t count, taken;
	const struct call_made *call;
};

static bool is_harmless(const struct trial *trial, uint32_t verdict)
{
	verdict &= SECCOMP_RET_ACTION_FULL;
	return verdict == SECCOMP_RET_ALLOW || verdict == SECCOMP_RET_LOG ||
	       (verdict == SECCOMP_RET_ERRNO && !trial->call->vital);
}

static long long field_at(const struct trial *trial, uint32_t offset)
{
	if (offset == offsetof(struct seccomp_data, arch))
		return ARCH_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
	return offset == offsetof(struct seccomp_data, nr) ? trial->call->number : UNKNOWN;
}

static bool holds(const struct sock_filter *jump, uint32_t value)
{
	unsigned test = BPF_OP(jump->code);

	return test == BPF_JSET ? value & jump->k
				: (test != BPF_JGT && value == jump->k) ||
					  (test != BPF_JEQ && value > jump->k);
}

/* The call's arguments are unknown, so where the filter asks for one, both ways are followed. */
/* NOLINTNEXTLINE(misc-no-recursion): jumps go only forward */
static bool always_passes(struct trial *trial, size_t next, long long value)
{
	while (next < trial->count && trial->taken++ < MAX_STEPS) {
		const struct sock_filter *step = &trial->steps[next++];

		if (BPF_CLASS(step->code) == BPF_RET)
			return BPF_RVAL(step->code) == BPF_K && is_harmless(trial, step->k);
		if (step->code == (BPF_LD | BPF_W | BPF_ABS))
			value = field_at(trial, step->k);
		else if (step->code == (BPF_JMP | BPF_JA))
			next += step->k;
		else if (BPF_CLASS(step->code) != BPF_JMP)
			value = UNKNOWN;
		else if (value != UNKNOWN && BPF_SRC(step->code) == BPF_K)
			next += holds(step, value) ? step->jt : step->jf;
		else if (always_passes(trial, next + step->jt, value))
			next += step->jf;
		else
			return false;
	}
	return false;
}

static int check_filter(pid_t tid, long index, struct error *err)
{
	static struct sock_filter steps[BPF_MAXINSNS];
	long count = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, steps);

	if (count < 0)
		return error_set(
			err, -EPERM,
			"it has a seccomp filter, which may end it for loading the shim; "
			"run this with sudo, outside any container, so that the filter can "
			"be read");
	for (const struct call_made *call = calls; call < calls + ARRAY_SIZE(calls); call++)
		if (!always_passes(&(struct trial){ steps, count, .call = call }, 0, UNKNOWN))
			return error_set(err, -EPERM,
					 "its seccomp filter may forbid %s, which loading the shim "
					 "takes; " REMEDY,
					 call->name);
	return 0;
}

static bool threads_are_alike(pid_t pid, long count)
{
	tid_list threads = running_threads(pid);
	bool alike = true;

	vec_each(tid, &threads)
		alike = alike && running_status(*tid, FILTERS) <= count;
	vec_free(&threads);
	return alike;
}

int filters_check(pid_t pid, pid_t tid, struct error *err)
{
	long count = running_status(tid, FILTERS);

	if (running_status(tid, "\nSeccomp:") == SECCOMP_MODE_STRICT)
		return error_set(err, -EPERM, "it is in strict seccomp mode; " REMEDY);
	if (!threads_are_alike(pid, count))
		return error_set(err, -EPERM,
				 "some of its threads have seccomp filters of their "
				 "own; " REMEDY);
	/* Then it has only the container's, under which the recorder makes the same calls. */
	if (count == running_status(getpid(), FILTERS) && count == running_status(1, FILTERS))
		return 0;
	for (long index = 0; index < count; index++)
		if (check_filter(tid, index, err) < 0)
			return -EPERM;
	return 0;
}
