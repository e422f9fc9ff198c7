/* Some of the kept requests, as a selection that makes a profile of them. */
#pragma once

#include "lib/analysis/requests/requests.h"

struct window {
	struct leg leg;
	size_t member; /* its place in the group */
};

struct group {
	VEC(struct kept_request) members; /* by run and index */
	VEC(struct window) windows;       /* by thread and time */
	double weight;                    /* how many requests they stand for */
	double mean_ns, mean_queued_ns;
	struct span_choice choice; /* points to the group, which must not move */
};

/* Those with latencies in a range, both ends included. */
void group_gather(struct group *group, const struct requests *requests, double low_ns,
		  double high_ns);

/* For a group that began as all zeroes, once it has been given its members. */
void group_complete(struct group *group, const struct requests *requests);

/* Where a thread worked on a member at an instant; NULL if it did not. */
const struct window *group_window_at(const struct group *group, const struct thread *thread,
				     int64_t time_ns);

/* Scales the weights of those that were drawn, so that the group stands for `count` requests. */
void group_calibrate(struct group *group, double count);

void group_release(struct group *group);
