/* The last value read from each counter, which turns running totals into periods. */
#pragma once

#include <stdint.h>

/* All zeroes is an empty one. */
struct readings {
	struct reading *table;
};

/* How far a counter has grown. An inherited one counts for each thread; give others one tid. */
uint64_t readings_advance(struct readings *readings, uint64_t id, uint32_t tid, uint64_t value);

/* A new thread has taken this tid, and its counters start from 0. */
void readings_restart(struct readings *readings, uint32_t tid);

void readings_free(struct readings *readings);
