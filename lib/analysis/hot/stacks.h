/* The call stacks of a profile's samples, as a tree from the outermost frames inwards. */
#pragma once

#include "lib/profile/load/load.h"

struct stack_node {
	const struct function *function;
	const struct stack_node *caller; /* NULL for an outermost frame */
	double self, total;              /* in the samples' weights, summed over runs */
};

/* All zeroes is an empty one. It points into its profile, and must not outlast that. */
struct stacks {
	VEC(struct stack_node *) nodes; /* each after its caller */
	VEC(struct inclusive) inclusive;
	struct index *index;
	size_t samples;
	double weight;
};

/* An observer that fills the tree. */
struct observer stacks_observer(struct stacks *stacks);

/* The share of the samples that have a function anywhere in their stack. */
double stacks_inclusive_share(const struct stacks *stacks, const struct function *function);

void stacks_release(struct stacks *stacks);
