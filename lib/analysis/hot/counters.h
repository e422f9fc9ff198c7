/* What hardware counters say of a place: its ratios, and what holds its code back. */
#pragma once

#include "lib/profile/profile.h"

/* A counter's sum; unknown if it was not counted, or has too few samples here. */
struct estimate counters_sum(const struct profile *profile, const struct tally *tally,
			     enum perf_meaning counter);

/*
 * A counter over its base, or unknown: IPC for instructions, GHz for cycles, misses per
 * instruction, a share of cycles or slots. For the profile's own tally the run's counts are used
 * where they are known, and the error is then 0.
 */
struct estimate counters_ratio(const struct profile *profile, const struct tally *tally,
			       enum perf_meaning counter);

/* The samples that best describe a call: its context's if it was timed, else its function's. */
const struct tally *counters_of_edge(const struct profile *profile, const struct edge *edge);

enum bound {
	BOUND_UNKNOWN,
	BOUND_FRONT_END,
	BOUND_SPECULATION,
	BOUND_MEMORY,
	BOUND_BACK_END, /* memory or core: the counters do not tell which */
	BOUND_CORE,
};

struct bottleneck {
	enum bound bound;
	enum perf_meaning evidence; /* the counter whose ratio shows it */
	const char *preset;         /* to record next; NULL if none would add anything */
};

struct bottleneck counters_bottleneck(const struct profile *profile, const struct tally *tally);

/* "memory"; NULL for BOUND_UNKNOWN. */
const char *bound_name(enum bound bound);
