#include "sampler/inject/tracee.h"

#include <errno.h>
#include <linux/rseq.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "lib/base/util.h"
#include "sampler/inject/cpu.h"

#define STOP_PATIENCE_S 3          /* a thread does not stop while it waits for a disk */
#define CALL_TRAP (SIGTRAP | 0x80) /* no signal, so it is not sent on if the tracer dies */
#define LANDING_FRAMES_SIZE 256

static sigset_t only_child(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return set;
}

void tracee_init(void)
{
	sigset_t child = only_child();

	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &child, NULL);
}

/* Returns the stop's status. It is left uncollected, since that would drop its signal. */
static int await_stop(const struct tracee *tracee)
{
	const struct timespec patience = { .tv_sec = STOP_PATIENCE_S };
	sigset_t child = only_child();

	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, tracee->tid, &info,
			   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
			return -ESRCH;
		if (info.si_code == CLD_TRAPPED)
			return info.si_status;
		if (info.si_pid) {
			waitpid(tracee->tid, NULL, __WALL);
			return -ESRCH;
		}
		if (sigtimedwait(&child, NULL, &patience) < 0 && errno == EAGAIN)
			return -ETIMEDOUT;
	}
}

static void note_stop(struct tracee *tracee, int status)
{
	bool is_ours = status >> 8 == PTRACE_EVENT_STOP;

	tracee->signal = is_ours || status == CALL_TRAP ? 0 : status;
	tracee->is_held = is_ours && (status & 0xff) != SIGTRAP;
}

int tracee_stop(struct tracee *tracee)
{
	if (ptrace(PTRACE_SEIZE, tracee->tid, 0, PTRACE_O_TRACESYSGOOD) < 0)
		return -errno;
	ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
	int status = await_stop(tracee);

	if (status < 0)
		return status;
	note_stop(tracee, status);
	if (cpu_settle(tracee) &&
	    ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof(tracee->mask), &tracee->mask) == 0)
		return 0;
	tracee_release(tracee);
	return -ESRCH;
}

void tracee_release(const struct tracee *tracee)
{
	/* One that was killed meanwhile must be collected, or its process cannot end. */
	if (ptrace(PTRACE_DETACH, tracee->tid, 0, (long)tracee->signal) < 0)
		await_stop(tracee);
}

bool tracee_remake_call(struct tracee *tracee)
{
	if (tracee->signal || tracee->is_held)
		return true;
	ptrace(PTRACE_SYSCALL, tracee->tid, 0, 0);
	int status = await_stop(tracee);

	if (status == CALL_TRAP) {
		ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
		ptrace(PTRACE_CONT, tracee->tid, 0, 0);
		status = await_stop(tracee);
	}
	if (status >= 0)
		note_stop(tracee, status);
	return status >= 0;
}

bool tracee_block_signals(const struct tracee *tracee, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(mask), &mask) == 0;
}

bool tracee_is_in_sequence(const struct tracee *tracee)
{
	struct __ptrace_rseq_configuration area = { 0 };
	struct rseq_cs sequence;
	uint64_t address = 0;

	ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tracee->tid, sizeof(area), &area);
	return tracee_read(tracee, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
			   sizeof(address)) &&
	       tracee_read(tracee, address, &sequence, sizeof(sequence)) &&
	       tracee->pc - sequence.start_ip < sequence.post_commit_offset;
}

bool tracee_get(const struct tracee *tracee, int set, void *out, size_t size)
{
	return ptrace(PTRACE_GETREGSET, tracee->tid, (long)set, &(struct iovec){ out, size }) == 0;
}

bool tracee_set(const struct tracee *tracee, int set, const void *values, size_t size)
{
	return ptrace(PTRACE_SETREGSET, tracee->tid, (long)set,
		      &(struct iovec){ (void *)values, size }) == 0;
}

bool tracee_read(const struct tracee *tracee, uint64_t address, void *out, size_t size)
{
	return pread(tracee->memory, out, size, (off_t)address) == (ssize_t)size;
}

bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(tracee->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool tracee_push(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size)
{
	struct iovec here = { (void *)bytes, size }, there = { (void *)address, size };

	return process_vm_writev(tracee->tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

bool tracee_has_room(const struct tracee *tracee, uint64_t sp)
{
	static const char frames[LANDING_FRAMES_SIZE];

	return tracee_push(tracee, sp - sizeof(frames), frames, sizeof(frames));
}
