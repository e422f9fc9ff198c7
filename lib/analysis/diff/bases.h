/* Compares two sides' runs by what is fair to both: wall time only if they did the same work. */
#pragma once

#include "lib/analysis/diff/counts.h"

struct judgement {
	struct comparison by[BASES];
	bool compared[BASES];
	struct comparison *chosen; /* gives the verdict, and holds the gate's answer for them all */
	struct shift requests;     /* in a run; NAN unless every run has some */
	enum iteration_kind kind;
	count_list counts;
	/* Set if runs without requests took the same time over different amounts of this call. */
	const struct count_change *timed_work;
};

/* Each side needs a ledger at least, which must outlast `out`. */
void bases_compare(const ledger_list *before, const ledger_list *after,
		   const struct diff_options *options, struct judgement *out);

void judgement_release(struct judgement *judgement);

/* "latency" */
const char *basis_name(enum basis basis);
