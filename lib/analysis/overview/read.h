/* Makes a timeline from a recording, several of them, a perf.data or another tool's trace. */
#pragma once

#include "lib/analysis/overview/spans.h"

struct timeline_options {
	struct selection selection; /* of several runs, the first is taken unless one is chosen */
	size_t slices;              /* 0 is TIMELINE_SLICES */
	enum timeline_basis basis;
	void (*progress)(double share); /* may be NULL */
};

/* Sets *profile to the input's, or to NULL for another tool's trace, which has none. */
int timeline_read(const char *const *paths, size_t count, const struct timeline_options *options,
		  struct timeline **out, struct profile **profile, struct error *err);
