/*
 * Standing aside while the recording is paused, and for good once the recorder has gone.
 *
 * In a pause, a slot that is called often is parked: an idle stub sends its calls straight on,
 * until it sees that the pause has ended. Rare calls stay timed, so that a wait or an event loop
 * that begins in a pause is known when recording resumes. The recorder drops what they add
 * meanwhile.
 */
#pragma once

#define IDLE_STUBS 1024
#define IDLE_STUB_SIZE 48

/* For the assembly. */
#define IDLE_TARGET 0
#define IDLE_WAKE 8
#define IDLE_ROUTE_SIZE 16

#ifndef __ASSEMBLER__

#include <linux/futex.h>

#include "interpose/patch/tables.h"

/* Whether the recording has ever been paused, or has ended. */
static inline bool pause_is_in_use(void)
{
	return __atomic_load_n(&arena->recorder, __ATOMIC_RELAXED) & ~FUTEX_TID_MASK;
}

static inline bool pause_is_final(void)
{
	return __atomic_load_n(&arena->recorder, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED;
}

/* If pause_is_in_use(): parks or wakes the slot. True if this call is to go through uncounted. */
bool pause_lets_through(struct slot *slot, bool from_hot_stub);

#endif
