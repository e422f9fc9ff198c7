/*
 * Each thread's segments, running or waiting, as weighted samples of one call tree: what a viewer
 * of samples needs to show wall time. Scaler's own time is left out.
 */
#pragma once

#include "lib/analysis/hot/flames.h"
#include "lib/profile/charge.h"

/* The usual time from one instant to the next: that of the default sampling rate. */
#define INSTANT_NS 1000000LL

struct error;

struct instant {
	int64_t time_ns, weight_ns; /* it stands for the time that follows it */
	size_t charge;              /* which of the charges, and so of the tree's `of_charges` */
};

typedef VEC(struct instant) instant_list;

/* All zeroes is an empty one. It points into its profile. */
struct instants {
	VEC(instant_list) threads; /* by a thread's index; each in order of time */
	VEC(struct charge)
	charges;            /* one for each distinct kind of segment; their times mean nothing */
	struct flames tree; /* with a frame for each line */
};

/* Selects one run and fails as segments_lay does. Release it either way. */
int instants_init(struct instants *instants, struct profile *profile, struct error *err);
void instants_release(struct instants *instants);

/* For places_find, with the instants as its context. */
bool instants_has_thread(const struct thread *thread, const void *context);
