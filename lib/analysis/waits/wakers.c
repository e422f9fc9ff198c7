#include "lib/analysis/waits/model.h"

static int by_object(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	if (a->lane->thread->pid != b->lane->thread->pid)
		return COMPARE(a->lane->thread->pid, b->lane->thread->pid);
	if (a->period->object != b->period->object)
		return COMPARE(a->period->object, b->period->object);
	return period_order(a->period, b->period);
}

/* How many of the arrivals from `first` on were released together. */
static size_t count_party(const struct placed *first, size_t available)
{
	double opened = first->period->end;
	size_t count = 1;

	for (; count < available; count++) {
		const struct placed *next = &first[count];

		if (next->period->object != first->period->object ||
		    next->period->start >= opened ||
		    next->lane->thread->pid != first->lane->thread->pid)
			break;
		opened = fmin(opened, next->period->end);
	}
	return count;
}

/* The last to arrive does not wait, and its call may have been too brief for a record of its own.
 */
static void release_party(struct placed *party, size_t count)
{
	struct placed *last = &party[count - 1];
	struct period *period = last->period;
	bool complete = !period->waker || period->wake <= period->start;

	for (size_t i = 0; i < count; i++)
		complete |= party[i].period->end < period->wake || party[i].lane == period->waker;

	struct period model = *period;

	if (complete) {
		model = (struct period){ .waker = last->lane,
					 .waker_site = period->site,
					 .wake = period->start };
		period->count = count > 1 || period->end < last->lane->end ? 0 : 1;
		count--;
	}
	for (size_t i = 0; i < count; i++) {
		party[i].period->waker = model.waker;
		party[i].period->waker_site = model.waker_site;
		party[i].period->holder_site = NULL;
		party[i].period->wake = model.wake;
		party[i].period->meeting = true;
	}
}

static void drop_empty_periods(struct lane *lane)
{
	size_t kept = 0;

	vec_each(period, &lane->periods)
		if (period->count > 0)
			lane->periods.at[kept++] = *period;
	lane->periods.n = kept;
}

static void find_barrier_parties(struct track *track)
{
	placed_list arrivals = { 0 };

	profile_each(lane, &track->lanes)
		vec_each(period, &lane->periods)
			if (period->kind == WAIT_BARRIER && !period->uncalled && !period->open &&
			    !period->operation)
				*vec_add(&arrivals) = (struct placed){ lane, period };
	vec_sort(&arrivals, by_object);
	for (size_t i = 0, count; i < arrivals.n; i += count) {
		count = count_party(&arrivals.at[i], arrivals.n - i);
		release_party(&arrivals.at[i], count);
	}
	vec_free(&arrivals);
	profile_each(lane, &track->lanes)
		drop_empty_periods(lane);
}

/* A barrier made by hand: one function either waits or, for the last to arrive, wakes all. */
static bool is_meeting(const struct period *period)
{
	const struct site *waker = period->waker_site;

	if (period->kind == WAIT_BARRIER)
		return period->uncalled || period->meeting;
	return period->kind == WAIT_CONDITION && waker && waker->function &&
	       waker->function == period->site->function && strstr(site_symbol(waker), "broadcast");
}

static void **turn_slot(struct index **turns, const struct lane *lane, const struct period *period)
{
	const int64_t key[] = { (int64_t)lane->index, (int64_t)period->site->index,
				period_polls(period) ? 0 : period->object };

	return index_slot(turns, key, sizeof(key));
}

static bool may_be_lock(const struct period *period)
{
	if ((period_is_parked(period) && !period->summed && !period->object) || period->is_spare)
		return false;
	return period->waker && !period->meeting && !period->exclusive && !period->operation &&
	       (period->kind == WAIT_CONDITION || period->kind == WAIT_FUTEX ||
		period->kind == WAIT_UNKNOWN ||
		(period_polls(period) && !strcmp(site_symbol(period->waker_site), "kill")));
}

/*
 * A lock may be built on a condition, a semaphore or a futex, as Python's and Rust's are, or on
 * signals that end a poll, as PostgreSQL's are. It shows
 * in that whoever ends a wait also waits, at other times, in the same place for the same object.
 */
static void find_locks(struct track *track)
{
	struct index *turns = NULL;

	for (int pass = 0; pass < 2; pass++)
		profile_each(lane, &track->lanes)
			for (size_t i = 0; i < lane->periods.n + lane->sums.n; i++) {
				struct period *period =
					i < lane->periods.n ? &lane->periods.at[i]
							    : &lane->sums.at[i - lane->periods.n];

				if (may_be_lock(period) && pass == 0)
					*turn_slot(&turns, lane, period) = period;
				else if (may_be_lock(period))
					period->exclusive =
						*turn_slot(&turns, period->waker, period);
			}
	index_free(&turns, NULL);
	profile_each(lane, &track->lanes)
		vec_each(period, &lane->periods)
			if (period->exclusive && period_polls(period)) {
				period->kind = WAIT_LOCK;
				period->object = 0;
			}
}

static void check_waker(const struct lane *lane, struct period *period)
{
	if (period_is_for_a_peer(period)) {
		period->wake = fmin(period->wake, period->end);
		period->late_ns = period->summed  ? period->late_ns
				  : period->waker ? fmax(0, period->wake - period->start)
						  : 0;
		return;
	}
	if (period->waker && (period->waker == lane || period->waker->track != lane->track))
		period->waker = NULL;
	period->meeting = period->waker && is_meeting(period);
	period->wake = fmin(period->wake, period->end);
}

/* Among threads that share work, one that waits for another could have had some of it. Not so here.
 */
static bool is_relayed(const struct lane *lane, const struct period *period)
{
	if (!period->waker || period->exclusive || period->operation)
		return false;
	return (wait_is_io(period->kind) && !period->uninterruptible) || period->is_spare ||
	       (period->waker->thread->pid != lane->thread->pid &&
		(period->kind == WAIT_JOIN || !wait_is_for_a_thread(period->kind)));
}

void wakers_find(struct track *track)
{
	find_barrier_parties(track);
	joins_find(track);
	handovers_find(track);
	goroutines_find_wakers(track);
	ranks_find_launchers(track);
	profile_each(lane, &track->lanes) {
		vec_each(period, &lane->periods)
			check_waker(lane, period);
		vec_each(sum, &lane->sums)
			check_waker(lane, sum);
	}
	find_locks(track);
	profile_each(lane, &track->lanes) {
		vec_each(period, &lane->periods)
			period->relayed = is_relayed(lane, period);
		vec_each(sum, &lane->sums)
			sum->relayed = is_relayed(lane, sum);
	}
}
