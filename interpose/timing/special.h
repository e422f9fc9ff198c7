/* What the hooks do for a function with a role of its own. */
#pragma once

#include "interpose/timing/roles.h"

#pragma GCC visibility push(hidden)
extern bool clock_forbidden; /* the program has made reading the clock a fault */
extern bool is_filtered;     /* it is about to have a seccomp filter, or has one */
#pragma GCC visibility pop

/* Before any call with a duty, counted or not. It may send the call elsewhere. */
void special_prepare(const struct slot *slot, struct call *call);

enum arena_wait special_wait_kind(const struct slot *slot, const struct call *call);

/* For a timed call: notes in its frame what it waits for, and logs what it releases. */
void special_enter(struct arena_thread *thread, struct arena_frame *frame, struct slot *slot,
		   const struct call *call);

/* For a FRAME_SIGNAL_STACK frame whose call has succeeded. */
void special_note_signal_stack(struct arena_thread *thread, const struct arena_frame *frame);

/* The program is exiting. */
void special_finish(void);
