/* Makes a grid from a recording, several of them, a perf.data or another tool's trace. */
#pragma once

#include "lib/analysis/overview/segments.h"

struct grid_options {
	struct selection selection; /* of several runs, the first is taken unless one is chosen */
	size_t slices;              /* 0 is GRID_SLICES */
	enum grid_basis basis;
	void (*progress)(double share); /* may be NULL */
};

/* Sets *profile to the input's, or to NULL for another tool's trace, which has none. */
int grid_read(const char *const *paths, size_t count, const struct grid_options *options,
	      struct grid **out, struct profile **profile, struct error *err);
