/*
 * The shortest way through the hooks for a call that is timed however hot it is: I/O, a wait, the
 * release that ends one, or with --exact nearly any. It must come from a known site, and find the
 * frames in order. This does what hooks.c and frames.c would, in a straight line, since a system
 * call leaves caches and predictors cold.
 */
#pragma once

#include "interpose/patch/slots.h"
#include "interpose/stacks/capture.h"
#include "interpose/timing/descriptors.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/hooks.h"
#include "interpose/timing/pause.h"
#include "interpose/timing/roles.h"
#include "interpose/timing/shortcuts.h"
#include "interpose/timing/sites.h"
#include "interpose/timing/special.h"

/* The thread, claimed, if its hooks have nothing to do but time calls. Else NULL. */
static inline struct arena_thread *quick_claim(uintptr_t sp)
{
	if (UNLIKELY(!fresh.gate || local.busy || !local.thread))
		return NULL;
	local.busy = sp;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return local.thread;
}

static inline bool quick_release(bool done)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	local.busy = 0;
	return done;
}

/* A hot stub passes on only the calls that must be timed, and those for its probes. */
static inline bool stays_timed(const struct slot *slot, uintptr_t index)
{
	enum slot_mode mode = slot_mode(slot);

	return index < MAX_SLOTS && mode >= SLOT_TIMED && !slot->duty &&
	       slot->role <= ROLE_BARRIER &&
	       (slot->role >= ROLE_WAIT || mode == SLOT_HOT || is_exact());
}

/* Whether special_enter() would have nothing to do. */
static inline bool is_ordinary(const struct slot *slot, uintptr_t first_argument)
{
	if (__builtin_expect(slot->role <= ROLE_LEAF, true))
		return true;
	if (slot->role == ROLE_MUTEX)
		return !__atomic_load_n((uint32_t *)first_argument, __ATOMIC_RELAXED);
	return slot->role <= ROLE_UNLOCK && is_exact() && !*waiters_of(first_argument);
}

static inline bool find_shortcut(struct arena_thread *thread, const struct slot *slot,
				 uintptr_t return_address, struct shortcut *found)
{
	uint64_t key = shortcut_key(return_address, slot);
	const struct shortcut *kept = shortcut_place(thread, key, false);

	if (UNLIKELY(kept->key != key))
		kept = shortcut_place(thread, key, true);
	if (UNLIKELY(!thread->shortcuts || kept->key != key)) {
		struct shortcut made;

		if (!shortcut_make(thread, slot, return_address, &made))
			return false;
		*found = made;
		return true;
	}
	*found = *kept;
	if (found->flags & FRAME_WRAPPED)
		return slot->role >= ROLE_LOCATION;
	return stubs.at[found->stub].return_address == return_address;
}

/* As hook_enter(), or HOOK_PASS if that must do it. */
static inline enum hook_way quick_enter(struct call *call)
{
	uintptr_t sp = arch_call_sp(call);
	const struct slot *slot = &slots[call->slot % MAX_SLOTS];
	struct arena_thread *thread =
		stays_timed(slot, call->slot) && !pause_is_in_use() ? quick_claim(sp) : NULL;
	struct shortcut way;

	if (UNLIKELY(!thread))
		return HOOK_PASS;
	struct arena_frame *parent = local.top, *frame = parent + 1;
	uint32_t *active = &thread->active[slot->edge % ACTIVE_BUCKETS];

	if (UNLIKELY(frame->sp || parent->sp <= sp ||
		     !find_shortcut(thread, slot, call->return_address, &way)))
		return quick_release(HOOK_PASS);
	if (UNLIKELY(!frame_is_timed(parent)))
		frames_promote(thread, arch_clock());
	if (UNLIKELY(*active || (parent->flags & (FRAME_PROVISIONAL | FRAME_TRACED))))
		return quick_release(HOOK_PASS);
	*active = 1;
	frame->stub = way.stub;
	frame->flags = way.flags;
	frame->cell = way.cell;
	frame->slot = call->slot;
	frame->edge = slot->edge;
	frame->holder = frame->holder_at = 0;
	call->target = slot->target;
	call->slot = stub_code(way.stub);
	((struct arena_cell *)store_at(way.cell))->count++;
	if (way.flags & FRAME_DESCRIPTOR)
		frame->object = descriptor_object(thread, call->argument[0]);
	else if (UNLIKELY(!is_ordinary(slot, call->argument[0])))
		special_enter(thread, frame, &slots[frame->slot], call);
	frame->overhead = thread->overhead;
	frame->start = arch_clock() & ~1ULL;
	frames_switch_context(thread, way.cell, frame->start);
	frame->sp = sp;
	local.top = frame;
	quick_release(true);
	return way.flags & FRAME_WRAPPED ? HOOK_WRAP : HOOK_STUB;
}

/* Whether its length must be noted for heat.c, or it has other flags than the usual. */
static inline bool needs_attention(unsigned flags)
{
	const unsigned waiting = FRAME_WAIT | FRAME_DESCRIPTOR | FRAME_ANNOUNCED;

	return (flags & ~(FRAME_WHOLE | FRAME_WRAPPED | waiting)) != FRAME_TIMED ||
	       ((flags & (FRAME_WHOLE | FRAME_WRAPPED | FRAME_WAIT)) == FRAME_WHOLE && !is_exact());
}

/* As hook_leave(), or false if that must do it. */
static inline bool quick_leave(uintptr_t sp)
{
	struct arena_thread *thread = quick_claim(sp);

	if (UNLIKELY(!thread))
		return false;
	struct arena_frame *frame = local.top, *parent = frame - 1;

	if (UNLIKELY(frame->sp != sp || frame_is_watched(frame) || needs_attention(frame->flags) ||
		     parent->sp == sp))
		return quick_release(false);
	uint64_t now = arch_clock() & ~1ULL, since = thread->since;

	frames_end_context(thread, frame, now);
	frames_add_call(thread, frame, now);
	capture_call(thread, frame, since, now);
	frame->sp = 0;
	local.top = parent;
	return quick_release(true);
}
