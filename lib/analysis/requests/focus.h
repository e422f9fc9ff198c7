/* The calls that --focus recorded. Figures are weighted sums. */
#pragma once

#include "lib/analysis/requests/distribution.h"
#include "lib/profile/timeline.h"

/* Nested calls of one edge in a row, at one depth. */
struct series_item {
	const struct edge *edge;
	size_t depth; /* 0: made by the focused call itself */
	size_t repeats;
	size_t untimed; /* 1 if their place in the order, their depth and their number are left out
			 */
};

/* Calls that made the same nested calls in the same order. */
struct series {
	VEC(struct series_item) items;
	bool thinned; /* there were too many to list */
	double count, total_ns;
};

struct focus_caller {
	const struct site *site;
	double count, total_ns;
};

struct focus_nested {
	const struct edge *edge;
	double count, total_ns, blocked_ns;
};

/* The focused calls of one edge. Durations leave out the shim's overhead. */
struct focus_edge {
	const struct edge *edge;
	struct distribution durations;
	double total_ns, blocked_ns, preempted_ns;

	struct distribution instructions_each, cycles_each; /* of the calls that read counters */
	double instructions, cycles;

	VEC(struct series *) series; /* commonest first */
	VEC(struct focus_caller *) callers;
	VEC(struct focus_nested *) nested; /* most expensive first, like the callers */
	struct index *series_index, *caller_index, *nested_index;
};

struct focus_call {
	const struct thread *thread;
	const struct site *site;
	const struct series *series; /* NULL if it is unknown */
	struct record_span record;
	double duration_ns, nested_calls, off_cpu_ns;
};

/* All zeroes is an empty one. */
struct focus {
	VEC(struct focus_edge *) edges; /* most expensive first */
	struct index *edge_index;
	bool sampled; /* not every call was kept */

	size_t calls_wanted;
	VEC(struct focus_call) calls; /* the first so many, by their starts */
};

/* Lists the first `calls_wanted` calls singly. */
void focus_init(struct focus *focus, const struct profile *profile, size_t calls_wanted);
void focus_release(struct focus *focus);
