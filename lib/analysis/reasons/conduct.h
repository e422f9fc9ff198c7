/* What language runtimes did in the selected part of a profile: the evidence for a reason. */
#pragma once

#include "lib/profile/roles.h"

#define CONDUCT_METHODS 8
#define CONDUCT_THREADS 3

/* A method, and its time in code that is not optimized. */
struct slow_method {
	const struct function *function;
	const struct stack *stack; /* of one such sample */
	double ns, interpreted_ns;
};

enum collector {
	COLLECTOR_UNKNOWN,
	COLLECTOR_JVM,
	COLLECTOR_V8,
	COLLECTOR_GO,
	COLLECTOR_CPYTHON,
};

/* It points into its profile. All zeroes is that of a side which was not measured. */
struct conduct {
	bool measured, sampled; /* without samples, only the waits are known */

	/* Sums over threads, which conduct_scale() scales. */
	double cpu_ns;
	double collecting_ns, compiling_ns, spinning_ns; /* parts of that */
	double tier_ns[TIERS]; /* likewise, in the program's methods; none is TIER_UNKNOWN */
	double fallen_ns;      /* of those, in a tier below one that the method had reached */
	double paused_ns;      /* some thread of the program stood still for the collector */
	double gil_ns;         /* waiting for it */

	double longest_pause_ns;
	enum collector collector;
	bool collector_unseen; /* its threads are not selected, so `collecting_ns` lacks them */

	size_t gil_waiters;
	const struct thread *longest_waiters[CONDUCT_THREADS]; /* NULL after the last */
	const struct stack *gil_holder; /* at the line that held it most meanwhile; may be NULL */
	double holder_share;

	bool cache_full;      /* that stopped the compiler, for some of the selected range */
	double full_since_ns; /* from the run's start */
	struct slow_method
		methods[CONDUCT_METHODS]; /* the longest first; then without a function */
};

void conduct_measure(const struct profile *profile, struct conduct *out);

void conduct_scale(struct conduct *conduct, double factor);

/* Adds a share of one to a mean of several, which begins as all zeroes. */
void conduct_mix(struct conduct *mean, const struct conduct *one, double share);

/* If a full code cache stopped a compiler for some of a range, when it first did; else NAN. */
double conduct_cache_filled(const struct run *run, int64_t from_ns, int64_t to_ns);

static inline double conduct_unoptimized_ns(const struct conduct *conduct)
{
	return conduct->tier_ns[TIER_INTERPRETED] + conduct->tier_ns[TIER_BASELINE];
}

static inline double conduct_methods_ns(const struct conduct *conduct)
{
	return conduct_unoptimized_ns(conduct) + conduct->tier_ns[TIER_OPTIMIZED];
}
