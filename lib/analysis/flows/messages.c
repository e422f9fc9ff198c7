#include "lib/analysis/flows/messages.h"

#include <sys/param.h>

#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

struct sample_of_calls {
	double ns, late_ns;
};

struct call_sum {
	struct awaited total; /* first: freed through it */
	struct sample_of_calls brief;
};

/* One rank's calls at one line, for one peer or for all. */
struct share {
	struct call_sum *call;
	struct traffic *pair; /* NULL for a collective */
	int64_t rank;
	bool sends, matched;
	double late_ns, polled_ns, unknown_ns;
	struct sample_of_calls brief;
};

struct summing {
	struct messages *out;
	struct index *pairs, *by_peer;
	VEC(struct share *) shares;
	delay_list delays;
	int64_t *ranks;
	double count, summed;
};

static struct traffic *pair_of(struct summing *s, int64_t from, int64_t to)
{
	const int64_t key[] = { from, to };
	struct traffic **slot = (struct traffic **)index_slot(&s->pairs, key, sizeof(key));

	if (!*slot) {
		*slot = *vec_add(&s->out->pairs) = NEW(struct traffic);
		**slot = (struct traffic){ from, to, .late.ns = NAN, .late_receiver.ns = NAN };
	}
	return *slot;
}

static struct share *share_of(struct summing *s, const struct operation *operation)
{
	const struct record_operation *sum = &operation->sum;
	bool collective = sum->kind == OPERATION_COLLECTIVE, sends = message_awaits_receiver(sum);
	struct call_sum *call = origins_find(&s->out->origins, sizeof(*call), operation->name,
					     operation->site, operation->stack);
	const int64_t key[] = { (intptr_t)call, sum->self, collective ? -1 : sum->peer, sends };
	struct share **slot = (struct share **)index_slot(&s->by_peer, key, sizeof(key));

	if (!*slot) {
		*slot = *vec_add(&s->shares) = NEW(struct share);
		**slot = (struct share){ call, .rank = sum->self, .sends = sends };
		if (!collective)
			(*slot)->pair = sends ? pair_of(s, sum->self, sum->peer)
					      : pair_of(s, sum->peer, sum->self);
		call->total.collective = collective;
		call->total.late.ns = NAN;
	}
	return *slot;
}

static bool can_wait(const struct record_operation *sum)
{
	return sum->kind != OPERATION_SEND || message_awaits_receiver(sum);
}

static void add_operation(struct summing *s, const struct operation *operation, double weight)
{
	const struct record_operation *sum = &operation->sum;

	s->count += (double)sum->count;
	s->summed += operation_is_sum(operation) ? (double)sum->count : 0;
	if (sum->kind == OPERATION_SEND) {
		struct traffic *pair = pair_of(s, sum->self, sum->peer);

		pair->count += weight * (double)sum->count;
		pair->bytes += weight * (double)sum->bytes;
	}
	if (!can_wait(sum))
		return;

	struct share *share = share_of(s, operation);

	if (sum->total_ns || !share->sends)
		share->call->total.count += weight * (double)sum->count;
	share->call->total.total_ns += weight * (double)sum->total_ns;
	share->matched |= operation->lane != NULL;
	if (sum->kind == OPERATION_RECEIVE) {
		share->pair->received += weight * (double)sum->count;
		share->pair->received_bytes += weight * (double)sum->bytes;
	}
	if (!operation->lane && (operation_is_sum(operation) || sum->total_ns < OPERATION_BRIEF_NS))
		share->unknown_ns += weight * (double)sum->total_ns;
}

/* One call may complete several, and then waits for the last. Returns how many it took. */
static size_t add_call(struct summing *s, const struct operation *first, size_t left, double weight)
{
	const struct operation *last = NULL;
	double known_ns = 0;
	size_t count = 0;

	for (; count < left && first[count].thread == first->thread &&
	       first[count].sum.start_ns == first->sum.start_ns;
	     count++) {
		const struct operation *next = &first[count];

		if (!kind_is_of_mpi(next->sum.kind))
			continue;
		add_operation(s, next, weight);
		if (next->lane && (!last || next->wake_ns > last->wake_ns))
			last = next;
		if (next->lane || (can_wait(&next->sum) && !operation_is_sum(next) &&
				   next->sum.total_ns >= OPERATION_BRIEF_NS))
			known_ns += (double)next->sum.total_ns;
	}
	if (!last)
		return count;

	const struct record_operation *sum = &last->sum;
	struct share *share = share_of(s, last);
	int64_t length_ns = MAX(sum->end_ns - sum->start_ns, 1);
	double late_ns = last->lane == last->thread
				 ? 0
				 : known_ns * (double)MAX(last->wake_ns - sum->start_ns, 0) /
					   (double)length_ns;

	share->late_ns += weight * late_ns;
	if (length_ns < OPERATION_BRIEF_NS) {
		share->brief.ns += known_ns;
		share->brief.late_ns += late_ns;
		share->call->brief.ns += known_ns;
		share->call->brief.late_ns += late_ns;
	}
	if (late_ns > 0)
		*vec_add(&s->delays) = (struct delay){ last->thread, last->lane, sum->start_ns,
						       last->wake_ns, &share->call->total };
	return count;
}

