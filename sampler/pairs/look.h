/*
 * What scaler-report --diff says of the pairs of runs that have been recorded so far. That program
 * is asked, so the two cannot disagree, and the recorder stays small: a run inherits its size as
 * peak memory.
 */
#pragma once

#include <stdbool.h>

struct error;

struct look {
	bool compared; /* if not, a side mostly fails, and the rest is unset */
	char verdict[sizeof("unsure")];
	double change, low, high; /* shares; the last two may be NAN */
	bool settled;             /* more pairs would tell the user nothing */
	bool one_cpu;             /* neither side has work for a second CPU */
};

/* Call it between runs, with both recordings flushed. */
int look_at(const char *base, const char *new, struct look *out, struct error *err);
