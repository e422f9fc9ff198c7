/* Makes a grid from a profile's timeline, or from another tool's trace. */
#pragma once

#include "lib/analysis/overview/segments.h"

struct grid_options {
	struct selection selection; /* that the input is cut to */
	size_t slices;              /* 0 is GRID_SLICES */
	enum grid_basis basis;
	void (*progress)(double share); /* may be NULL */
};

/* Leaves one run selected, as segments_lay does. */
int grid_of_profile(struct profile *profile, const struct grid_options *options, struct grid **out,
		    struct error *err);

/* Another tool's trace holds states, and no profile can be made of it. */
int grid_of_trace(const char *path, const struct grid_options *options, struct grid **out,
		  struct error *err);
