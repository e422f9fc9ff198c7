/* The callers and the callees of any function, by the stacks that it is on. */
#pragma once

#include "lib/analysis/hot/paths.h"

/* The line that calls the function; or a function that it calls, with its own line that does. */
struct neighbour {
	struct spot spot;
	double total_ns, off_cpu_ns;
	const struct charge *last; /* so that recursion counts once */
};

typedef VEC(struct neighbour *) neighbour_list;

/* It points into its profile. */
struct neighbours {
	neighbour_list callers, callees;
	double self_ns, total_ns, off_cpu_ns;
	double no_caller_ns; /* of the total, where the stack ends in it */
};

/* Of all the functions that function_is_named takes for `wanted`. */
void neighbours_init(struct neighbours *neighbours, const struct profile *profile,
		     const char *wanted);
void neighbours_release(struct neighbours *neighbours);
