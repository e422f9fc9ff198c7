/*
 * The second verdict: whether the sides did as much work. It compares counts, which do not depend
 * on the machine's speed or load, and so needs only one run a side.
 */
#pragma once

#include "lib/analysis/diff/bases.h"
#include "lib/analysis/diff/rows.h"

struct work_change {
	struct shift amount;  /* NAN unless both sides measured it; the rest is then unset */
	double margin;        /* half the 95% interval of its growth */
	enum verdict verdict; /* VERDICT_SLOWER stands for more, and VERDICT_FASTER for less */
	enum gate gate;
	bool at_least; /* the base's amount is an upper bound */
};

struct work_comparison {
	struct work_change of[WORKS];
	bool measured; /* any of them */
	bool per_request;
	enum verdict verdict; /* more if any is; else unsure if any is; else less if any is */
};

/* Fills a ledger's `work`. */
void work_measure(struct ledger *ledger, const struct profile *profile);

/* After over before, if they are shown to differ; else 1. */
double work_ratio(const struct sides *sides, enum work work);

/* `judgement` is that of the same runs. Each measure's gate is for `options->limit`. */
void work_compare(const ledger_list *before, const ledger_list *after,
		  const struct diff_options *options, const struct judgement *judgement,
		  struct work_comparison *out);

static inline bool work_is_known(const struct work_change *change)
{
	return !isnan(shift_growth(change->amount));
}

const char *work_name(enum work work);               /* "bytes-read" */
const char *work_verdict_name(enum verdict verdict); /* "more" */
