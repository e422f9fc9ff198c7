/* The calls whose number changed. Counts are exact, so they need no test against noise. */
#pragma once

#include "lib/analysis/diff/diff.h"

struct count_change {
	const struct entry *entry; /* for its names; points into a ledger */
	struct shift calls;
	struct shift total_ns;
};

typedef VEC(struct count_change) count_list;

/* Those of which every run of one side made more than any of the other. The largest first. */
void counts_compare(const ledger_list *before, const ledger_list *after, count_list *out);

/*
 * For runs that took the same time: the call which shows that they did different amounts of work
 * in it, as a benchmark with a time limit does. NULL if there is none.
 */
const struct count_change *counts_of_timed_work(const count_list *counts, const ledger_list *after,
						double min_effect);
