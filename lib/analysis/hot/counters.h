/* What hardware counters say of a place: its ratios, and what holds its code back. */
#pragma once

#include "lib/analysis/hot/pmu.h"

/* A counter's sum; unknown if it was not counted, or has too few samples here. */
struct estimate counters_sum(const struct profile *profile, const struct tally *tally,
			     enum perf_meaning counter);

/*
 * A counter over its base, or unknown: IPC for instructions, GHz for cycles, misses per
 * instruction, a share of cycles or slots. For the profile's own tally the run's counts are used
 * where they are known, and the error is then 0. On a hybrid CPU it is of the kinds of core that
 * counted it.
 */
struct estimate counters_ratio(const struct profile *profile, const struct tally *tally,
			       enum perf_meaning counter);

/* For all that the profile covers, on one kind of core: a counter's sum, or NAN. */
double counters_kind_sum(const struct profile *profile, int kind, enum perf_meaning counter);

enum bound {
	BOUND_UNKNOWN,
	BOUND_FRONT_END,
	BOUND_SPECULATION,
	BOUND_MEMORY,
	BOUND_CACHE,    /* loads that miss L1, and hit a further cache */
	BOUND_BACK_END, /* memory, cache or core: the counters do not tell which */
	BOUND_CORE,
};

struct bottleneck {
	enum bound bound;
	enum perf_meaning evidence; /* the counter whose ratio shows it */
	const char *preset;         /* the list to record next; NULL if none would add anything */
};

struct bottleneck counters_bottleneck(const struct profile *profile, const struct tally *tally);

/* "memory"; NULL for BOUND_UNKNOWN. */
const char *bound_name(enum bound bound);
