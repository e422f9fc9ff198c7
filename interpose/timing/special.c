#include "interpose/timing/special.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "interpose/adapters/offer.h"
#include "interpose/compat/address_limit.h"
#include "interpose/compat/backtrace.h"
#include "interpose/compat/exec.h"
#include "interpose/compat/sanitizer.h"
#include "interpose/compat/seccomp.h"
#include "interpose/join/adopt.h"
#include "interpose/patch/scan.h"
#include "interpose/patch/slots.h"
#include "interpose/shared/wakes.h"
#include "interpose/stacks/capture.h"
#include "interpose/stacks/timer.h"
#include "interpose/timing/descriptors.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/heat.h"
#include "interpose/timing/hooks.h"

bool clock_forbidden;

bool is_filtered;

/* The process that last called dlopen(): there may be objects that made no announcement. */
static int32_t loading;

static void check_prctl(const uintptr_t *argument)
{
	int option = (int)argument[0];

	if (option == PR_SET_SECCOMP)
		arena->filtered = is_filtered = true;
	if (option == PR_SET_SECCOMP && argument[1] == SECCOMP_MODE_FILTER)
		seccomp_note_filter((const struct sock_fprog *)argument[2]);
	if ((option == PR_SET_SECCOMP && argument[1] == SECCOMP_MODE_STRICT) ||
	    (option == PR_SET_TSC && argument[1] == PR_TSC_SIGSEGV))
		clock_forbidden = true;
}

static void check_syscall(struct call *call)
{
	switch (call->argument[0]) {
	case SYS_prctl:
		check_prctl(call->argument + 1);
		break;
	case SYS_seccomp:
		arena->filtered = is_filtered = true;
		if ((unsigned)call->argument[1] == SECCOMP_SET_MODE_STRICT)
			clock_forbidden = true;
		if ((unsigned)call->argument[1] == SECCOMP_SET_MODE_FILTER)
			seccomp_note_filter((const struct sock_fprog *)call->argument[3]);
		break;
	case SYS_close:
		descriptor_note_closing((int32_t)call->argument[1]);
		break;
	case SYS_dup3:
		descriptor_note_closing((int32_t)call->argument[2]);
		break;
	case SYS_close_range:
		descriptor_note_closing(ALL_DESCRIPTORS);
		break;
	case SYS_execve:
	case SYS_execveat:
		call->target = (uintptr_t)exec_by_number;
		break;
	default:
		break;
	}
}

static void check_limit(struct call *call, uintptr_t resource, uintptr_t replacement)
{
	if ((int)resource == RLIMIT_AS)
		call->target = replacement;
}

void special_prepare(const struct slot *slot, struct call *call)
{
	bool was_forbidden = clock_forbidden;

	switch (slot->duty) {
	case DUTY_SYSCALL:
		check_syscall(call);
		break;
	case DUTY_PRCTL:
		check_prctl(call->argument);
		break;
	case DUTY_GET_LIMIT:
		check_limit(call, call->argument[0], (uintptr_t)address_limit_get);
		break;
	case DUTY_SET_LIMIT:
		check_limit(call, call->argument[0], (uintptr_t)address_limit_set);
		break;
	case DUTY_SWAP_LIMIT:
		check_limit(call, call->argument[1], (uintptr_t)address_limit_swap);
		break;
	case DUTY_LOCK_MEMORY: /* the arena's spare room must not be locked in memory */
		store_shrink();
		break;
	case DUTY_PROTECT:
		capture_note_protection(call->argument[0], call->argument[1]);
		break;
	case DUTY_SET_ACTION:
		timer_note_action((int)call->argument[0], (const void *)call->argument[1]);
		break;
	case DUTY_SIGNAL_STACK:
		timer_hide_stack(call);
		break;
	case DUTY_CANCEL:
		timer_stop(GAP_SIGNAL_TAKEN);
		break;
	case DUTY_MAKE_TIMER:
		timer_note_other((const void *)call->argument[1]);
		break;
	case DUTY_CLOSE:
		descriptor_note_closing((int32_t)call->argument[0]);
		break;
	case DUTY_CLOSE_SECOND:
		descriptor_note_closing((int32_t)call->argument[1]);
		break;
	case DUTY_CLOSE_STREAM:
		if (call->argument[0])
			descriptor_note_closing(((const FILE *)call->argument[0])->_fileno);
		break;
	case DUTY_CLOSE_FOLDER: /* glibc's DIR begins with its descriptor */
		if (call->argument[0])
			descriptor_note_closing(*(const int32_t *)call->argument[0]);
		break;
	case DUTY_CLOSE_MANY:
		descriptor_note_closing(ALL_DESCRIPTORS);
		break;
	case DUTY_UNWIND:
		backtrace_redirect(&modules[slot->module], call);
		break;
	case DUTY_LIST_OBJECTS:
		hide_from_sanitizer(&modules[slot->module], call);
		break;
	case DUTY_START_THREAD:
		sanitizer_skip_wrapper(&modules[slot->module], call);
		break;
	case DUTY_WRAP:
		call->target = (uintptr_t)adopt_wrapper(slot_name(slot));
		break;
		/* These take only integers and keep no vector register, so the hook may call libc.
		 */
	case DUTY_LOAD:
	case DUTY_LOOK_UP:
		if (loading)
			scan_again();
		if (slot->duty == DUTY_LOAD)
			loading = process_id;
		break;
	case DUTY_GET_VARIABLE ... DUTY_ADAPTED:
		offer_prepare(&slots[slot - slots], call);
		break;
	default:
		break;
	}
	if (clock_forbidden || is_filtered)
		timer_stop(GAP_SANDBOX);
	if (clock_forbidden && !was_forbidden) {
		hooks_detour = true;
		store_trouble(TROUBLE_NO_CLOCK, modules[0].name);
	}
}

