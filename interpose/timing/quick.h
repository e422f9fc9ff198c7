/*
 * The shortest way through the hooks for a call that stays timed however hot it is: I/O, or with
 * --exact nearly any. It must come from a known site, and find the frames in order. This does what
 * hooks.c and frames.c would, in a straight line, since a system call leaves caches and predictors
 * cold.
 */
#pragma once

#include "interpose/patch/slots.h"
#include "interpose/stacks/capture.h"
#include "interpose/timing/descriptors.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/pause.h"
#include "interpose/timing/roles.h"
#include "interpose/timing/sites.h"

/* The thread, claimed, if its hooks have nothing to do but time calls. Else NULL. */
static inline struct arena_thread *quick_claim(uintptr_t sp)
{
	if (!fresh.gate || local.busy || !local.thread || pause_is_in_use())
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

static inline bool is_exact(void)
{
	return arena->settings.flags & ARENA_EXACT;
}

static inline bool is_io(const struct slot *slot)
{
	return (slot->role == ROLE_WAIT || slot->role == ROLE_DESCRIPTOR) &&
	       slot->wait == ARENA_WAIT_IO;
}

static inline bool is_ordinary(const struct slot *slot, uintptr_t first_argument)
{
	if (slot_mode(slot) != SLOT_TIMED || slot->duty)
		return false;
	if (slot->role == ROLE_MUTEX)
		return !__atomic_load_n((uint32_t *)first_argument, __ATOMIC_RELAXED);
	return slot->role <= ROLE_LEAF || is_io(slot) ||
	       (slot->role <= ROLE_UNLOCK && !*waiters_of(first_argument));
}

/* As hook_enter(), or false if that must do it. */
static inline bool quick_enter(struct call *call)
{
	uintptr_t sp = arch_call_sp(call);
	uint32_t index = call->slot % MAX_SLOTS;
	const struct slot *slot = &slots[index];
	struct arena_thread *thread = is_io(slot) || is_exact() ? quick_claim(sp) : NULL;

	if (UNLIKELY(!thread))
		return false;
	uint32_t stub = stub_find(call->return_address);
	uint32_t edge = slot->edge, *active = &thread->active[edge % ACTIVE_BUCKETS];
	struct arena_cell *cell = thread_find_cell(thread, site_find(stub, edge, false));
	struct arena_frame *parent = local.top, *frame = parent + 1;

	if (UNLIKELY(call->slot != index || !stub || !cell || *active || frame->sp ||
		     parent->sp <= sp || frame_is_watched(parent) ||
		     (parent->flags & (FRAME_TIMED | FRAME_PROVISIONAL | FRAME_TRACED)) !=
			     FRAME_TIMED ||
		     !is_ordinary(slot, call->argument[0])))
		return quick_release(false);
	call->target = slot->target;
	call->slot = stub_code(stub);
	cell->count++;
	*active = 1;
	frame->stub = stub;
	frame->flags = FRAME_TIMED | FRAME_WHOLE | (is_io(slot) ? FRAME_WAIT : 0);
	frame->object = call->argument[0];
	if (slot->role == ROLE_DESCRIPTOR) {
		frame->flags |= FRAME_DESCRIPTOR;
		frame->object = descriptor_object(thread, call->argument[0]);
	}
	frame->holder_at = 0;
	frame->cell = store_offset(cell);
	frame->slot = index;
	frame->edge = edge;
	frame->overhead = thread->overhead;
	frame->start = arch_clock() & ~1ULL;
	frames_switch_context(thread, frame->cell, frame->start);
	frame->sp = sp;
	local.top = frame;
	return quick_release(true);
}

/* As hook_leave(), or false if that must do it. */
static inline bool quick_leave(uintptr_t sp)
{
	struct arena_thread *thread = quick_claim(sp);

	if (UNLIKELY(!thread))
		return false;
	struct arena_frame *frame = local.top, *parent = frame - 1;
	unsigned flags = (frame->flags & ~FRAME_DESCRIPTOR) | (is_exact() ? FRAME_WAIT : 0);

	if (UNLIKELY(frame->sp != sp || frame_is_watched(frame) ||
		     flags != (FRAME_TIMED | FRAME_WHOLE | FRAME_WAIT) || parent->sp == sp))
		return quick_release(false);
	uint64_t now = arch_clock() & ~1ULL, since = thread->since;
	int64_t inside = arena->costs.timed_inside;
	int64_t took =
		(int64_t)(now - frame->start) - (thread->overhead - frame->overhead) - inside;
	struct arena_cell *cell = store_at(frame->cell);

	frames_switch_context(thread, parent->cell, now);
	thread->active[frame->edge % ACTIVE_BUCKETS]--;
	if (frame->flags & FRAME_WAIT)
		frames_end_wait(thread, frame, now);
	cell->timed++;
	cell->total += took;
	cell->longest = took > cell->longest ? took : cell->longest;
	cell->overhead += inside;
	thread->overhead += inside;
	frames_charge(thread, arena->costs.timed - inside);
	capture_call(thread, frame, since, now);
	frame->sp = 0;
	local.top = parent;
	return quick_release(true);
}
