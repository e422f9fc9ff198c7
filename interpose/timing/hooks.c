#include "interpose/timing/hooks.h"

#include "interpose/join/adopt.h"
#include "interpose/join/stay.h"
#include "interpose/patch/slots.h"
#include "interpose/requests/trace.h"
#include "interpose/timing/aside.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/heat.h"
#include "interpose/timing/pause.h"
#include "interpose/timing/quick.h"
#include "interpose/timing/sites.h"
#include "interpose/timing/special.h"

#define SMALLEST_SIGNAL_FRAME 512

bool hooks_detour;

/*
 * A signal handler that interrupts a hook finds the thread's state half changed, and must keep off
 * it. A handler that jumps out leaves the hook unfinished for good; then the stack is higher again.
 */
static bool is_interrupting(uintptr_t sp)
{
	const struct arena_thread *thread = fresh.gate ? local.thread : NULL;

	if (sp + SMALLEST_SIGNAL_FRAME < local.busy)
		return true;
	return thread && sp - thread->signal_stack < thread->signal_stack_size &&
	       local.busy - thread->signal_stack >= thread->signal_stack_size;
}

static bool mark_busy(uintptr_t sp)
{
	if (UNLIKELY(local.busy) && is_interrupting(sp))
		return false;
	local.busy = sp;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return true;
}

static bool claim_thread(uintptr_t sp)
{
	return !UNLIKELY(clock_forbidden) && mark_busy(sp);
}

static void release_thread(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	local.busy = 0;
}

/* A call on its way through hook_enter(). */
struct entry {
	struct call *call;
	struct slot *slot;
	struct arena_thread *thread;
	uint32_t stub;
	bool jumped; /* from a function whose return is hooked */
};

static void count_only(const struct entry *entry)
{
	struct arena_cell *cell = thread_cell(entry->thread, site_of_edge(entry->slot));

	if (cell)
		cell->count++;
	else
		store_stray(entry->slot->edge, 1);
}

/* The first call at a site sets up much, so it is timed for its overhead. */
__attribute__((noinline)) static struct arena_cell *add_site(struct entry *entry)
{
	uint64_t began = arch_clock();
	const struct slot *slot = entry->slot;
	struct arena_cell *cell = NULL;

	if (!entry->stub)
		entry->stub = stub_add(entry->call->return_address, slot);
	if (entry->stub) {
		uint32_t site = site_find(entry->stub, slot->edge, entry->jumped);

		if (!site)
			site = site_add(entry->stub, slot, entry->jumped,
					special_wait_kind(slot, entry->call));
		cell = thread_cell(entry->thread, site);
	}
	frames_charge(entry->thread, (int64_t)(arch_clock() - began));
	return cell;
}

/* A frame for the call, filled in but not pushed. NULL if the call's return cannot be hooked. */
static struct arena_frame *prepare_frame(struct entry *entry)
{
	const struct slot *slot = entry->slot;
	uint32_t edge = slot->edge;

	if (!entry->jumped)
		entry->stub = stub_find(entry->call->return_address);
	struct arena_cell *cell =
		thread_find_cell(entry->thread, site_find(entry->stub, edge, entry->jumped));

	if (UNLIKELY(!cell))
		cell = add_site(entry);
	struct arena_frame *frame = cell ? frames_next(entry->thread) : NULL;

	if (UNLIKELY(!frame))
		return NULL;
	frame->stub = entry->stub;
	frame->flags = entry->jumped ? FRAME_TAIL : 0;
	frame->cell = store_offset(cell);
	frame->slot = slot - slots;
	frame->edge = edge;
	entry->call->slot = stub_code(entry->stub);
	return frame;
}

static bool enter_timed(struct entry *entry, bool provisional)
{
	struct arena_frame *frame = prepare_frame(entry);

	if (UNLIKELY(!frame)) {
		count_only(entry);
		return false;
	}
	((struct arena_cell *)store_at(frame->cell))->count++;
	if (UNLIKELY(provisional))
		frame->flags |= FRAME_PROVISIONAL;
	if (entry->slot->role > ROLE_LEAF)
		special_enter(entry->thread, frame, entry->slot, entry->call);
	frames_push_timed(entry->thread, frame, arch_call_sp(entry->call));
	return true;
}

/* Counts a call for its hot stub. Returns how many calls a probe of it stands for. */
static uint16_t count_hot(const struct entry *entry)
{
	struct arena_thread *thread = entry->thread;
	uint32_t number = entry->slot->hot - 1U;
	struct arena_hot *hot = &thread->hot[number];
	uint16_t weight = hot->gap + 1;

	if (!hot->site) {
		hot->site = site_of_edge(entry->slot);
		__atomic_or_fetch(&thread->hot_used[number / 64], 1ULL << number % 64,
				  __ATOMIC_RELEASE);
	}
	arch_add(&hot->word, HOT_ONE_CALL);
	if (hot->countdown >= 0)
		return 1; /* no probe was due: the stub met a new site, or lacked room */

	int64_t unprobed = hot->gap * heat_cost(number) / COST_SCALE;

	frames_charge(thread, unprobed);
	thread->trace.overhead_base += unprobed;
	heat_arm(thread, hot);
	return weight;
}

