/*
 * A thread's calls in progress, and the sharing out of its time among them. Only with local.busy
 * set. Frames are matched by stack pointer; when that goes wrong, only a measurement is lost.
 *
 * The innermost timed frame is the thread's context, and earns its time. Untimed frames lie above
 * it. When one turns out to matter, because it is long or makes a timed call, it is promoted: it is
 * timed from then on, and what came before is estimated.
 */
#pragma once

#include "interpose/arena/thread.h"

/* Ends the calls that were left by a jump or an exception, for a new call at this stack pointer. */
void frames_drop_stale(struct arena_thread *thread, uintptr_t sp, bool jumped);

/* The place for a new frame, or NULL if there is no room. */
struct arena_frame *frames_next(struct arena_thread *thread);

/* Starts the clock of a frame from frames_next(), which is filled in but for sp and start. */
void frames_push_timed(struct arena_thread *thread, struct arena_frame *frame, uintptr_t sp);
void frames_push_probe(struct arena_thread *thread, struct arena_frame *frame, uintptr_t sp);

/* Ends the call that returns at this stack pointer, and all within it. False if there is none. */
bool frames_return(struct arena_thread *thread, uintptr_t sp, uint64_t now);

/* Makes every frame timed. */
void frames_promote(struct arena_thread *thread, uint64_t now);

/* With no call in progress: the thread's time is from now on that of the object that holds `code`.
 */
void frames_move_root(struct arena_thread *thread, uintptr_t code, uint64_t now);

/* Times every frame, and ends the context's interval here. */
void frames_cut(struct arena_thread *thread);

/* Charges cycles that the shim has just used to no component. */
static inline void frames_charge(struct arena_thread *thread, int64_t cycles)
{
	((struct arena_cell *)store_at(thread->context))->overhead += cycles;
	thread->overhead += cycles;
}

/* Logs the context that ends now. */
void frames_log_context(struct arena_thread *thread, uint64_t now);

/* Logs what there is to say of a call with FRAME_WAIT and of its context, as both end. */
void frames_log_wait(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now);

static inline bool frames_must_log(const struct arena_thread *thread, uint64_t now)
{
	return (int64_t)(now - thread->since) > (int64_t)arena->settings.logged;
}

/* The recorder reads `since` and the context and then the log, so they change after it. */
static inline void frames_set_context(struct arena_thread *thread, uint32_t cell, uint64_t now)
{
	((struct arena_cell *)store_at(thread->context))->context += (int64_t)(now - thread->since);
	__atomic_store_n(&thread->since, now, __ATOMIC_RELEASE);
	__atomic_store_n(&thread->context, cell, __ATOMIC_RELEASE);
}

static inline void frames_switch_context(struct arena_thread *thread, uint32_t cell, uint64_t now)
{
	if (UNLIKELY(frames_must_log(thread, now)))
		frames_log_context(thread, now);
	frames_set_context(thread, cell, now);
}

/* The first half of ending the top frame, which is timed: the thread goes back to its parent. */
static inline void frames_end_context(struct arena_thread *thread, const struct arena_frame *frame,
				      uint64_t now)
{
	if (frame->flags & FRAME_WAIT)
		frames_log_wait(thread, frame, now);
	else if (UNLIKELY(frames_must_log(thread, now)))
		frames_log_context(thread, now);
	frames_set_context(thread, frame[-1].cell, now);
	thread->active[frame->edge % ACTIVE_BUCKETS]--;
}

/* The second half: its cell gains the call. */
static inline void frames_add_call(struct arena_thread *thread, const struct arena_frame *frame,
				   uint64_t now)
{
	struct arena_cell *cell = store_at(frame->cell), *parent = store_at(frame[-1].cell);
	int64_t took = (int64_t)(now - frame->start) - (thread->overhead - frame->overhead);

	if (__builtin_expect(frame->flags & FRAME_WHOLE, FRAME_WHOLE)) {
		struct timed_cost cost = arena->costs.timed[!!(frame->flags & FRAME_WRAPPED)];

		took -= cost.inside;
		cell->timed++;
		cell->overhead += cost.inside;
		parent->overhead += cost.whole - cost.inside;
		thread->overhead += cost.whole;
	}
	if (!(frame->flags & FRAME_NESTED))
		cell->total += took;
	if (UNLIKELY(took > cell->longest))
		cell->longest = took;
}
