/* When in a run an amount arose: its parts in equal slices of time. */
#pragma once

#include "lib/profile/timeline.h"

/* With no slices, nothing is kept. */
struct slicing {
	double start_ns, slice_ns; /* from the start of each run */
	size_t slices;
};

/* Places what lies in one interval of a run. */
struct slicer {
	struct slicing slicing;
	double run_ns, start_ns, end_ns;
};

struct portion {
	uint32_t slice; /* the one after the last holds all that lies outside */
	float amount;
};

/* All zeroes is an empty one; vec_free releases it. It lists, in order, the slices that hold
 * something. */
typedef VEC(struct portion) series;

struct slicer slicer_at(struct slicing slicing, const struct run *run,
			const struct interval *interval);

void series_add(series *to, size_t slice, double amount);
void series_add_at(series *to, const struct slicer *slicer, int64_t time_ns, double amount);

/* Spreads evenly over the interval, or over the last `reach_ns` if that is longer. */
void series_add_row(series *to, const struct slicer *slicer, double reach_ns, double amount);

/* Likewise, but in proportion to `like`, if that has anything there. */
void series_add_like(series *to, const struct slicer *slicer, double reach_ns, double amount,
		     const series *like);

void series_merge(series *to, const series *from, double factor);

double series_at(const series *amounts, size_t slice);
double series_sum(const series *amounts);