static bool enter_probe(struct entry *entry)
{
	uint16_t weight = count_hot(entry);
	struct arena_frame *frame = prepare_frame(entry);

	if (!frame)
		return false;
	frame->weight = weight;
	entry->call->target = arch_probe_entry(entry->slot->hot - 1U, entry->call->target);
	if (weight > 1 && !entry->jumped)
		heat_note_site(entry->slot->hot - 1U, entry->call->return_address);
	frames_push_probe(entry->thread, frame, arch_call_sp(entry->call));
	return true;
}

static void enter_unhooked(const struct entry *entry, bool from_hot_stub)
{
	if (from_hot_stub) {
		count_hot(entry);
		return;
	}
	count_only(entry);
	if (entry->slot->role == ROLE_COUNT_ONLY && slot_mode(entry->slot) == SLOT_TIMED)
		heat_note_call(entry->slot, 0, arch_clock());
	if (entry->jumped) /* the frames that jumped here will not see their return */
		frames_return(entry->thread, arch_call_sp(entry->call), arch_clock());
}

static bool enter(struct entry *entry, bool from_hot_stub, bool provisional)
{
	frames_drop_stale(entry->thread, arch_call_sp(entry->call), entry->jumped);
	if (UNLIKELY(entry->slot->role >= ROLE_COUNT_ONLY)) {
		enter_unhooked(entry, from_hot_stub);
		return false;
	}
	return from_hot_stub ? enter_probe(entry) : enter_timed(entry, provisional);
}

/* For what a slot needs only at first, or for its duty. False: let the call through. */
__attribute__((noinline)) static bool prepare_slot(struct slot *slot, struct call *call)
{
	uint64_t began = clock_forbidden ? 0 : arch_clock();
	bool counted = slot_mode(slot) > SLOT_PASSED;

	if (slot_mode(slot) < SLOT_PASSED) {
		slot->window_start = began;
		counted = slot_bind(slot);
	}
	call->target = __atomic_load_n(&slot->target, __ATOMIC_RELAXED);
	if (slot->duty)
		special_prepare(slot, call);
	if (!clock_forbidden && !local.busy && fresh.gate && local.thread)
		frames_charge(local.thread, (int64_t)(arch_clock() - began));
	return counted;
}

static bool needs_preparing(const struct slot *slot)
{
	return slot_mode(slot) <= SLOT_PASSED || slot->duty;
}

static bool is_calibration_due(const struct slot *slot)
{
	if (local.busy || clock_forbidden || !fresh.gate || !local.thread ||
	    slot == &slots[CALIBRATION_SLOT])
		return false;
	/* A long gap counts for several, or the empty probe would run colder than real ones. */
	local.thread->probes += 1 + local.hot[slot->hot - 1].gap / CALLS_PER_PROBE;
	if (local.thread->probes < PROBES_PER_CALIBRATION)
		return false;
	local.thread->probes = 0;
	return true;
}

__attribute__((noinline)) static bool enter_any_call(struct call *call)
{
	struct slot *slot = &slots[call->slot % MAX_SLOTS];
	bool from_hot_stub = call->slot & FROM_HOT_STUB;
	struct entry entry = { .call = call, .slot = slot, .stub = stub_at(call->return_address) };

	if (UNLIKELY(needs_preparing(slot))) {
		if (!prepare_slot(slot, call))
			return false;
	} else {
		call->target = slot->target;
	}
	bool provisional = slot_mode(slot) == SLOT_PROVISIONAL;
	bool hooked = false;

	/* A tail call returns where its caller would have, so stubs never chain. */
	entry.jumped = entry.stub != 0;
	if (entry.jumped && slot->role >= ROLE_COUNT_ONLY)
		call->return_address = stubs.at[entry.stub].return_address;
	if (UNLIKELY(pause_is_in_use()) && pause_lets_through(slot, from_hot_stub))
		return false;
	if (from_hot_stub && is_calibration_due(slot))
		calibrate_probes();
	if (claim_thread(arch_call_sp(call))) {
		entry.thread = thread_current(modules[slot->module].text);
		if (entry.thread)
			hooked = enter(&entry, from_hot_stub, provisional);
		release_thread();
	}
	if (UNLIKELY(!entry.thread)) {
		store_stray(slot->edge, 1);
		if (from_hot_stub)
			thread_rearm(slot->hot - 1U);
		else if (!clock_forbidden && slot->role < ROLE_COUNT_ONLY)
			hooked = aside_enter(slot, call);
	}
	return hooked;
}

