/* The events that the shim opens for --focus, and that the recorder tries first. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "arch-counter.h"

/* Instructions lead the group, which is pinned so that it never takes turns. */
static inline struct perf_event_attr counter_attr(bool leader, uint64_t pmu)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(struct perf_event_attr),
		.config = (leader ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES) |
			  pmu << PERF_PMU_TYPE_SHIFT,
		.config1 = ARCH_COUNTER_CONFIG1,
		.pinned = leader,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_guest = 1,
	};
}
