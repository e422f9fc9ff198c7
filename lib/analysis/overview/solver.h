/* For aggregate: finds the best partition for one p, by dynamic programming. */
#pragma once

#include "lib/analysis/overview/aggregate.h"

struct solver;

/* Gain and loss are in bits, times slices. */
struct solution {
	double gain, loss;
	VEC(struct block) blocks; /* without their states */
};

struct solver *solver_new(const struct grid *grid, enum aggregation_form form);
void solver_free(struct solver *solver);

/* Where partitions are equally good, it takes the coarser. */
struct solution solver_solve(struct solver *solver, double p);

/* Values that differ by no more than this are equal but for rounding. */
double solver_tolerance(const struct solver *solver);

/* Roughly the steps that one solver_solve takes. */
double solver_work(const struct solver *solver);
