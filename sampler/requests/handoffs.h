/*
 * Requests that have ids, and so may move between threads. The threads' logs are not read in step,
 * so their marks wait here until an epoch ends, and are then taken in order.
 */
#pragma once

#include "sampler/requests/detail.h"

/* How well it is known that a thread's time up to a mark was the request's. */
enum leg_claim {
	LEG_NONE,
	LEG_STATED,  /* it had the request, and suspended or ended it */
	LEG_LAPSED,  /* it had the request, and went on to another */
	LEG_IMPLIED, /* it had none, and ended this one */
};

struct handoff {
	int64_t pid, thread;
	uint64_t id, time;
	bool begins, ends;
	enum leg_claim claim;
	struct detail leg;
	int64_t overhead_ns; /* the shim's, in the leg */
	size_t order;
};

struct handoffs {
	VEC(struct handoff) waiting;
	struct open_request *open;
	VEC(struct detail *) ending; /* the legs that count, of the request that is being ended */
	size_t held_bytes, order;
	int64_t unmatched; /* ends with no beginning */
	int64_t forgotten; /* beginnings whose id was used again, or that were crowded out */
};

/* Takes over the leg's memory. */
void handoffs_add(struct handoffs *handoffs, const struct handoff *handoff);

/* Hands the requests that ended by a time to spans_end_request(). */
void handoffs_settle(struct handoffs *handoffs, struct run *run, uint64_t until);

/* How many requests have begun and not ended. */
int64_t handoffs_unfinished(const struct handoffs *handoffs);

void handoffs_release(struct handoffs *handoffs);
