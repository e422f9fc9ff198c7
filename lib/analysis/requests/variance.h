/*
 * What makes latency vary. A latency is a sum of parts, so its variance is the sum of each part's
 * covariance with it: the shares add up to 1, less the shim's, and one may be negative.
 */
#pragma once

#include "lib/analysis/requests/requests.h"

enum variance_kind {
	VARIANCE_CALL,      /* without nested calls, and without waiting for a CPU */
	VARIANCE_OWN_CODE,  /* outside all calls */
	VARIANCE_PREEMPTED, /* anywhere */
	VARIANCE_QUEUED,
};

struct variance_share {
	enum variance_kind kind;
	const struct site *site; /* for the first two: one of those that are summed here */
	double share;
	double mean_ns; /* in a request */
};

typedef VEC(struct variance_share) variance_list;

/* The largest share first. Empty if latency does not vary. */
variance_list variance_shares(const struct requests *requests);
