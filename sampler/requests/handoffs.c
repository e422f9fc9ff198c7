#include "sampler/requests/handoffs.h"

#include <sys/param.h>

#include "lib/base/table.h"
#include "lib/base/util.h"
#include "sampler/run.h"

/* Past the first the oldest is forgotten. Past the others a request has a latency but no detail. */
#define MAX_OPEN 65536
#define MAX_HELD_BYTES (64 << 20)
#define MAX_LEGS 1024

struct open_request {
	struct request_key {
		int64_t pid;
		uint64_t id;
	} key;
	uint64_t start;
	bool damaged;
	VEC(struct detail) legs;
	VEC(enum leg_claim) claims;
	int64_t overhead_ns; /* in the legs that are known to be wholly its own */
	UT_hash_handle hh;
};

static void drop_leg(struct handoffs *handoffs, struct detail *leg, size_t bytes)
{
	handoffs->held_bytes -= bytes;
	detail_release(leg);
}

void handoffs_add(struct handoffs *handoffs, const struct handoff *handoff)
{
	struct handoff *added = vec_add(&handoffs->waiting);

	*added = *handoff;
	added->order = handoffs->order++;
	if (handoffs->held_bytes > MAX_HELD_BYTES) {
		detail_release(&added->leg);
		added->leg.damaged = true;
	}
	handoffs->held_bytes += detail_bytes(&added->leg);
}

static void forget(struct handoffs *handoffs, struct open_request *request)
{
	HASH_DEL(handoffs->open, request);
	vec_each(leg, &request->legs)
		detail_release(leg);
	vec_free(&request->legs);
	vec_free(&request->claims);
	free(request);
}

/* Its legs are about to be folded or freed. */
static void stop_holding(struct handoffs *handoffs, const struct open_request *request)
{
	vec_each(leg, &request->legs)
		handoffs->held_bytes -= detail_bytes(leg);
}

static void begin(struct handoffs *handoffs, struct open_request *same,
		  const struct handoff *handoff)
{
	struct open_request *stale =
		same || HASH_COUNT(handoffs->open) < MAX_OPEN ? same : handoffs->open;
	struct open_request *request = NEW(struct open_request);

	if (stale) {
		handoffs->forgotten++;
		stop_holding(handoffs, stale);
		forget(handoffs, stale);
	}
	request->key = (struct request_key){ handoff->pid, handoff->id };
	request->start = handoff->time;
	HASH_ADD(hh, handoffs->open, key, sizeof(request->key), request);
}

/* A thread that let a request lapse went on with it only if no other thread ended it. */
static void end(struct handoffs *handoffs, struct run *run, struct open_request *request,
		const struct handoff *handoff)
{
	uint64_t latest = request->start;

	stop_holding(handoffs, request);
	handoffs->ending.n = 0;
	for (size_t i = 0; i < request->legs.n; i++) {
		struct detail *leg = &request->legs.at[i];

		if (request->claims.at[i] == LEG_LAPSED && leg->thread != handoff->thread)
			continue;
		detail_clip(leg, request->claims.at[i] == LEG_IMPLIED ? latest : request->start);
		leg->end = MAX(leg->end, leg->start);
		latest = MAX(latest, leg->end);
		request->damaged |= leg->damaged;
		*vec_add(&handoffs->ending) = leg;
	}
	spans_end_request(run,
			  (struct record_span){ .thread = handoff->thread,
						.flags = SPAN_HAS_ID,
						.id = (int64_t)handoff->id,
						.overhead_ns = request->overhead_ns },
			  request->start, handoff->time, handoffs->ending.at,
			  request->damaged ? 0 : handoffs->ending.n);
	forget(handoffs, request);
}

static void take(struct handoffs *handoffs, struct run *run, struct handoff *handoff)
{
	struct request_key key;
	struct open_request *request;

	memset(&key, 0, sizeof(key)); /* it is hashed as bytes */
	key.pid = handoff->pid;
	key.id = handoff->id;
	HASH_FIND(hh, handoffs->open, &key, sizeof(key), request);
	if (request && handoff->claim == LEG_STATED)
		request->overhead_ns += handoff->overhead_ns;
	if (request && handoff->claim && request->legs.n < MAX_LEGS) {
		*vec_add(&request->legs) = handoff->leg;
		*vec_add(&request->claims) = handoff->claim;
	} else {
		drop_leg(handoffs, &handoff->leg, detail_bytes(&handoff->leg));
		if (request && handoff->claim)
			request->damaged = true;
	}
	if (handoff->begins)
		begin(handoffs, request, handoff);
	else if (handoff->ends && request)
		end(handoffs, run, request, handoff);
	else
		handoffs->unmatched += handoff->ends;
}

static int earlier(const void *first, const void *second)
{
	const struct handoff *a = first, *b = second;

	return COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

void handoffs_settle(struct handoffs *handoffs, struct run *run, uint64_t until)
{
	size_t kept = 0;

	vec_sort(&handoffs->waiting, earlier);
	vec_each(handoff, &handoffs->waiting) {
		if (handoff->time <= until)
			take(handoffs, run, handoff);
		else
			handoffs->waiting.at[kept++] = *handoff;
	}
	handoffs->waiting.n = kept;
}

int64_t handoffs_unfinished(const struct handoffs *handoffs)
{
	return handoffs->forgotten + HASH_COUNT(handoffs->open);
}

void handoffs_release(struct handoffs *handoffs)
{
	struct open_request *request, *next;

	HASH_ITER(hh, handoffs->open, request, next)
		forget(handoffs, request);
	vec_each(handoff, &handoffs->waiting)
		detail_release(&handoff->leg);
	vec_free(&handoffs->waiting);
	vec_free(&handoffs->ending);
}
