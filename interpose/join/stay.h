/*
 * The shim's stays in a joined process, one for each recording. Between them every import leads
 * straight to its function, but the shim stays loaded: its return stubs may be on any stack.
 *
 * The recorder has no part in leaving. The first hook to find it gone does that, so it is the same
 * however the recorder ended.
 */
#pragma once

#include "interpose/patch/tables.h"

enum stay_phase {
	STAY_IDLE,
	STAY_JOINING, /* objects are being patched, and calls go through uncounted */
	STAY_RECORDING,
	STAY_LEAVING, /* the imports are restored, but a thread may still be in a hook */
};

/* What a thread must hand back to stay_leave(). */
enum stay_pass {
	PASS_REFUSED, /* it must keep off the arena */
	PASS_OUTERMOST,
	PASS_NESTED,
};

#pragma GCC visibility push(hidden)
extern bool joined; /* the shim can leave, since its recorder came with --inject */
#pragma GCC visibility pop

enum stay_phase stay_phase(void);

/* With a new arena: forgets what was learnt of the last. Until stay_open(), calls go uncounted. */
void stay_begin(void);

/* Lets the calling thread alone use the arena, to calibrate; and then all. */
enum stay_pass stay_admit_self(uintptr_t sp);
void stay_open(void);

/* Ends the stay if its recorder has gone. For a thread that holds the loader's lock by right. */
void stay_end_if_over(void);

/* In a joined process these enclose every use of the arena. `sp` is the program's. */
enum stay_pass stay_enter(uintptr_t sp);
void stay_leave(enum stay_pass pass);

/* For a call that was refused a pass. */
void stay_let_through(struct slot *slot);

static inline enum stay_pass stay_enter_if_joined(uintptr_t sp)
{
	return UNLIKELY(joined) ? stay_enter(sp) : PASS_NESTED;
}

static inline void stay_leave_if_joined(enum stay_pass pass)
{
	if (UNLIKELY(pass != PASS_NESTED))
		stay_leave(pass);
}
