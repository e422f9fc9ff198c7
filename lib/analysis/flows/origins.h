/* Sums by source line: one line may have many sites and stacks, in each of many processes. */
#pragma once

#include "lib/analysis/hot/paths.h"

/* It begins each sum. */
struct origin {
	const char *name; /* of the call or the construct */
	const struct site *site;
	spot_list path; /* the first that was seen */
};

/* All zeroes is an empty one. */
struct origins {
	VEC(void *) all;
	struct index *by_stack, *by_line;
};

/* The sum for a name at a place, of `size` bytes, and zeroed if it is new. `stack` may be NULL. */
void *origins_find(struct origins *origins, size_t size, const char *name, const struct site *site,
		   const struct stack *stack);

/* The calling function, as linked, of one that has no line; otherwise NULL. */
const char *origin_within(const struct origin *origin);

void origins_release(struct origins *origins);