__attribute__((noinline)) static bool enter_joined(struct call *call)
{
	struct slot *slot = &slots[call->slot % MAX_SLOTS];
	enum stay_pass pass = stay_enter(arch_call_sp(call));

	if (pass == PASS_REFUSED) {
		call->target = slot->target;
		stay_let_through(slot);
		return false;
	}
	if (!slot->hot) /* it may come from a hot stub of an earlier stay */
		call->slot %= MAX_SLOTS;
	adopt_caller(slot, arch_call_sp(call));
	bool hooked = enter_any_call(call);

	stay_leave(pass);
	return hooked;
}

enum hook_way hook_enter(struct call *call)
{
	if (UNLIKELY(hooks_detour))
		return joined ? enter_joined(call) : enter_any_call(call);
	return quick_enter(call) ?: enter_any_call(call);
}

/*
 * A coroutine's calls are taken for abandoned when its stack is left. The first of them to return
 * shows that it runs again, and the others earn the time since.
 *
 * A forked child has no frames for the calls that it was born within. Each that returns shows whose
 * code runs next: after a fork handler the caller of fork(), and then that one's caller.
 */
static void note_late_return(struct arena_thread *thread, uintptr_t sp, uintptr_t from,
			     uint64_t now)
{
	uint32_t stub = stub_at(from);
	const struct site *site = &sites[stubs.at[stub].first_site];
	struct arena_cell *cell = thread_find_cell(thread, site->id);

	if (!(site->returns_twice && cell) && thread_ends_inherited_call(thread, sp))
		frames_move_root(thread, stub ? stubs.at[stub].return_address : from, now);
	if (site->returns_twice) {
		thread->resumed = 0;
		thread->abandoned = false;
	} else if (thread->abandoned) {
		thread->resumed = now;
		thread->abandoned = false;
	} else if (thread->resumed && cell && cell->timed) {
		cell->total += (int64_t)(now - thread->resumed);
	}
}

static void note_result(struct arena_thread *thread, const struct arena_frame *frame,
			uintptr_t result)
{
	if (frame->flags & FRAME_TRACED)
		trace_result(thread, frame, result);
	if ((frame->flags & FRAME_SIGNAL_STACK) && (int)result == 0)
		special_note_signal_stack(thread, frame);
}

__attribute__((noinline)) static void leave_any_call(uintptr_t sp, uintptr_t from, uintptr_t result)
{
	if (UNLIKELY(!mark_busy(sp))) {
		aside_leave(sp);
		return;
	}
	struct arena_frame *top = local.top;

	if (UNLIKELY(!fresh.gate || !local.thread)) {
		thread_begin(stubs.at[stub_at(from)].return_address);
	} else {
		bool timed = frame_is_timed(top);
		uint64_t now = timed ? arch_clock() : arch_clock_fenced();

		if (UNLIKELY(timed && (top->flags & (FRAME_SIGNAL_STACK | FRAME_TRACED))) &&
		    top->sp == sp)
			note_result(local.thread, top, result);
		if (top->sp == sp && !top->stub) /* a wrapper, which did not look at its caller */
			top->stub = stub_find(from);
		if (UNLIKELY(!frames_return(local.thread, sp, now)))
			note_late_return(local.thread, sp, from, now);
	}
	release_thread();
}

__attribute__((noinline)) static void leave_joined(uintptr_t sp, uintptr_t from, uintptr_t result)
{
	enum stay_pass pass = stay_enter(sp);

	if (pass != PASS_REFUSED)
		leave_any_call(sp, from, result);
	stay_leave(pass);
}

void hook_leave(uintptr_t sp, uintptr_t from, uintptr_t result)
{
	if (UNLIKELY(hooks_detour)) {
		if (!clock_forbidden)
			leave_joined(sp, from, result);
	} else if (!quick_leave(sp))
		leave_any_call(sp, from, result);
}

void hook_run(void (*work)(void), uintptr_t code)
{
	uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
	enum stay_pass pass = stay_enter_if_joined(sp);

	if (pass == PASS_REFUSED)
		return;
	bool claimed = claim_thread(sp);
	struct arena_thread *thread = claimed ? thread_current(code) : NULL;
	uint64_t began = thread ? arch_clock() : 0;

	if (work)
		work();
	if (thread)
		frames_charge(thread, (int64_t)(arch_clock() - began));
	if (claimed)
		release_thread();
	stay_leave_if_joined(pass);
}

struct arena_thread *hook_claim(uintptr_t sp, uintptr_t code)
{
	if (!claim_thread(sp))
		return NULL;
	struct arena_thread *thread = thread_current(code);

	if (!thread)
		release_thread();
	return thread;
}

void hook_release(void)
{
	release_thread();
}