/* In a forked child, the loader's lock may be held by a thread that is not there. */
void special_finish(void)
{
	if (fresh.gate && loading == process_id)
		scan_finish();
}

static bool locks_file(const struct slot *slot, const struct call *call)
{
	int command = (int)call->argument[1];

	return slot->role == ROLE_FILE_CONTROL &&
	       (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
		command == F_OFD_SETLKW);
}

enum arena_wait special_wait_kind(const struct slot *slot, const struct call *call)
{
	if (slot->role == ROLE_SYSCALL && call->argument[0] == SYS_futex)
		return ARENA_WAIT_FUTEX;
	return locks_file(slot, call) ? ARENA_WAIT_LOCK : slot->wait;
}

static void wait_for(struct arena_frame *frame, uintptr_t object)
{
	frame->flags |= FRAME_WAIT;
	frame->object = object;
	frame->holder_at = 0;
}

/* Whoever releases the object will now log that. */
static void await(struct arena_frame *frame, uintptr_t object)
{
	wait_for(frame, object);
	frame->flags |= FRAME_ANNOUNCED;
	__atomic_add_fetch(waiters_of(object), 1, __ATOMIC_RELAXED);
}

static void log_wake(struct arena_thread *thread, const struct arena_frame *frame,
		     enum wake_scope scope, uintptr_t object)
{
	const struct arena_cell *cell = store_at(frame->cell);

	thread_log(thread, (struct arena_log_entry){ .kind = LOG_WAKE,
						     .site = cell->site,
						     .start = scope,
						     .end = arch_clock(),
						     .object = object });
}

static void release(struct arena_thread *thread, const struct arena_frame *frame, uintptr_t object)
{
	if (__atomic_load_n(waiters_of(object), __ATOMIC_RELAXED))
		log_wake(thread, frame, WAKES_OWN, object);
}

/*
 * Waiters in other processes are not counted in this one, so a shared mutex is taken to have one
 * for good. Glibc marks it with the bit that a futex call has for the opposite.
 */
static void unlock(struct arena_thread *thread, const struct arena_frame *frame, uintptr_t lock)
{
	bool shared = ((const pthread_mutex_t *)lock)->__data.__kind & FUTEX_PRIVATE_FLAG;

	if (shared)
		__atomic_or_fetch(waiters_of(lock), 1U << 31, __ATOMIC_RELAXED);
	if (lock_test_holds(role_lock_test(ROLE_UNLOCK), lock))
		return;
	if (shared)
		log_wake(thread, frame, WAKES_SHARED, lock);
	else
		release(thread, frame, lock);
}

