#include "interpose/stacks/timer.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <ucontext.h>

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/compat/sanitizer.h"
#include "interpose/stacks/capture.h"
#include "interpose/timing/pause.h"

#define TIMER_SIGNAL 32 /* glibc's, for cancellation; it installs no handler until that is used */
#define THREAD_USER_CLOCK (-3) /* the kernel's id for the caller's CPUCLOCK_VIRT */
#define MAX_TIMERS 4096

/* A program's handler that asks for an alternate stack, and has none, gets this one too. */
#define HANDLER_STACK_SIZE (64U << 10)
#define HANDLER_ROOM 1024 /* what ours needs beyond the kernel's frame */
#define FRAME_LEAST 4096  /* where the kernel does not tell the size of that */
#define ROOMY_STACK (32U << 10)

#define KERNEL_SA_RESTORER 0x04000000

struct kernel_action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* The handler goes by this alone, since the program may have changed its thread pointer. */
struct timer {
	bool is_taken;
	int id; /* plus 1 */
	uint32_t thread;
	const struct stack_bounds *bounds;
	void *stack; /* kept for the next thread */
};

static struct timer timers[MAX_TIMERS] LARGE;
static uint32_t timers_used;
static __thread struct timer *own_timer __attribute__((tls_model("initial-exec")));
static bool is_on, has_small_stack, has_stack_handler;
static uint64_t interval_ns;
static size_t stack_needed;

#ifdef __x86_64__
void return_from_handler(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\nreturn_from_handler: mov $15, %eax\nsyscall\n.popsection");
#define RESTORER return_from_handler

static uintptr_t list_registers(struct arena_capture *capture, const mcontext_t *context)
{
	static const uint8_t order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
					 REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
					 REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };

	capture->present = 0xff01ff;
	for (size_t i = 0; i < COUNT_OF(order); i++)
		capture->registers[i] = context->gregs[order[i]];
	return context->gregs[REG_RSP];
}
#else
#define RESTORER NULL /* the vDSO has one */

static uintptr_t list_registers(struct arena_capture *capture, const mcontext_t *context)
{
	capture->present = (1ULL << CAPTURE_REGISTERS) - 1;
	for (size_t i = 0; i < COUNT_OF(context->regs); i++)
		capture->registers[i] = context->regs[i];
	capture->registers[CAPTURE_SP] = context->sp;
	capture->registers[CAPTURE_PC] = context->pc;
	return context->sp;
}
#endif

static void delete_timer(struct timer *timer)
{
	int id = __atomic_exchange_n(&timer->id, 0, __ATOMIC_SEQ_CST);

	if (id)
		SYSCALL(SYS_timer_delete, id - 1);
}

static void on_tick(int number, siginfo_t *info, void *context)
{
	struct timer *timer = &timers[(unsigned)info->si_value.sival_int % MAX_TIMERS];

	(void)number;
	if (info->si_code != SI_TIMER || timer->id != info->si_timerid + 1)
		return;
	if (pause_is_final())
		delete_timer(timer);
	if (pause_is_final() || arena->paused)
		return;
	struct arena_capture *capture = capture_take(CAPTURES_MAX);

	if (!capture) {
		__atomic_add_fetch(&arena->captures.ticks_missed, 1, __ATOMIC_RELAXED);
		return;
	}
	uintptr_t sp = list_registers(capture, &((const ucontext_t *)context)->uc_mcontext);

	capture->flags = CAPTURE_TICK;
	capture->thread = timer->thread;
	capture->start = capture->time = arch_clock();
	capture->period_ns = (info->si_overrun + 1ULL) * interval_ns;
	capture_interrupted_stack(capture, *timer->bounds, sp);
	capture_send(capture);
}

static void note_gap(enum timer_gap why)
{
	__atomic_or_fetch(&arena->captures.gaps, 1U << why, __ATOMIC_RELAXED);
}

void timer_stop(enum timer_gap why)
{
	if (!__atomic_exchange_n(&is_on, false, __ATOMIC_SEQ_CST))
		return;
	note_gap(why);
	for (uint32_t i = 0; i < MIN(timers_used, MAX_TIMERS); i++)
		delete_timer(&timers[i]);
}

void timer_init(size_t least_stack)
{
	struct kernel_action action = { on_tick, SA_SIGINFO | SA_ONSTACK | SA_RESTART, RESTORER,
					UINT64_MAX };

	action.flags |= action.restorer ? KERNEL_SA_RESTORER : 0;
	interval_ns = arena->captures.timer_ns;
	stack_needed = MAX(least_stack, FRAME_LEAST) + HANDLER_ROOM;
	if (!interval_ns)
		return;
	if (arena->filtered || sanitizer_needs_callers())
		note_gap(arena->filtered ? GAP_SANDBOX : GAP_SANITIZER);
	else if (SYSCALL(SYS_rt_sigaction, TIMER_SIGNAL, &action, NULL, sizeof(action.mask)) < 0)
		note_gap(GAP_REFUSED);
	else
		is_on = true;
}

