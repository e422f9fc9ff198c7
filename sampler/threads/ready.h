/*
 * I/O calls that found their descriptor ready, and so did not block. They are no waits, and a busy
 * server makes 100,000 a second. Only those are written that tell something: that may have woken
 * another thread, or that bound a time without such calls.
 */
#pragma once

#include "lib/base/clock.h"
#include "lib/base/vec.h"

#define READY_GRAIN_NS NS_PER_MS /* a shorter time without them is not told */

struct waits;

struct ready_call {
	int64_t thread, site, start_ns, duration_ns, object;
};

typedef VEC(struct ready_call) ready_list;

/* Empties waits->ready, and adds those that are kept to waits->waits. */
void ready_sift(struct waits *waits);
