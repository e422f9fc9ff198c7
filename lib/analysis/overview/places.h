/* Where a profile's threads belong: on which host, in which rank and process. */
#pragma once

#include "lib/analysis/overview/grid.h"

struct place {
	enum node_kind kind;
	char *name;
	int64_t order;        /* among its siblings */
	size_t number;        /* among the places of its kind, from 0, in the order of `all` */
	struct place *parent; /* NULL for a host */
	const struct thread *thread; /* a thread's own */
};

/* All zeroes is an empty one. It points into its profile. */
struct places {
	VEC(struct place *) all;        /* each before its descendants, which follow it at once */
	VEC(struct place *) of_thread;  /* by the thread's index; NULL if it was not wanted */
	size_t counts[NODE_BUNDLE + 1]; /* by kind */
};

/* Places the threads for which `wanted` is true. Only the threads of a job have a rank. */
void places_find(struct places *places, const struct profile *profile,
		 bool (*wanted)(const struct thread *thread, const void *context),
		 const void *context);

/* The place of a kind above another, or NULL. */
const struct place *place_above(const struct place *place, enum node_kind kind);

void places_release(struct places *places);
