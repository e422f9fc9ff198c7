/* The kept requests with latencies in a range, as a selection that makes a profile of them. */
#pragma once

#include "lib/analysis/requests/requests.h"

struct window {
	struct leg leg;
	double weight;
};

struct group {
	VEC(struct kept_request) members; /* by run and index */
	VEC(struct window) windows;       /* by thread and time */
	double weight;                    /* how many requests they stand for */
	double mean_ns, mean_queued_ns;
	struct span_choice choice; /* points to the group, which must not move */
};

/* Both ends are in the range. */
void group_gather(struct group *group, const struct requests *requests, double low_ns,
		  double high_ns);

void group_release(struct group *group);
