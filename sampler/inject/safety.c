#include "sampler/inject/safety.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lib/base/util.h"
#include "lib/unwind/process.h"
#include "sampler/inject/cpu.h"

#define FIRST_READ (16U << 10) /* of a stack; each further one is eight times as long */
#define LAST_READ (1U << 20)
#define NO_ARGUMENT (-1)

enum wait_flags {
	WAIT_RESTARTS = 1, /* after a handler with SA_RESTART */
	WAIT_AS_LOCK = 2,  /* an allocator might wait so for its own lock */
};

/* Glibc blocks in none of these while it holds a lock that dlopen() needs. */
static const struct wait {
	long call;
	unsigned flags;
	int timeout; /* the argument that holds one which the kernel does not count down */
} waits[] = {
	{ SYS_read, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_readv, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_recvfrom, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_recvmsg, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_accept, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_accept4, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_wait4, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_waitid, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_mq_timedreceive, WAIT_RESTARTS, NO_ARGUMENT },
	{ SYS_futex, WAIT_RESTARTS | WAIT_AS_LOCK, NO_ARGUMENT },
	{ SYS_nanosleep, WAIT_AS_LOCK, NO_ARGUMENT },
	{ SYS_clock_nanosleep, WAIT_AS_LOCK, NO_ARGUMENT },
	{ SYS_restart_syscall, WAIT_AS_LOCK, NO_ARGUMENT },
	{ SYS_ppoll, 0, NO_ARGUMENT },
	{ SYS_pselect6, 0, NO_ARGUMENT },
	{ SYS_rt_sigsuspend, 0, NO_ARGUMENT },
	{ SYS_msgrcv, 0, NO_ARGUMENT },
	{ SYS_semop, 0, NO_ARGUMENT },
	{ SYS_semtimedop, 0, 3 },
	{ SYS_rt_sigtimedwait, 0, 2 },
	{ SYS_epoll_pwait, 0, 3 },
	{ SYS_epoll_pwait2, 0, 3 },
#ifdef SYS_poll
	{ SYS_epoll_wait, 0, 3 },
	{ SYS_poll, 0, NO_ARGUMENT },
	{ SYS_select, 0, NO_ARGUMENT },
	{ SYS_pause, 0, NO_ARGUMENT },
#endif
};

static const struct wait *find_wait(const struct system_call *call)
{
	for (const struct wait *wait = waits; wait < waits + ARRAY_SIZE(waits); wait++)
		if (wait->call == call->number)
			return wait;
	return NULL;
}

/* It would return with the part that it has. */
static bool wants_all(const struct system_call *call)
{
	return (call->number == SYS_recvfrom && (call->arguments[3] & MSG_WAITALL)) ||
	       (call->number == SYS_recvmsg && (call->arguments[2] & MSG_WAITALL));
}

static bool is_futex(const struct system_call *call, int operation)
{
	return call->number == SYS_futex && ((int)call->arguments[1] & FUTEX_CMD_MASK) == operation;
}

enum wait_fitness safety_of_wait(const struct subject *subject, const struct system_call *call)
{
	const struct wait *wait = find_wait(call);

	if (!wait || wants_all(call) ||
	    (subject->has_own_allocator && (wait->flags & WAIT_AS_LOCK)))
		return FIT_NOT;
	if (call->number == SYS_futex && !is_futex(call, FUTEX_WAIT) &&
	    !is_futex(call, FUTEX_WAIT_BITSET))
		return FIT_NOT;
	uint64_t timeout = wait->timeout == NO_ARGUMENT ? 0 : call->arguments[wait->timeout];

	return timeout && (int)timeout != -1 ? FIT_TIMEOUT_AFRESH : FIT_UNCHANGED;
}

enum interruption safety_interruption(const struct system_call *call)
{
	const struct wait *wait = find_wait(call);

	if (!wait)
		return INTERRUPTION_NONE;
	return wait->flags & WAIT_RESTARTS ? INTERRUPTION_UNLESS_RESTART : INTERRUPTION_ALWAYS;
}

void safety_prepare(struct subject *subject, const struct tracee *tracee)
{
	if (tracee->seen.number >= 0)
		unwinder_read_blocked(subject->unwinder, subject->pid, tracee->tid, tracee->seen.sp,
				      tracee->seen.pc);
}

static struct perf_sample unwind(struct subject *subject, const struct tracee *tracee)
{
	static uint8_t stack[LAST_READ];
	uint64_t registers[UNWIND_PC + 16];
	struct perf_item item = { PERF_KIND_SAMPLE, subject->pid, .tid = tracee->tid };
	size_t have = 0;

	cpu_list_registers(tracee, registers);
	for (size_t size = FIRST_READ; size <= LAST_READ; size *= 8) {
		have += process_read(tracee->tid, tracee->sp + have, stack + have, size - have);
		item.sample = (struct perf_sample){
			.ip = tracee->pc, .registers = registers, .stack = stack, .stack_size = have
		};
		unwinder_add_chain(subject->unwinder, &item, UNWIND_REGISTERS);
		if (item.sample.reach == STACK_ROOTED || have < size)
			break;
	}
	return item.sample;
}