static struct timer *take_timer(void)
{
	for (uint32_t i = 0; i < MAX_TIMERS; i++) {
		if (timers[i].is_taken ||
		    __atomic_exchange_n(&timers[i].is_taken, true, __ATOMIC_ACQUIRE))
			continue;
		for (uint32_t used = timers_used; used <= i;)
			__atomic_compare_exchange_n(&timers_used, &used, i + 1, false,
						    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
		return &timers[i];
	}
	return NULL;
}

static long use_own_stack(const struct timer *timer)
{
	return SYSCALL(SYS_sigaltstack,
		       &((stack_t){ .ss_sp = timer->stack, .ss_size = HANDLER_STACK_SIZE }));
}

/* Memory that may grow down does not count against the program's limit on data. */
static bool give_stack(struct timer *timer)
{
	stack_t present = { 0 };

	if (!timer->stack) {
		long stack =
			SYSCALL(SYS_mmap, NULL, HANDLER_STACK_SIZE, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_GROWSDOWN, -1);

		timer->stack = stack < 0 ? NULL : (void *)stack;
	}
	if (!timer->stack || SYSCALL(SYS_sigaltstack, NULL, &present) < 0)
		return false;
	return present.ss_flags & SS_DISABLE ? use_own_stack(timer) == 0
					     : present.ss_size >= stack_needed;
}

static bool start_timer(struct timer *timer, int32_t tid)
{
	struct sigevent event = { .sigev_value.sival_int = (int)(timer - timers),
				  .sigev_signo = TIMER_SIGNAL,
				  .sigev_notify = SIGEV_THREAD_ID,
				  ._sigev_un._tid = tid };
	struct timespec interval = { (time_t)(interval_ns / 1000000000),
				     (long)(interval_ns % 1000000000) };
	int id = 0;

	if (SYSCALL(SYS_timer_create, THREAD_USER_CLOCK, &event, &id) < 0)
		return false;
	__atomic_store_n(&timer->id, id + 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&is_on, __ATOMIC_SEQ_CST))
		return SYSCALL(SYS_timer_settime, id, 0,
			       &((struct itimerspec){ interval, interval })) == 0;
	delete_timer(timer);
	return true;
}

/* A forked child has none of the timers, and of the stacks only its own is in use. */
static void forget_timers(void)
{
	for (uint32_t i = 0; i < MIN(timers_used, MAX_TIMERS); i++) {
		timers[i].id = 0;
		timers[i].is_taken = &timers[i] == own_timer;
	}
}

void timer_begin_thread(struct arena_thread *thread, bool new_process)
{
	if (!is_on)
		return;
	if (new_process)
		forget_timers();
	if (!own_timer)
		own_timer = take_timer();
	if (own_timer) {
		own_timer->thread = store_offset(thread);
		own_timer->bounds = &own_stack;
	}
	if (!own_timer || !give_stack(own_timer) || !start_timer(own_timer, local.tid))
		note_gap(GAP_REFUSED);
}

static bool is_own_stack(const stack_t *stack)
{
	return own_timer && stack->ss_sp == own_timer->stack && !(stack->ss_flags & SS_DISABLE);
}

void timer_end_thread(void)
{
	stack_t present = { 0 };

	if (!is_on || !own_timer || !fresh.gate)
		return;
	delete_timer(own_timer);
	SYSCALL(SYS_sigaltstack, NULL, &present);
	if (is_own_stack(&present) &&
	    SYSCALL(SYS_sigaltstack, &((stack_t){ .ss_flags = SS_DISABLE })) < 0)
		return;
	__atomic_store_n(&own_timer->is_taken, false, __ATOMIC_RELEASE);
	own_timer = NULL;
}

/* A tick within one of the program's handlers puts a second frame on the program's own stack. */
static void check_nesting(void)
{
	if (has_small_stack && has_stack_handler)
		timer_stop(GAP_SIGNAL_STACK);
}

void timer_note_action(int number, const struct sigaction *action)
{
	/* Rust and Python's faulthandler have a small stack for these, which is used once at most.
	 */
	bool is_crash = number == SIGSEGV || number == SIGBUS || number == SIGILL ||
			number == SIGFPE || number == SIGABRT;

	if (is_on && action && (action->sa_flags & SA_ONSTACK) && !is_crash &&
	    action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
		has_stack_handler = true;
		check_nesting();
	}
}

/* glibc runs those by the same signal. */
void timer_note_other(const struct sigevent *event)
{
	if (is_on && event && event->sigev_notify == SIGEV_THREAD)
		timer_stop(GAP_SIGNAL_TAKEN);
}

static int swap_stack(const stack_t *wanted, stack_t *old)
{
	stack_t present = { 0 };

	if (REAL(sigaltstack)(wanted, old) < 0)
		return -1;
	if (old && is_own_stack(old))
		*old = (stack_t){ .ss_flags = SS_DISABLE };
	if (!wanted || !is_on || SYSCALL(SYS_sigaltstack, NULL, &present) < 0)
		return 0;
	if (present.ss_flags & SS_DISABLE) {
		if (own_timer && own_timer->stack)
			use_own_stack(own_timer);
	} else if (present.ss_size < stack_needed) {
		timer_stop(GAP_SIGNAL_STACK);
	} else if (present.ss_size < ROOMY_STACK) {
		has_small_stack = true;
		check_nesting();
	}
	return 0;
}

void timer_hide_stack(struct call *call)
{
	if (timers_used)
		call->target = (uintptr_t)swap_stack;
}