/* Glibc's semaphore is three words: its value, its waiters, and whether it is shared. */
static void post(struct arena_thread *thread, const struct arena_frame *frame, uintptr_t semaphore)
{
	const uint32_t *words = (const uint32_t *)semaphore;

	if (!words[2])
		release(thread, frame, semaphore);
	else if (__atomic_load_n(&words[1], __ATOMIC_RELAXED))
		log_wake(thread, frame, WAKES_SHARED, semaphore);
}

static void enter_futex(struct arena_thread *thread, struct arena_frame *frame,
			const struct call *call)
{
	switch ((int)call->argument[2] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_LOCK_PI:
	case FUTEX_WAIT_REQUEUE_PI:
		await(frame, call->argument[1]);
		break;
	default:
		if (call->argument[2] & FUTEX_PRIVATE_FLAG)
			release(thread, frame, call->argument[1]);
		else
			log_wake(thread, frame, WAKES_SHARED, call->argument[1]);
	}
}

/* Glibc keeps the id of a mutex's owner in it, and likewise that of an rwlock's writer. */
static void await_lock(struct arena_frame *frame, enum role role, uintptr_t lock)
{
	size_t at = role == ROLE_MUTEX ? offsetof(pthread_mutex_t, __data.__owner)
				       : offsetof(pthread_rwlock_t, __data.__cur_writer);

	await(frame, lock);
	if (role == ROLE_SPIN_LOCK)
		return;
	frame->holder = __atomic_load_n((uint32_t *)(lock + at), __ATOMIC_RELAXED);
	frame->holder_at = at;
}

/* A recursive mutex that the thread holds already makes nobody wait. */
static bool is_taken_again(const struct arena_thread *thread, const struct slot *slot,
			   uintptr_t lock)
{
	const pthread_mutex_t *mutex = (const pthread_mutex_t *)lock;

	return slot->role == ROLE_MUTEX && mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
	       __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == thread->tid;
}

void special_enter(struct arena_thread *thread, struct arena_frame *frame, struct slot *slot,
		   const struct call *call)
{
	uintptr_t first = call->argument[0];

	if (role_is_lock(slot->role) && !lock_test_holds(role_lock_test(slot->role), first) &&
	    !is_taken_again(thread, slot, first)) {
		heat_note_contention(slot);
		await_lock(frame, slot->role, first);
	}
	switch (locks_file(slot, call) ? ROLE_DESCRIPTOR : slot->role) {
	case ROLE_UNLOCK:
		unlock(thread, frame, first);
		break;
	case ROLE_POST:
		post(thread, frame, first);
		break;
	case ROLE_KILL:
		if ((int)first > 0 && (int)call->argument[1])
			log_wake(thread, frame, WAKES_PROCESS, (uint32_t)first);
		break;
	case ROLE_WAKE:
		release(thread, frame, first);
		break;
	case ROLE_WAIT:
		wait_for(frame, first);
		if (slot->wait == ARENA_WAIT_JOIN)
			frame->holder_at = HOLDER_IS_OBJECT;
		break;
	case ROLE_ACCEPT:
		if (!arena->accepting)
			arena->accepting = 1;
		__attribute__((fallthrough));
	case ROLE_DESCRIPTOR:
		wait_for(frame, descriptor_object(thread, first));
		frame->flags |= FRAME_DESCRIPTOR;
		break;
	case ROLE_AWAIT:
		await(frame, first);
		break;
	case ROLE_CONDITION:
		release(thread, frame, call->argument[1]);
		await(frame, first);
		break;
	case ROLE_BARRIER:
		release(thread, frame, first);
		await(frame, first);
		break;
	case ROLE_SYSCALL:
		if (first == SYS_futex)
			enter_futex(thread, frame, call);
		break;
	case ROLE_FINAL:
		frame->flags |= FRAME_FINAL;
		break;
	case ROLE_SIGNAL_STACK:
		frame->flags |= first ? FRAME_SIGNAL_STACK : 0;
		frame->object = first;
		break;
	default:
		break;
	}
}

void special_note_signal_stack(struct arena_thread *thread, const struct arena_frame *frame)
{
	const stack_t *stack = (const stack_t *)frame->object;

	thread->signal_stack = (uintptr_t)stack->ss_sp;
	thread->signal_stack_size = stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size;
}
