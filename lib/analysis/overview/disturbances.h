/* Short spells in which threads did something other than before and after. */
#pragma once

#include "lib/analysis/overview/grid.h"

#define DISTURBANCE_NO_STATE SIZE_MAX

struct disturbance {
	size_t first, end; /* slices, without `end` */
	size_t threads;    /* that were disturbed */
	double time_ns;    /* that they spent otherwise than usual */
	size_t node;       /* the row that strayed most */
	size_t state;      /* where its time went instead; DISTURBANCE_NO_STATE if to none */
};

typedef VEC(struct disturbance) disturbance_list;

/* Largest first. A thread's start and end, and a change that lasts, are no disturbance. */
void disturbances_find(const struct grid *grid, disturbance_list *out);