/* A chain may hold an address a little before the one that is returned to. */
static bool is_signal_frame(const struct tracee *tracee, uint64_t address)
{
	uint8_t code[CPU_CODE_SIZE + 1];

	return tracee_read(tracee, address, code, sizeof(code)) &&
	       (cpu_is_signal_return(code) || cpu_is_signal_return(code + 1));
}

static enum code_kind kind_of_frame(const struct subject *subject, const struct tracee *tracee,
				    uint64_t address)
{
	enum code_kind kind = subject_code_at(subject, address);

	return kind != CODE_PLAIN && is_signal_frame(tracee, address) ? CODE_SIGNAL : kind;
}

/* Frames of libc's in a row, from the innermost. */
struct libc_run {
	size_t length;
	uint64_t entry; /* the outermost */
	bool is_first;  /* the thread is in it now */
	bool is_interrupted;
};

/*
 * A handler is as safe as what it interrupted. That matters, since some servers fork their workers
 * from one, and those never return from it.
 */
static enum danger judge_run(const struct subject *subject, const struct tracee *tracee,
			     struct libc_run run)
{
	if (run.is_interrupted)
		return (run.length ? subject_is_lock_free(subject, run.entry)
				   : !subject->has_own_allocator)
			       ? DANGER_NONE
			       : DANGER_HANDLER;
	if (!run.length)
		return DANGER_NONE;
	if (!run.is_first)
		return DANGER_CALLBACK;
	/* Libc waits for its own locks by FUTEX_WAIT, and a program for its by syscall(). */
	return tracee->call.number < 0 || (run.length > 1 && is_futex(&tracee->call, FUTEX_WAIT))
		       ? DANGER_LIBC
		       : DANGER_NONE;
}

static bool is_libc(const struct subject *subject, uint64_t address)
{
	return subject_code_at(subject, address) == CODE_LIBC;
}

/* The last run is the one that started the thread or, past _start, main(). */
static enum danger judge_stack(const struct subject *subject, const struct tracee *tracee,
			       const struct perf_sample *stack)
{
	static const enum danger dangers[] = { [CODE_UNKNOWN] = DANGER_UNKNOWN_STACK,
					       [CODE_LOADER] = DANGER_LOADER,
					       [CODE_SHIM] = DANGER_LOADER,
					       [CODE_ALLOCATOR] = DANGER_ALLOCATOR };
	struct libc_run run = { .is_first = true };
	size_t frames = stack->frames;

	frames -= frames && subject_code_at(subject, stack->chain[frames - 1]) == CODE_PLAIN;
	for (size_t i = 0; i < frames; i++) {
		enum code_kind kind = kind_of_frame(subject, tracee, stack->chain[i]);

		if (kind == CODE_LIBC) {
			run.length++;
			run.entry = stack->chain[i];
			continue;
		}
		enum danger danger = kind == CODE_PLAIN || kind == CODE_SIGNAL
					     ? judge_run(subject, tracee, run)
					     : dangers[kind];

		if (danger)
			return danger;
		run = (struct libc_run){ .is_interrupted = kind == CODE_SIGNAL };
	}
	if (stack->reach != STACK_ROOTED || !run.length)
		return DANGER_UNKNOWN_STACK;
	return run.is_first || run.is_interrupted ? DANGER_LIBC : DANGER_NONE;
}

enum danger safety_judge(struct subject *subject, const struct tracee *tracee)
{
	bool waiting = tracee->call.number >= 0;

	if (waiting && safety_of_wait(subject, &tracee->call) == FIT_NOT)
		return DANGER_OTHER_WAIT;
	if (!waiting && subject->has_own_allocator)
		return DANGER_OWN_ALLOCATOR;
	if (!waiting && (is_libc(subject, tracee->pc) || tracee_is_in_sequence(tracee)))
		return DANGER_LIBC;
	/* The shim's frames are left out of a chain. */
	if (subject_code_at(subject, tracee->pc) == CODE_SHIM)
		return DANGER_LOADER;
	struct perf_sample stack = unwind(subject, tracee);

	return judge_stack(subject, tracee, &stack);
}

const char *safety_describe(enum danger danger)
{
	static const char *const words[DANGERS] = {
		[DANGER_NONE] = "coming and going",
		[DANGER_LIBC] = "within libc",
		[DANGER_CALLBACK] = "in a function that libc had called",
		[DANGER_LOADER] = "within the loader or the shim, or kept out by one that was",
		[DANGER_ALLOCATOR] = "within the allocator",
		[DANGER_OWN_ALLOCATOR] = "running in an executable that has its own malloc",
		[DANGER_HANDLER] = "in a signal handler that had interrupted libc",
		[DANGER_UNKNOWN_STACK] = "in generated code, or code without unwind tables",
		[DANGER_OTHER_WAIT] = "in a wait that must not be interrupted",
		[DANGER_NO_ROOM] = "without room on their stacks for their registers",
	};

	return words[danger];
}
