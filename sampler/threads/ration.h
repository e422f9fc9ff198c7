/* Keeps a costly kind of look at /proc to a small share of the time. All zeroes is a full one. */
#pragma once

#include <stdbool.h>
#include <sys/param.h>
#include <time.h>

#include "lib/base/util.h"
#include "sampler/arena/time_namespace.h"

/* It takes at most 1 part in this of the time, which is well below what sampling costs. */
#define RATION_FACTOR 500
/* What may be saved up and spent at once, as when a program starts: two turns of the recorder. */
#define RATION_BURST_NS (20 * NS_PER_MS)

struct ration {
	int64_t next_ns;
};

static inline bool ration_allows(const struct ration *ration)
{
	return ration->next_ns <= time_namespace_kernel_ns();
}

/* The recorder's own CPU time: being preempted meanwhile costs the program nothing. */
static inline int64_t ration_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Pays for the time since ration_clock_ns() gave `began_ns`. */
static inline void ration_spend(struct ration *ration, int64_t began_ns)
{
	int64_t earliest_ns = time_namespace_kernel_ns() - RATION_FACTOR * RATION_BURST_NS;

	ration->next_ns =
		MAX(ration->next_ns, earliest_ns) + RATION_FACTOR * (ration_clock_ns() - began_ns);
}
