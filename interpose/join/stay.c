#include "interpose/join/stay.h"

#include "interpose/arena/thread.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/join/tenants.h"
#include "interpose/join/troubles.h"
#include "interpose/patch/scan.h"
#include "interpose/patch/slots.h"
#include "interpose/requests/interest.h"
#include "interpose/shared/join.h"
#include "interpose/stacks/capture.h"
#include "interpose/timing/heat.h"
#include "interpose/timing/hooks.h"
#include "interpose/timing/pause.h"
#include "interpose/timing/sites.h"
#include "interpose/timing/special.h"

bool joined;

static enum stay_phase phase;
static const struct local *admitted;
static pthread_mutex_t *loader_locks;
static const void *try_lock, *unlock;

enum stay_phase stay_phase(void)
{
	return __atomic_load_n(&phase, __ATOMIC_SEQ_CST);
}

static void set_phase(enum stay_phase next)
{
	__atomic_store_n(&phase, next, __ATOMIC_SEQ_CST);
}

static void find_loader_locks(void)
{
	size_t size = 0;
	char *state = real_variable(ARCH_LOADER, LOADER_STATE, &size);
	ptrdiff_t offset = loader_locks_offset(state, size);

	try_lock = real_from("libc.so.6", "pthread_mutex_trylock");
	unlock = real_from("libc.so.6", "pthread_mutex_unlock");
	loader_locks = offset < 0 ? NULL : (pthread_mutex_t *)(state + offset);
}

void stay_begin(void)
{
	if (joined) {
		sites_forget();
		heat_forget();
		wipe(fresh.waiters, sizeof(fresh.waiters));
		wipe(interests, sizeof(interests));
		scan_forget();
		troubles_repeat();
	} else {
		find_loader_locks();
	}
	joined = hooks_detour = true;
	is_filtered = false; /* the recorder has read any filter */
	admitted = NULL;
	set_phase(STAY_JOINING);
}

enum stay_pass stay_admit_self(uintptr_t sp)
{
	admitted = &local;
	return stay_enter(sp);
}

void stay_open(void)
{
	set_phase(STAY_RECORDING);
}

static bool is_over(void)
{
	enum stay_phase now = stay_phase();

	return now == STAY_LEAVING || (now != STAY_IDLE && pause_is_final());
}

/* A thread that is still in a hook may route a slot anew, so the last one out does this again. */
static int end_locked(struct dl_phdr_info *executable, size_t size, void *unused)
{
	(void)executable, (void)size, (void)unused;
	if (!is_over())
		return 1;
	set_phase(STAY_LEAVING);
	/* The child of a vfork() has an id of its own, and shares its parent's threads. */
	int32_t pid = fresh.gate ? process_id : (int32_t)SYSCALL(SYS_getpid);
	bool is_empty = !tenants_are_inside(pid);

	scan_restore();
	if (is_empty) {
		__atomic_store_n(&fresh.gate, 0, __ATOMIC_SEQ_CST);
		tenants_release_arena(pid);
		set_phase(STAY_IDLE);
	}
	return 1;
}

void stay_end_if_over(void)
{
	REAL(dl_iterate_phdr)(end_locked, NULL);
}

/* A hook may run with any lock held, so it waits for none; nor may it be within the loader. */
static bool take(enum loader_lock which)
{
	pthread_mutex_t *lock = &loader_locks[which];

	return !__atomic_load_n(&lock->__data.__lock, __ATOMIC_RELAXED) &&
	       (int)arch_call_libc(try_lock, (uintptr_t)lock, 0) == 0;
}

/* It takes system calls, which a seccomp filter that is newer than the stay might punish. */
static bool may_end(void)
{
	return loader_locks && !is_filtered && !clock_forbidden;
}

static void try_to_end(void)
{
	if (!is_over() || !may_end() || !take(LOCK_LOAD))
		return;
	if (take(LOCK_LIST)) {
		end_locked(NULL, 0, NULL);
		arch_call_libc(unlock, (uintptr_t)&loader_locks[LOCK_LIST], 0);
	}
	arch_call_libc(unlock, (uintptr_t)&loader_locks[LOCK_LOAD], 0);
}

void stay_let_through(struct slot *slot)
{
	if (!may_end() && is_over() && slot_mode(slot) >= SLOT_TIMED)
		slot_route(slot, slot->target);
	try_to_end();
}

static bool is_open(void)
{
	enum stay_phase now = stay_phase();

	if (now == STAY_JOINING)
		return admitted == &local;
	return now == STAY_RECORDING && !pause_is_final() &&
	       !(__atomic_load_n(&arena->settings.flags, __ATOMIC_RELAXED) & ARENA_HELD);
}

/* A stub that a signal handler interrupted may have put an old frame back on top. */
static bool is_stale(const struct tenant *tenant)
{
	return tenant->arena != arena ||
	       (local.thread && (uintptr_t)local.top - (uintptr_t)arena >= store_mapped);
}

/* Whether a signal handler has jumped out of the hook that the thread was in. */
static bool has_jumped_out(const struct tenant *tenant, uintptr_t sp)
{
	const struct arena_thread *thread = is_stale(tenant) ? NULL : local.thread;
	bool is_aside = thread && sp - thread->signal_stack < thread->signal_stack_size;
	bool was_aside =
		thread && tenant->inside - thread->signal_stack < thread->signal_stack_size;

	return is_aside == was_aside ? sp >= tenant->inside : was_aside;
}

enum stay_pass stay_enter(uintptr_t sp)
{
	struct tenant *tenant = stay_phase() == STAY_IDLE ? NULL : tenant_own();

	if (!tenant)
		return PASS_REFUSED;
	bool nested = tenant->inside && !has_jumped_out(tenant, sp);

	if (!nested)
		__atomic_store_n(&tenant->inside, is_open() ? sp : 0, __ATOMIC_SEQ_CST);
	/* Asked again, now that a thread that ends the stay must see this one. */
	if (!tenant->inside || !is_open()) {
		if (!nested)
			__atomic_store_n(&tenant->inside, 0, __ATOMIC_RELEASE);
		return PASS_REFUSED;
	}
	while (UNLIKELY(is_stale(tenant))) {
		thread_forget();
		if (tenant->arena) /* guard pages may have been put in it meanwhile */
			own_stack = (struct stack_bounds){ 0, 0 };
		tenant->arena = arena;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	}
	return nested ? PASS_NESTED : PASS_OUTERMOST;
}

void stay_leave(enum stay_pass pass)
{
	if (pass == PASS_OUTERMOST)
		__atomic_store_n(&tenant_own()->inside, 0, __ATOMIC_RELEASE);
	if (pass != PASS_NESTED)
		try_to_end();
}
