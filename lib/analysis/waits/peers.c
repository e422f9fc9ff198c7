/*
 * Makes periods of the calls in which a rank waits for another, and of the stretches in which one
 * of OpenMP's threads is idle. A call lasts until its last message has come, and needs the others
 * too. It is late up to its `wake`; the rest is the transfer's own.
 */
#include <sys/param.h>

#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

typedef VEC(const struct operation *) operation_refs;

/* One thread's brief calls at a site, for a peer. Those that were kept stand for the summed. */
struct sample_of_calls {
	double ns, late_ns;
	struct votes wakers;
};

struct joining {
	const struct history *history;
	struct lane *lane;
	struct index *samples;
	double free_since; /* the end of its last call */
};

static struct sample_of_calls *sample_for(struct joining *j, const struct operation *operation)
{
	const int64_t key[] = { (int64_t)operation->site->index, operation->sum.peer };
	void **slot = index_slot(&j->samples, key, sizeof(key));

	return *slot = *slot ?: NEW(struct sample_of_calls);
}

static void free_sample(void *sample)
{
	votes_free(&((struct sample_of_calls *)sample)->wakers);
	free(sample);
}

static struct lane *waker_of(const struct joining *j, const struct operation *operation)
{
	struct lane *waker = history_lane(j->history, operation->lane);

	return waker && waker->track && (waker != j->lane || operation_is_meeting(operation))
		       ? waker
		       : NULL;
}

/* A worker between regions is like one of a pool, and no party to a meeting. */
static enum wait_kind kind_of(const struct record_operation *sum)
{
	if (sum->kind != OPERATION_IDLE)
		return WAIT_MESSAGE;
	return sum->peer == IDLE_FORK ? WAIT_CONDITION : WAIT_BARRIER;
}

static struct period period_of(const struct operation *operation)
{
	return (struct period){ .count = 1,
				.kind = kind_of(&operation->sum),
				.site = operation->site,
				.stack = operation->stack,
				.operation = operation };
}

static const struct site *polling_call(const struct tick *tick)
{
	const struct site *call = tick->site && role_at(tick->site, tick->stack) == ROLE_SPIN
					  ? role_spinning_call(tick->site, tick->stack)
					  : NULL;

	return name_matches(site_symbol(call), GLOBS("*MPI_Test*", "*MPI_I*probe")) ? call : NULL;
}

/*
 * Only the poll that succeeds is recorded. The loop began where the samples since then are most
 * clearly of polling and not of work. Returns the first of those, or NULL.
 */
static const struct tick *find_polling(const struct joining *j, double until)
{
	const struct lane *lane = j->lane;
	const struct tick *first = NULL;
	int balance = 0, best = 0;

	for (size_t i = count_upto(&lane->ticks, .time, until);
	     i-- > 0 && lane->ticks.at[i].time > j->free_since;) {
		const struct tick *tick = &lane->ticks.at[i];

		if (tick->function && tick->function->component == j->history->profile->shim)
			continue;
		balance += polling_call(tick) ? 1 : -1;
		if (balance > best) {
			best = balance;
			first = tick;
		}
	}
	return first;
}

static void add_polling(struct joining *j, struct period *call)
{
	const struct tick *tick =
		call->kind == WAIT_MESSAGE && call->waker && call->wake > j->free_since
			? find_polling(j, fmin(call->start, call->wake))
			: NULL;

	if (!tick)
		return;

	struct period polling = *call;

	polling.start =
		fmax(j->free_since,
		     tick->time - or_zero(tick->ns * j->history->profile->ns_per_weight) / 2);
	polling.site = polling_call(tick);
	if (polling.site == call->site) {
		call->start = polling.start;
		return;
	}
	if (call->wake > call->start)
		return;
	polling.end = call->start;
	polling.ns = polling.end - polling.start;
	polling.late_ns = polling.wake - polling.start;
	polling.stack = NULL;
	polling.meeting = false;
	polling.needs = 0;
	*vec_add(&j->lane->periods) = polling;
}

static void add_needs(struct joining *j, struct period *period,
		      const struct operation *const *operations, size_t count)
{
	period->first_need = (uint32_t)j->lane->needs.n;
	for (size_t i = 0; i < count; i++) {
		struct lane *waker = waker_of(j, operations[i]);

		if (waker && operations[i] != period->operation) {
			*vec_add(&j->lane->needs) =
				(struct need){ waker,
					       track_time(j->lane->part, operations[i]->wake_ns) };
			period->needs++;
		}
	}
}

