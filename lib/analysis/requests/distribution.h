/* Durations, with how many had each. It is exact until there are very many, and then bounded. */
#pragma once

#include <stdbool.h>

#include "lib/base/vec.h"

struct weighted {
	double value, weight;
};

/* All zeroes is an empty one. */
struct distribution {
	VEC(struct weighted) values;
	double count;
	bool rounded; /* some values are off by up to 1% */
	bool sorted;
};

void distribution_add(struct distribution *distribution, double value, double weight);

/* The least value that this share of all do not exceed; NAN if there is none. */
double distribution_quantile(struct distribution *distribution, double share);

/* How many lie from `low` to below `high`. */
double distribution_between(const struct distribution *distribution, double low, double high);

void distribution_release(struct distribution *distribution);
