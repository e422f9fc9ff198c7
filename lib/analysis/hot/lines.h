/* A profile's time by source line. */
#pragma once

#include "lib/analysis/hot/paths.h"

/* A line of one function. Where a line is in several, as in a template, each has its own. */
struct line {
	struct spot spot;
	double self_ns;    /* on the CPU, at this very line */
	double total_ns;   /* with all that it calls and waits for */
	double off_cpu_ns; /* of that */
	double own_ns; /* of that, where it is the innermost of the user's own; without idling */
	double faults; /* at this very line */
	struct tally *tally;       /* likewise; NULL without hardware counters */
	const struct charge *last; /* so that recursion counts once */
};

/* It points into its profile. */
typedef VEC(struct line *) line_list;

struct waits;

/* By falling self time, and then total. Without a clock, times are in the main event's periods. */
void lines_init(line_list *lines, const struct profile *profile, const struct waits *waits);
void lines_release(line_list *lines);
