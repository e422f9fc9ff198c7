/*
 * Merges a grid's cells into blocks, trading the detail that is lost against the simplicity
 * that is gained. For a block of n cells v with sum S, and summed over states,
 *
 *     gain = S log2 S - sum(v log2 v)        loss = S log2 n - gain
 *
 * and the best partition for a p from 0 to 1 has the greatest sum of p gain - (1 - p) loss.
 */
#pragma once

#include "lib/analysis/overview/grid.h"

enum aggregation_form {
	AGGREGATE_TIME,       /* cuts in time only, of all rows summed */
	AGGREGATE_SPACE_TIME, /* a block is a node's rows over a run of slices */
};

struct block {
	uint32_t node;
	uint16_t first, end; /* slices, without `end` */
	uint32_t state;      /* the one with the most time; 0 in an empty block */
	float dominance;     /* that state's share of the block's time; 0 in an empty block */
};

struct partition {
	double p;                 /* it is the best from this p to that of the next partition */
	double gain, loss;        /* from 0 to 1: as shares of those of one block for everything */
	VEC(struct block) blocks; /* they cover every cell once */
};

/* All zeroes is an empty one. */
struct aggregation {
	VEC(struct partition) partitions; /* finest first; the last is a single block */
	size_t best;                      /* the one nearest to gain 1 and loss 0 */
	/* False if there were too many to list; those listed are spread along the curve. */
	bool complete;
};

/* Finds the distinct partitions. */
void aggregate(const struct grid *grid, enum aggregation_form form, struct aggregation *out);

void aggregation_release(struct aggregation *aggregation);
