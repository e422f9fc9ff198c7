/*
 * A recording's requests: the latencies of all, and the figures of those kept in detail. Load a
 * profile with requests_observer(); what is gathered points into that profile.
 */
#pragma once

#include "lib/analysis/requests/distribution.h"
#include "lib/profile/load/load.h"

/* The time of a request in one context, without that of nested calls and of the shim. */
struct request_part {
	const struct site *site;
	float running_ns, blocked_ns, preempted_ns;
};

/* A thread worked on a request. */
struct leg {
	size_t thread; /* its index, which is the same in every load of a recording */
	int64_t start_ns, end_ns;
};

struct kept_request {
	const struct thread *thread;
	struct record_span record;
	double weight;
	double queued_ns; /* while no thread worked on it */
	size_t first_part, parts, first_leg, legs;
};

#define REQUEST_OCTAVES 64
#define REQUEST_SLOWEST (-1)

/* All zeroes is an empty one. */
struct requests {
	struct distribution latencies;
	double count, total_ns, max_ns;
	bool mixed_threads; /* some latencies are known only for all threads together */

	VEC(struct kept_request) kept; /* of a long recording's, a weighted part */
	VEC(struct request_part) parts;
	VEC(struct leg) legs;
	size_t seen[REQUEST_OCTAVES]; /* of those, by their latency's power of two */

	/* Set these to have one request kept whole. If it is found, `shown.thread` is set. */
	bool wants_shown;
	int64_t shown_index; /* or REQUEST_SLOWEST */
	struct span shown;
};

struct observer requests_observer(struct requests *requests);

void requests_release(struct requests *requests);
