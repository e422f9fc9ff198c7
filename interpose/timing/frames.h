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

/* For a frame with FRAME_WAIT, as it ends. */
void frames_end_wait(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now);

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

static inline void frames_switch_context(struct arena_thread *thread, uint32_t cell, uint64_t now)
{
	int64_t spent = (int64_t)(now - thread->since);

	((struct arena_cell *)store_at(thread->context))->context += spent;
	if (UNLIKELY(spent > (int64_t)arena->settings.logged))
		frames_log_context(thread, now);
	/* The recorder reads these and then the log, so they change after it. */
	__atomic_store_n(&thread->since, now, __ATOMIC_RELEASE);
	__atomic_store_n(&thread->context, cell, __ATOMIC_RELEASE);
}
