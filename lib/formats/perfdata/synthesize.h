/* Records that the kernel did not write: they tell of threads and maps that were there before. */
#pragma once

#include <limits.h>

#include "lib/formats/perfdata/event.h"

struct synthetic_record {
	uint64_t words[(PATH_MAX + 128) / sizeof(uint64_t)];
};

/*
 * Makes the record of a MAP, COMM or FORK item, and points item->raw at it. `id` is that of an
 * event whose records end in the thread, the time and the identifier.
 */
void perf_synthesize(struct perf_item *item, uint64_t id, struct synthetic_record *record);
