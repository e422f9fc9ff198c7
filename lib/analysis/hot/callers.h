/* A profile's calls, by the function that made them. */
#pragma once

#include "lib/profile/profile.h"

struct caller {
	const struct edge *edge;
	const struct function *function; /* NULL where it is unknown */
	double count, total_ns;
	bool counted; /* the count is exact, not shared out by probes */
};

/* Of the calls to a component, or of all if it is NULL. An array for the caller to free. */
struct caller *callers_of(const struct profile *profile, const struct component *callee,
			  size_t *count);
