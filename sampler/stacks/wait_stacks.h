/* The stacks that were found for an epoch's waits, and which wait each belongs to. */
#pragma once

#include "sampler/threads/waits.h"

struct found_stack {
	int64_t thread;
	int64_t site;             /* of a call; 0 for a look at a blocked thread */
	int64_t start_ns, end_ns; /* of the call, or of the look */
	int64_t stack;
	int64_t lent; /* the same frames as an estimate, for short calls that have no stack; or 0 */
	bool is_drawn; /* by lot, which makes it a fair one to lend */
};

struct wait_stacks {
	VEC(struct found_stack) calls, looks;
	int64_t period_ns; /* a shorter call may have gone uncaptured */
};

/* Gives stacks to the waits and stretches that one fits, and forgets those that ended before
 * `keep_ns`. */
void wait_stacks_assign(struct wait_stacks *found, struct waits *waits, int64_t keep_ns);

void wait_stacks_free(struct wait_stacks *found);