static void add_run(struct summing *s, const struct run *run, double runs)
{
	const struct operation *at = run->timeline->operations.at;
	size_t count = run->timeline->operations.n;

	for (size_t i = 0; i < count;) {
		bool counts = kind_is_of_mpi(at[i].sum.kind);
		double weight = counts ? operation_share(run, &at[i]) / runs : 0;

		if (counts)
			s->ranks[at[i].thread->index] = at[i].sum.self;
		i += weight > 0 ? add_call(s, &at[i], count - i, weight) : 1;
	}
}

/* The history knows where a loop that polled began, before the call that ended it. */
static void add_polling(struct summing *s, const struct lane *lane, double runs)
{
	vec_each(period, &lane->periods) {
		const struct operation *call = period->late_ns > 0 ? period->operation : NULL;

		if (!call || period->kind != WAIT_MESSAGE ||
		    !operation_share(lane->part->run, call))
			continue;

		double polled_ns = track_time(lane->part, call->sum.start_ns) - period->start;
		double late_ns = fmin(polled_ns, period->late_ns);
		int64_t start_ns = call->sum.start_ns - (int64_t)polled_ns;

		if (polled_ns <= 0)
			continue;

		struct share *share = share_of(s, call);

		share->call->total.total_ns += polled_ns / runs;
		share->polled_ns += late_ns / runs;
		*vec_add(&s->delays) =
			(struct delay){ call->thread, call->lane, start_ns,
					start_ns + (int64_t)late_ns, &share->call->total };
	}
}

static void add_lateness(struct lateness *into, double measured_ns, double estimated_ns)
{
	into->ns = or_zero(into->ns) + measured_ns + estimated_ns;
	into->estimated_ns += estimated_ns;
}

/* `waiters` has each rank's lateness in each call so far. */
static void add_waiter(struct index **waiters, const struct share *share, double ns)
{
	const int64_t key[] = { (intptr_t)share->call, share->rank };
	double **own_ns = (double **)index_slot(waiters, key, sizeof(key));
	struct awaited *call = &share->call->total;

	call->ranks += !*own_ns;
	*own_ns = *own_ns ?: NEW(double);
	**own_ns += ns;
	call->most_late_ns = fmax(call->most_late_ns, **own_ns);
}

static void finish_shares(struct summing *s)
{
	struct index *waiters = NULL;

	profile_each(share, &s->shares) {
		struct call_sum *call = share->call;
		struct sample_of_calls brief = share->brief.ns > 0 ? share->brief : call->brief;
		double estimated_ns =
			brief.ns > 0 ? share->unknown_ns * brief.late_ns / brief.ns : 0;

		estimated_ns += share->polled_ns;
		if (!share->matched && !(brief.ns > 0))
			continue;
		add_lateness(&call->total.late, share->late_ns, estimated_ns);
		if (share->sends)
			call->total.for_receivers_ns += share->late_ns + estimated_ns;
		if (share->pair)
			add_lateness(share->sends ? &share->pair->late_receiver
						  : &share->pair->late,
				     share->late_ns, estimated_ns);
		if (share->late_ns + estimated_ns > 0)
			add_waiter(&waiters, share, share->late_ns + estimated_ns);
	}
	index_free(&waiters, free);
}

static double lateness_of(const struct traffic *pair)
{
	return or_zero(pair->late.ns) + or_zero(pair->late_receiver.ns);
}

static int later_pair(const void *left, const void *right)
{
	const struct traffic *a = *(struct traffic *const *)left;
	const struct traffic *b = *(struct traffic *const *)right;

	return COMPARE(lateness_of(b), lateness_of(a)) ?: COMPARE(b->bytes, a->bytes)
		       ?: COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

static int later_call(const void *left, const void *right)
{
	const struct awaited *a = *(struct awaited *const *)left;
	const struct awaited *b = *(struct awaited *const *)right;

	return COMPARE(or_zero(b->late.ns), or_zero(a->late.ns))
		       ?: COMPARE(b->total_ns, a->total_ns);
}

void messages_analyse(struct messages *messages, const struct history *history)
{
	const struct profile *profile = history->profile;
	CLEANUP(freep) int64_t *ranks = mem_zeroed(profile->threads.n + 1, sizeof(*ranks));
	struct summing s = { messages, .ranks = ranks };

	profile_each(run, &profile->selected)
		add_run(&s, run, history->runs);
	each_lane(lane, history) add_polling(&s, lane, history->runs);
	finish_shares(&s);
	blame_delays(&s.delays, history, ranks);
	profile_each(pair, &messages->pairs) {
		if (pair->received > pair->count) {
			pair->count = pair->received;
			pair->bytes = pair->received_bytes;
		}
	}
	profile_each(call, &messages->origins.all)
		*vec_add(&messages->calls) = call;
	vec_sort(&messages->pairs, later_pair);
	vec_sort(&messages->calls, later_call);
	messages->folded = s.count > 0 ? s.summed / s.count : 0;
	index_free(&s.pairs, NULL);
	index_free(&s.by_peer, free);
	vec_free(&s.shares);
	vec_free(&s.delays);
}

void messages_release(struct messages *messages)
{
	profile_each(call, &messages->calls)
		vec_free(&call->culprit.path);
	profile_each(pair, &messages->pairs)
		free(pair);
	vec_free(&messages->pairs);
	vec_free(&messages->calls);
	origins_release(&messages->origins);
}
