#include "lib/analysis/waits/model.h"

/* How long after a thread's last sign of life it may still be what ended a wait. */
#define SAMPLE_REACH_NS (3.0 * NS_PER_MS)
#define TRANSFER_REACH_NS (300.0 * NS_PER_US)
#define SEARCHED 64

/* A period, and the lane that it is in. */
struct placed {
	struct lane *lane;
	struct period *period;
};

typedef VEC(struct placed) placed_list;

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
			if (period->kind == WAIT_BARRIER && !period->stretch && !period->open)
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

/* The first threads of processes, by their end. */
struct leader {
	double end;
	struct lane *lane; /* NULL once it has been waited for */
};

typedef VEC(struct leader) leader_list;

static int earlier_leader(const void *a, const void *b)
{
	return COMPARE(((const struct leader *)a)->end, ((const struct leader *)b)->end);
}

static void find_child(const leader_list *leaders, const struct lane *lane, struct period *period)
{
	bool named = name_matches(site_symbol(period->site), GLOBS("waitpid", "wait4")) &&
		     (int32_t)period->object > 0;
	size_t after = count_upto(leaders, .end, period->end);

	for (size_t i = after; i-- > 0 && after - i <= SEARCHED;) {
		const struct lane *child = leaders->at[i].lane;

		if (child && child->thread->process->parent_pid == lane->thread->pid &&
		    (!named || child->thread->pid == (int32_t)period->object)) {
			period->waker = TAKE(leaders->at[i].lane);
			return;
		}
	}
}

static void find_joined(struct track *track)
{
	leader_list leaders = { 0 };

	profile_each(lane, &track->lanes)
		if (lane->thread->pid == lane->thread->tid && lane->thread->process)
			*vec_add(&leaders) = (struct leader){ lane->end, lane };
	vec_sort(&leaders, earlier_leader);
	profile_each(lane, &track->lanes)
		vec_each(period, &lane->periods) {
			if (period->kind != WAIT_JOIN)
				continue;
			if (!period->waker && !strstr(site_symbol(period->site), "join"))
				find_child(&leaders, lane, period);
			period->waker_site = period->holder_site = NULL;
			if (period->waker)
				period->wake = fmin(period->waker->end, period->end);
		}
	vec_free(&leaders);
}

static bool sends(const struct site *site)
{
	return name_matches(site_symbol(site), GLOBS("*write*", "send*", "msgsnd", "mq_*send"));
}

static bool receives(const struct site *site)
{
	return name_matches(site_symbol(site), GLOBS("*read*", "*recv*", "msgrcv", "mq_*receive"));
}

/* Another thread moved data the other way just as the wait ended. */
static void guess_by_transfer(const struct lane *lane, struct period *period)
{
	const struct track *track = lane->track;
	size_t after = count_upto(&track->transfers, .start, period->end);
	bool (*opposite)(const struct site *) = sends(period->site) ? receives : sends;

	for (size_t i = after; i-- > 0 && after - i <= SEARCHED;) {
		const struct transfer *transfer = &track->transfers.at[i];

		if (transfer->start < period->start)
			return;
		if (transfer->lane != lane && period->end - transfer->end < TRANSFER_REACH_NS &&
		    opposite(transfer->site)) {
			period->waker = transfer->lane;
			period->waker_site = transfer->site;
			period->wake = transfer->start;
			period->guessed = true;
			return;
		}
	}
}

/* The thread of its process that was last seen at work. */
static void guess_by_samples(const struct lane *lane, struct period *period)
{
	const struct track *track = lane->track;
	size_t after = count_upto(&track->ticks, ->time, period->end);

	for (size_t i = after; i-- > 0 && after - i <= SEARCHED;) {
		const struct tick *tick = track->ticks.at[i];

		if (tick->time < period->end - SAMPLE_REACH_NS)
			return;
		if (tick->lane != lane && tick->lane->thread->pid == lane->thread->pid) {
			period->waker = tick->lane;
			period->wake = period->end;
			period->guessed = true;
			return;
		}
	}
}

static void guess_waker(const struct lane *lane, struct period *period)
{
	if (period->outside || period->open || period->end >= lane->end)
		return;
	if (period->kind == WAIT_PIPE || period->kind == WAIT_SOCKET || period->kind == WAIT_IO)
		guess_by_transfer(lane, period);
	else if (period->stretch && wait_is_for_a_thread(period->kind))
		guess_by_samples(lane, period);
}

/* A barrier made by hand: one function either waits or, for the last to arrive, wakes all. */
static bool is_meeting(const struct period *period)
{
	const struct site *waker = period->waker_site;

	if (period->kind == WAIT_BARRIER)
		return period->stretch || period->meeting;
	return period->kind == WAIT_CONDITION && waker && waker->function &&
	       waker->function == period->site->function && strstr(site_symbol(waker), "broadcast");
}

static void **turn_slot(struct index **turns, const struct lane *lane, const struct period *period)
{
	const int64_t key[] = { (int64_t)lane->index, (int64_t)period->site->index,
				period->object };

	return index_slot(turns, key, sizeof(key));
}

static bool may_be_lock(const struct period *period)
{
	return period->waker && !period->meeting &&
	       (period->kind == WAIT_CONDITION || period->kind == WAIT_FUTEX ||
		period->kind == WAIT_UNKNOWN);
}

/*
 * A lock may be built on a condition, a semaphore or a futex, as Python's and Rust's are. It shows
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
}

static int earlier_transfer(const void *a, const void *b)
{
	return COMPARE(((const struct transfer *)a)->start, ((const struct transfer *)b)->start);
}

static void check_waker(const struct lane *lane, struct period *period)
{
	if (period->waker && (period->waker == lane || period->waker->track != lane->track))
		period->waker = NULL;
	period->meeting = period->waker && is_meeting(period);
	period->wake = fmin(period->wake, period->end);
}

void wakers_find(struct track *track)
{
	vec_sort(&track->transfers, earlier_transfer);
	find_barrier_parties(track);
	find_joined(track);
	profile_each(lane, &track->lanes) {
		vec_each(period, &lane->periods) {
			if (!period->waker)
				guess_waker(lane, period);
			check_waker(lane, period);
		}
		vec_each(sum, &lane->sums)
			check_waker(lane, sum);
	}
	find_locks(track);
	vec_free(&track->transfers);
}
