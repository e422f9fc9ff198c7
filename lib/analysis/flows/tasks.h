/*
 * OpenMP's regions, tasks and barriers by source construct. Work is the time that threads ran the
 * program's code in regions, and the span is the longest chain of it that had to run in order.
 * Figures are averaged over the selected runs, and summed over processes.
 */
#pragma once

#include "lib/analysis/flows/origins.h"

#define CONSTRUCT_REGION "parallel"
#define CONSTRUCT_TASK "task"
#define CONSTRUCT_BARRIER "barrier"

/* What does not apply to its kind, or was not measured, is NAN. */
struct construct {
	struct origin origin;
	size_t number; /* its place in the list, from 1 */
	double count;
	double work_ns, max_ns, critical_ns;
	double elapsed_ns, threads; /* of a region */
	double waiting_ns;          /* idle in it; for a region, at its end */
	double created;             /* tasks, by it */
	bool estimated;             /* its work and its waiting */
};

enum arc_kind {
	ARC_CREATES,
	ARC_PRECEDES,
};

struct arc {
	enum arc_kind kind;
	const struct construct *from, *to;
	double count;
};

/* It points into its profile. All zeroes is an empty one. */
struct tasks {
	VEC(struct construct *) constructs; /* by their part of the span, and then by work */
	VEC(struct arc *) arcs;
	double work_ns, span_ns;
	double elapsed_ns; /* of the outermost regions */
	double processes;  /* that had any */
	double threads;    /* in those regions, on average */
	double spawn_ns;   /* the runtime's CPU time to create one task */
	bool from_calls;   /* some are libgomp's */
	struct origins origins;
};

void tasks_analyse(struct tasks *tasks, const struct profile *profile);
void tasks_release(struct tasks *tasks);

bool symbol_creates_tasks(const char *symbol);

/* Whether its tasks do less, beside creating others, than it takes to create them. */
bool tasks_too_small(const struct tasks *tasks, const struct construct *construct);

/* For gomp.c, which adds what the calls to libgomp and the samples tell. */
struct construct *tasks_construct(struct tasks *tasks, const char *kind, const struct site *site,
				  const struct stack *stack);
void gomp_add(struct tasks *tasks, const struct profile *profile);

static inline void figure_add(double *figure, double more)
{
	*figure = or_zero(*figure) + more;
}

static inline bool construct_is(const struct construct *construct, const char *kind)
{
	return !strcmp(construct->origin.name, kind);
}
