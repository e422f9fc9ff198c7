/*
 * What a recording's slow requests have in common. docs/guide/servers.md gives the method in words.
 */
#pragma once

#include "lib/analysis/finding.h"
#include "lib/analysis/requests/kinds.h"

/* By the samples, a function runs this much longer in a slow request. */
struct grown_function {
	char *name, *component;
	double grown_ns;
};

/* All zeroes is an empty one. It must not move. */
struct tail {
	double threshold_ns; /* a slow request takes this long at least */
	double slow_count;
	struct group slow, typical;
	kind_list kinds;
	/* One for each of the first kinds. wall_ns is what the kind adds to the mean slow request.
	 */
	finding_list findings;
	VEC(struct grown_function) functions; /* the most grown first */
};

/* The latency from which a request is slow, unless the user says. */
double tail_threshold(struct requests *requests);

/* `requests` are the profile's. */
void tail_analyse(struct tail *tail, struct requests *requests, double threshold_ns,
		  struct profile *profile);

void tail_release(struct tail *tail);
