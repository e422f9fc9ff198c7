/* A recording's components beside what a sampling profiler sees of them. */
#pragma once

#include "lib/profile/profile.h"

/* sampled = exact - off CPU - kernel + indirect + unexplained, with the rest from `component`. */
struct versus_row {
	const struct component *component;
	const struct tally *tally; /* of the samples compared with */
	double sampled_ns, error_ns, unexplained_ns;
};

/* Points into both profiles. */
struct versus {
	VEC(struct versus_row) rows; /* by falling self time */
	const struct profile *sampler;
	double sampled_ns;
	double kernel_ns; /* of samples there, which perf gives a row of its own; NAN if it takes
			     none */
	bool rescaled;    /* the other profile has no clock, so it gave only shares */
	struct tally *merged; /* its samples, by the index of our components */
};

/*
 * Compares with the profile's own samples, or, if `other` is not NULL, with the user-mode samples
 * of a separate perf.data. A file that only `other` has becomes a component of `profile`.
 */
void versus_init(struct versus *versus, struct profile *profile, const struct profile *other);
void versus_release(struct versus *versus);

/* A row's place, from 1, when rows are ranked by their samples, the kernel's among them. */
size_t versus_sampled_rank(const struct versus *versus, const struct versus_row *row);

/* A later row that samples put clearly above this one, though it took clearly less time; or NULL.
 */
const struct versus_row *versus_overtaker(const struct versus *versus,
					  const struct versus_row *row);

/* How many runs like one of these bring a row's sampling error within a share of its time. */
double versus_runs_needed(const struct versus *versus, const struct versus_row *row, double share);
