/*
 * Sorts slow requests by where each lost its time. A request is of one kind only, so the kinds'
 * counts add up. docs/guide/servers.md gives the method in words.
 */
#pragma once

#include "lib/analysis/requests/group.h"

/* Fewer samples than this say nothing of where time went. */
#define KIND_SAMPLES_MIN 3

enum delay {
	DELAY_RUNNING,
	DELAY_BLOCKED,
	DELAY_QUEUED,
	DELAY_PREEMPTED,
	DELAYS
};

struct kind {
	enum delay delay;
	const struct site *site; /* where most of it was; may be NULL, and is if queued */
	struct group group;
	double lost_ns; /* by all of them together, against as many typical requests */
};

typedef VEC(struct kind *) kind_list;

/* The kind that lost most comes first. `slow` are those that took `threshold_ns` or more. */
kind_list kinds_find(const struct profile *profile, const struct requests *requests,
		     const struct group *typical, const struct group *slow, double threshold_ns);

void kinds_free(kind_list *kinds);
