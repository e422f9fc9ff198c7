/* For builder_finish: finds the ranks, processes or threads that behave alike. */
#pragma once

#include "lib/analysis/overview/builder.h"

/*
 * Fills the grid's groups, and puts like siblings under a branch of their own. That lets the
 * aggregation set one odd row apart without having to split all the others.
 */
void peers_group(struct builder *builder);

/* Sums a branch's figures from those of its children. */
void branch_sum(struct branch *branch);
