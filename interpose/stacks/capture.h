/*
 * Copies of a thread's stack, for the recorder to unwind. The capture of a call makes no system
 * call, which a seccomp filter might punish, so it keeps to memory that is known to be there.
 */
#pragma once

#include <pthread.h>

#include "interpose/patch/tables.h"

/* A thread's own stack. All from a stack pointer within it up to `top` can be read. */
struct stack_bounds {
	uintptr_t low, top;
};

#pragma GCC visibility push(hidden)
extern __thread struct stack_bounds own_stack __attribute__((tls_model("initial-exec")));
#pragma GCC visibility pop

/* In the first thread, whose frames all lie below its arguments. */
void capture_start(char **argv);

struct stack_bounds capture_first_stack(uintptr_t top);

/* The stack that a thread with these attributes, which may be NULL, will get. */
size_t capture_stack_size(const pthread_attr_t *attributes);

/* In that thread, before its routine. */
void capture_start_thread(size_t stack_size);

/* The program is about to change the protection of this memory, perhaps to make a guard page. */
void capture_note_protection(uintptr_t address, size_t size);

/* One to fill in, unless `most` are unread or there is no room. Safe in a signal handler. */
struct arena_capture *capture_take(uint32_t most);

/* Likewise safe, these two. Code that expects no signal may have any value in `sp`. */
void capture_interrupted_stack(struct arena_capture *capture, struct stack_bounds bounds,
			       uintptr_t sp);
void capture_send(struct arena_capture *capture);

/* Of the calling thread as it is now. Returns the capture's number, or 0 if there is no room. */
uint32_t capture_origin(struct arena_thread *thread);

void capture_long_call(struct arena_thread *thread, const struct arena_frame *frame,
		       uint64_t lasted, uint64_t now);

/* A timed call has ended, and its caller's frames are as they were. It last had the thread `since`.
 */
static inline void capture_call(struct arena_thread *thread, const struct arena_frame *frame,
				uint64_t since, uint64_t now)
{
	uint64_t least = frame->flags & FRAME_WAIT ? arena->settings.brief : arena->settings.stall;

	if (UNLIKELY((int64_t)(now - since) > (int64_t)least))
		capture_long_call(thread, frame, now - since, now);
}
