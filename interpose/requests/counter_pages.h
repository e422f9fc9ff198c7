/* Reading an event that has a mapped page for each kind of core, with no system call. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "arch-counter.h"

#define COUNTER_TRIES 4 /* a page changes under a reading only if the thread is switched out */

typedef const volatile struct perf_event_mmap_page counter_page;

/* Adds the page's count, and sets `*counting` if it is on the PMU. False if it must be read again.
 */
static inline bool counter_page_add(counter_page *page, bool alone, int64_t *count, bool *counting,
				    uint32_t *missed)
{
	uint32_t version = page->lock, index = page->index;
	unsigned unused_bits = (64U - page->pmc_width) % 64;

	if (!page->cap_user_rdpmc || (int32_t)index < 0)
		return false;
	*count += page->offset;
	if (index) {
		/* The thread can move just before the instruction, which faults on a missing
		 * counter. */
		if (!alone && !ARCH_COUNTER_IS_COMMON(index - 1))
			return false;
		*count += (int64_t)(arch_read_counter(index - 1) << unused_bits) >> unused_bits;
		*counting = true;
	}
	/* To each of several pages, time on another kind of core looks missed. */
	*missed = alone ? (uint32_t)(page->time_enabled - page->time_running) : 0;
	return page->lock == version;
}

/* The sum of all, as counters_read gives it. False unless one of them is counting. */
static inline bool counter_pages_read(counter_page *const *pages, unsigned kinds, int64_t *count,
				      uint32_t *missed)
{
	for (int i = 0; i < COUNTER_TRIES; i++) {
		bool steady = true, counting = false;

		*count = 0;
		for (unsigned kind = 0; kind < kinds && steady; kind++)
			steady =
				counter_page_add(pages[kind], kinds == 1, count, &counting, missed);
		if (steady && counting)
			return true;
	}
	return false;
}
