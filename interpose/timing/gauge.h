/* Measures how fast the CPU runs where the program does, so that a report can tell the two apart.
 */
#pragma once

#include "interpose/patch/tables.h"

static inline bool gauge_is_due(void)
{
	return __atomic_load_n(&arena->tick, __ATOMIC_RELAXED) - arena->gauge_tick >=
	       arena->gauge_gap;
}

/* Takes about two microseconds, which are charged as overhead. */
void gauge_read(struct arena_thread *thread);
