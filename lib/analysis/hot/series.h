/* When in a run an amount arose: its parts in equal slices of time. */
#pragma once

#include "lib/profile/profile.h"

/* With no slices, nothing is kept. */
struct slicing {
	double start_ns, slice_ns; /* from the start of each run */
	size_t slices;
};

/* Follows an observer's `run` and `epoch`, so as to place what comes after them. */
struct slicer {
	struct slicing slicing;
	double run_ns, epoch_start_ns, epoch_end_ns;
};

struct portion {
	uint32_t slice; /* the one after the last holds all that lies outside */
	float amount;
};

/* All zeroes is an empty one; vec_free releases it. Only slices that hold something are listed. */
typedef VEC(struct portion) series;

void slicer_run(struct slicer *slicer, const struct run *run);
void slicer_epoch(struct slicer *slicer, int64_t start_ns, int64_t end_ns);

void series_add_at(series *to, const struct slicer *slicer, int64_t time_ns, double amount);

/* Spreads evenly over the epoch, or over the last `reach_ns` if that is longer. */
void series_add_row(series *to, const struct slicer *slicer, double reach_ns, double amount);

void series_merge(series *to, const series *from, double factor);

double series_sum(const series *amounts);
