/*
 * Logs a thread's calls one by one, with the marks at which its requests and focused calls begin
 * and end. Frames inherit FRAME_TRACED, so a thread whose root lacks it never comes here. Only
 * with local.busy set.
 */
#pragma once

#include "interpose/arena/thread.h"

/* Before the clock of a frame starts, if its parent is traced. */
void trace_enter(struct arena_thread *thread, struct arena_frame *frame);

/* A traced call is about to return this. */
void trace_result(struct arena_thread *thread, const struct arena_frame *frame, uintptr_t result);

/* A traced frame has ended, and its parent is the context again. */
void trace_leave(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now);

/* Logs what the hot stubs have counted since this was last done. */
void trace_log_hot_calls(struct arena_thread *thread);

/*
 * Logs a mark. The frames from `top` down are in progress, and are timed. A `now` of 0 is read from
 * the clock, which leaves the work of marking out of what begins here.
 */
void trace_mark(struct arena_thread *thread, const struct arena_frame *top, enum mark mark,
		uint64_t id, uint64_t now);
