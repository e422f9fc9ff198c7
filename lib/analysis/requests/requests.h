/* A profile's requests: the latencies of all, and the figures of those kept in detail. */
#pragma once

#include "lib/analysis/requests/distribution.h"
#include "lib/profile/timeline.h"

/* The time of a request in one context, without that of nested calls and of the shim. */
struct request_part {
	const struct site *site;
	float running_ns, blocked_ns, preempted_ns, calls;
};

/* A thread worked on a request. */
struct leg {
	size_t thread; /* its index */
	int64_t start_ns, end_ns;
};

struct kept_request {
	const struct thread *thread;
	struct record_span
		record; /* its duration_ns is without the shim's part, as latencies are */
	double weight;
	double queued_ns; /* while no thread worked on it */
	size_t first_part, parts, first_leg, legs;
};

#define REQUEST_SLOWEST (-1)

/* All zeroes is an empty one. */
struct requests {
	struct distribution latencies;
	double count, total_ns, max_ns;
	bool mixed_threads; /* some latencies are known only for all threads together */

	VEC(struct kept_request) kept;
	VEC(struct request_part) parts;
	VEC(struct leg) legs;
};

void requests_init(struct requests *requests, const struct profile *profile);

/* Of the first selected run that has requests or other iterations; NULL if none has. */
const struct timeline *requests_timeline(const struct profile *profile);

bool requests_are_inferred(const struct profile *profile);

/* The kept request with this index, or REQUEST_SLOWEST; NULL if there is none. */
const struct span *requests_find(const struct profile *profile, int64_t index);

void requests_release(struct requests *requests);
