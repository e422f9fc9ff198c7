/*
 * When each of a profile's charges arose, in the slices of an overview.
 *
 * The overview's segments say how long each thread ran, was blocked and was preempted in each
 * context in each slice. A charge that samples hold is where they are; the context's other charges
 * share the rest by the samples and waits nearby. So a sum over some slices agrees with the
 * overview, and one over all with the tables. Like the overview, it is of one run.
 */
#pragma once

#include "lib/analysis/hot/series.h"
#include "lib/profile/charge.h"

/* All zeroes is an empty one. */
struct spread {
	const struct profile *profile;
	struct slicing slicing;
	size_t run;         /* the number of the run that it is of */
	series *of_charges; /* in the order of the profile's; each is empty without slices */
};

/* It may select the profile anew, and leaves all of it selected. */
void spread_init(struct spread *spread, struct profile *profile, struct slicing slicing);
void spread_release(struct spread *spread);

static inline const series *spread_of(const struct spread *spread, const struct charge *charge)
{
	return &spread->of_charges[charge - spread->profile->charges.at];
}

/* Visits each interval of that run. */
#define each_spread_interval(interval, its_run, spread) \
	each_interval(interval, its_run, (spread)->profile) if ((its_run)->number == (spread)->run)