/* One call may complete several. */
static void add_call(struct joining *j, const struct operation *const *operations, size_t count)
{
	const struct track *part = j->lane->part;
	const struct operation *last = *operations;
	int64_t end_ns = last->sum.end_ns;

	for (size_t i = 1; i < count; i++) {
		const struct operation *next = operations[i];

		end_ns = MAX(end_ns, next->sum.end_ns);
		if (waker_of(j, next) ? !waker_of(j, last) || next->wake_ns > last->wake_ns
				      : !last->lane && next->lane)
			last = next;
	}

	struct period period = period_of(last);

	period.start = track_time(part, last->sum.start_ns);
	period.end = track_time(part, end_ns);
	period.waker = waker_of(j, last);
	period.wake = period.waker ? track_time(part, last->wake_ns) : period.start;
	period.meeting = period.waker && count == 1 && operation_is_meeting(last);
	period.outside = last->lane == last->thread || last->sum.kind == OPERATION_SEND;
	add_needs(j, &period, operations, count);
	add_polling(j, &period);
	period.ns = period.end - period.start;
	period.late_ns = fmax(0, period.wake - period.start);
	*vec_add(&j->lane->periods) = period;
	j->free_since = period.end;
	if (last->lane && period.ns < OPERATION_BRIEF_NS) {
		struct sample_of_calls *sample = sample_for(j, last);

		sample->ns += period.ns;
		sample->late_ns += period.late_ns;
		if (period.late_ns > 0)
			votes_add(&sample->wakers, period.waker, NULL, period.late_ns);
	}
}

static void add_sum(struct joining *j, const struct operation *operation,
		    const struct record_operation *sum)
{
	const struct sample_of_calls *sample = sample_for(j, operation);
	struct period period = period_of(operation);

	period.waker = (struct lane *)sample->wakers.best.first;
	period.outside = !period.waker && (sample->ns > 0 || operation->sum.kind == OPERATION_SEND);
	period.late_ns = period.waker ? (double)sum->total_ns * sample->late_ns / sample->ns : 0;
	spells_add_sum(j->lane, period, sum);
}

/* OpenMP's brief stretches came soon after the last that was told of. */
static void add_untold(struct joining *j, const operation_refs *own)
{
	int64_t since_ns = 0;

	profile_each(operation, own) {
		struct record_operation untold = operation->sum;

		if (untold.kind != OPERATION_IDLE)
			continue;
		untold.count = untold.bytes;
		untold.total_ns = untold.queued_ns;
		if (!operation_is_sum(operation)) {
			untold.end_ns = untold.start_ns;
			untold.start_ns =
				MIN(since_ns ?: INT64_MAX, untold.start_ns - untold.total_ns);
			untold.end_ns = MIN(untold.end_ns,
					    untold.start_ns + untold.total_ns + OPERATION_BRIEF_NS);
			since_ns = operation->sum.end_ns;
		}
		if (untold.total_ns)
			add_sum(j, operation, &untold);
	}
}

/* Among sums, a brief call whose other end was summed is known no better than they are. */
static size_t count_call(const operation_refs *own, size_t first, bool has_sums, bool *is_known)
{
	const struct record_operation *sum = &own->at[first]->sum;
	size_t count = 0;

	*is_known = !operation_is_sum(own->at[first]);
	if (!*is_known)
		return 1;
	*is_known = !has_sums || sum->end_ns - sum->start_ns >= OPERATION_BRIEF_NS;
	for (; first + count < own->n && own->at[first + count]->sum.start_ns == sum->start_ns &&
	       !operation_is_sum(own->at[first + count]);
	     count++)
		*is_known |= own->at[first + count]->lane != NULL;
	return count;
}

static void add_lane(const struct history *history, struct lane *lane, const operation_refs *own)
{
	struct joining j = { history, lane, .free_since = lane->start };
	operation_refs summed = { 0 };
	bool has_sums = false, is_known;

	profile_each(operation, own)
		has_sums |= operation_is_sum(operation) || operation->sum.kind == OPERATION_IDLE;
	for (size_t first = 0, count; first < own->n; first += count) {
		count = count_call(own, first, has_sums, &is_known);
		if (is_known) {
			add_call(&j, &own->at[first], count);
			continue;
		}
		for (size_t i = first; i < first + count; i++)
			*vec_add(&summed) = own->at[i];
		j.free_since =
			fmax(j.free_since, track_time(lane->part, own->at[first]->sum.end_ns));
	}
	profile_each(operation, &summed)
		add_sum(&j, operation, &operation->sum);
	add_untold(&j, own);
	lane->has_peers = own->n;
	vec_free(&summed);
	index_free(&j.samples, free_sample);
}

void peers_join(const struct history *history, const struct track *part)
{
	CLEANUP(freep) operation_refs *by_lane = mem_zeroed(part->lanes.n + 1, sizeof(*by_lane));
	const struct run *run = part->run;

	vec_each(operation, &run->timeline->operations) {
		const struct lane *lane = history_lane(history, operation->thread);

		if (lane && lane->part == part && kind_is_of_messages(operation->sum.kind) &&
		    operation->sum.kind != OPERATION_RELEASE &&
		    operation->sum.end_ns > run->from_ns && operation->sum.start_ns < run->to_ns)
			*vec_add(&by_lane[lane->index]) = operation;
	}
	profile_each(lane, &part->lanes) {
		add_lane(history, lane, &by_lane[lane->index]);
		vec_free(&by_lane[lane->index]);
	}
}
