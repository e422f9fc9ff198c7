/*
 * Makes a track's operations a part of its history. A device's lane works through its stints, and
 * before each waits for the thread that issued it. A call that waits for a device is one period,
 * however the driver waits within it.
 */
#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

/* In a stint, at most: a wait that covers only a part of it should still find one. */
#define TICKS_MAX 8

/* Time in which a thread waited for devices: throughout, or if it is a sum, now and then. */
struct spell {
	double start, end;
	const struct site *site;
};

struct waiter {
	VEC(struct spell) singles, sums; /* each in order, and apart */
};

struct joining {
	struct history *history;
	struct track *track;
	struct index *lanes;    /* by a device's thread */
	struct waiter *waiters; /* by a lane's index */
	struct index *servants; /* the roots of the threads that end a driver's own waits */
};

static double clamped_time(const struct track *track, int64_t ns)
{
	return fmax(track->start, fmin(track->end, track_time(track, ns)));
}

static struct lane *host_lane(const struct joining *j, const struct thread *thread)
{
	struct lane *lane = history_lane(j->history, thread);

	return lane && lane->track == j->track ? lane : NULL;
}

static struct lane *device_lane(struct joining *j, const struct thread *thread)
{
	struct lane **slot = (struct lane **)index_pair_slot(&j->lanes, thread, NULL);
	struct track *track = j->track;

	if (!*slot) {
		*slot = NEW(struct lane);
		**slot = (struct lane){ thread, track, .index = track->actors.n,
					.start = track->start, .end = track->start };
		*vec_add(&track->actors) = *slot;
	}
	return *slot;
}

static void add_idling(struct lane *lane, const struct stint *stint, struct lane *waker,
		       double wake, double end)
{
	*vec_add(&lane->periods) = (struct period){ .start = lane->end,
						    .end = end,
						    .count = 1,
						    .ns = end - lane->end,
						    .kind = WAIT_DEVICE,
						    .site = stint->operation->site,
						    .waker = waker,
						    .wake = wake };
	lane->end = end;
}

/* `before` is the last of its process's to have ended by its start, or NULL. */
static void add_stint(struct joining *j, const struct stint *stint, const struct stint *before)
{
	const struct operation *operation = stint->operation;
	struct lane *lane = device_lane(j, operation->lane);
	struct lane *issuer = host_lane(j, operation->thread);
	double start = fmax(lane->end, clamped_time(j->track, stint->start_ns));
	double end = fmax(start, clamped_time(j->track, stint->end_ns));
	double issue = fmin(start, clamped_time(j->track, stint->issue_ns));
	double ready = before ? fmin(start, clamped_time(j->track, before->end_ns)) : 0;
	int ticks = (int)fmin(TICKS_MAX, ceil((end - start) / NS_PER_MS));

	if (before && ready > fmax(issue, lane->end)) {
		add_idling(lane, stint, issuer, issue, fmax(issue, lane->end));
		add_idling(lane, stint, device_lane(j, before->operation->lane), ready, start);
	} else {
		add_idling(lane, stint, issuer, issue, start);
	}
	for (int left = ticks - 1; left >= 0; left--)
		*vec_add(&lane->ticks) = (struct tick){ .time = end - left * (end - start) / ticks,
							.ns = (end - start) / ticks,
							.lane = lane,
							.function = operation->function,
							.stack = operation->stack };
	lane->end = end;
}

static int by_process(const struct stint *a, const struct stint *b)
{
	return COMPARE(a->operation->lane->pid, b->operation->lane->pid);
}

static int earlier_end(const void *left, const void *right)
{
	const struct stint *a = left, *b = right;

	return by_process(a, b) ?: COMPARE(a->end_ns, b->end_ns);
}

static const struct stint *find_before(const stint_list *by_end, const struct stint *stint)
{
	const struct stint key = { stint->operation, .end_ns = stint->start_ns };
	size_t low = 0, high = by_end->n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (earlier_end(&by_end->at[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && !by_process(&by_end->at[low - 1], stint) ? &by_end->at[low - 1] : NULL;
}

static void add_device_lanes(struct joining *j)
{
	stint_list stints = { 0 };

	operations_lay(j->track->run, &stints);
	vec_sort(&stints, earlier_end);
	vec_each(stint, &stints)
		add_stint(j, stint, find_before(&stints, stint));
	vec_free(&stints);
}

/* A thread's sums each have one interval. */
static void add_summed_wait(const struct joining *j, struct lane *lane,
			    const struct operation *wait, struct period period)
{
	const struct run *run = j->track->run;
	const struct record_operation *sum = &wait->sum;

	period.summed = true;
	for (size_t i = count_upto(&run->timeline->intervals, .end_ns, sum->start_ns);
	     i < run->timeline->intervals.n &&
	     run->timeline->intervals.at[i].start_ns < sum->end_ns;
	     i++) {
		const struct interval *interval = &run->timeline->intervals.at[i];
		double share = overlap((double)sum->start_ns, (double)sum->end_ns,
				       fmax((double)interval->start_ns, (double)run->from_ns),
				       fmin((double)interval->end_ns, (double)run->to_ns)) /
			       (double)(sum->end_ns - sum->start_ns);

		period.start = track_time(j->track, interval->start_ns);
		period.end = track_time(j->track, interval->end_ns);
		period.count = share * (double)sum->count;
		period.ns = share * (double)sum->total_ns;
		if (share > 0)
			*vec_add(&lane->sums) = period;
	}
}

static void add_wait(struct joining *j, struct lane *lane, const struct operation *wait)
{
	const void *key[] = { wait->lane, NULL };
	struct waiter *waiter = &j->waiters[lane->index];
	struct period period = { .start = track_time(j->track, wait->sum.start_ns),
				 .end = track_time(j->track, wait->sum.end_ns),
				 .count = 1,
				 .ns = (double)wait->sum.total_ns,
				 .kind = WAIT_DEVICE,
				 .site = wait->site,
				 .stack = wait->stack,
				 .waker = index_find(j->lanes, key, sizeof(key)) };
	__typeof__(waiter->sums) *spells =
		operation_is_sum(wait) ? &waiter->sums : &waiter->singles;
	struct spell *last = spells->n ? &spells->at[spells->n - 1] : NULL;

	period.outside = !period.waker;
	if (last && period.start < last->end)
		last->end = fmax(last->end, period.end);
	else
		*vec_add(spells) = (struct spell){ period.start, period.end, wait->site };
	if (operation_is_sum(wait)) {
		add_summed_wait(j, lane, wait, period);
		return;
	}
	period.wake = track_time(j->track, wait->wake_ns);
	*vec_add(&lane->periods) = period;
}

#define SPELL_OVER(spells, from, to)                                                        \
	({                                                                                  \
		size_t begun_ = count_upto(spells, .start, to);                             \
		begun_ && (spells)->at[begun_ - 1].end > (from) ? &(spells)->at[begun_ - 1] \
								: NULL;                     \
	})

static const struct spell *single_around(const struct waiter *waiter, const struct period *period)
{
	double middle = (period->start + period->end) / 2;

	return period->summed ? NULL : SPELL_OVER(&waiter->singles, middle, middle);
}

/* The sites at which the driver itself waits, and the threads that it waits for. */
static void learn_inner(struct joining *j, const struct waiter *waiter, const period_list *periods)
{
	vec_each(period, periods) {
		const struct spell *around = single_around(waiter, period);
		const struct site *root = period->waker ? period->waker->root : NULL;

		if (!around || period->kind == WAIT_DEVICE)
			continue;
		j->history->inner[period->site->index].outer = around->site;
		if (root && !root->callee->executable && period->kind != WAIT_LOCK)
			*index_pair_slot(&j->servants, root->callee, NULL) = j;
	}
}

/* Where either is a sum, only the site tells. */
static bool is_inner(const struct joining *j, const struct waiter *waiter,
		     const struct period *period)
{
	const struct spell *around = SPELL_OVER(&waiter->singles, period->start, period->end);

	if (period->kind == WAIT_DEVICE)
		return false;
	if (period->kind == WAIT_PREEMPTED)
		return around && around->site == period->site && period->site->edge;
	return single_around(waiter, period) ||
	       (j->history->inner[period->site->index].outer &&
		((period->summed && around) ||
		 SPELL_OVER(&waiter->sums, period->start, period->end)));
}

static void drop_inner(const struct joining *j, const struct waiter *waiter, period_list *periods)
{
	size_t kept = 0;

	vec_each(period, periods)
		if (!is_inner(j, waiter, period))
			periods->at[kept++] = *period;
		else if (period->kind != WAIT_PREEMPTED)
			j->history->inner[period->site->index].ns += period->ns;
	periods->n = kept;
}

/* Samples of spinning in a summed wait are no work. Those in a single one become a part of it. */
static void drop_spinning(const struct joining *j, const struct waiter *waiter, struct lane *lane)
{
	size_t kept = 0;

	vec_each(tick, &lane->ticks) {
		const struct spell *sum = SPELL_OVER(&waiter->sums, tick->time, tick->time);
		bool is_within =
			sum && tick->site && tick->site->edge &&
			(tick->site == sum->site || j->history->inner[tick->site->index].outer);

		if (!is_within || SPELL_OVER(&waiter->singles, tick->time, tick->time))
			lane->ticks.at[kept++] = *tick;
	}
	lane->ticks.n = kept;
}

static void settle_waiters(struct joining *j)
{
	profile_each(lane, &j->track->lanes) {
		learn_inner(j, &j->waiters[lane->index], &lane->periods);
		learn_inner(j, &j->waiters[lane->index], &lane->off_cpu);
	}
	profile_each(lane, &j->track->lanes) {
		struct waiter *waiter = &j->waiters[lane->index];
		const void *key[] = { lane->root ? lane->root->callee : NULL, NULL };

		if (!waiter->singles.n && !waiter->sums.n) {
			lane->serves_device = index_find(j->servants, key, sizeof(key));
			continue;
		}
		drop_inner(j, waiter, &lane->periods);
		drop_inner(j, waiter, &lane->off_cpu);
		drop_inner(j, waiter, &lane->sums);
		drop_spinning(j, waiter, lane);
		vec_sort(&lane->sums, period_order);
		vec_free(&waiter->singles);
		vec_free(&waiter->sums);
	}
}

void devices_join(struct history *history, struct track *track)
{
	profile_each(lane, &track->lanes)
		*vec_add(&track->actors) = lane;
	if (!track->main || !track->run->timeline->operations.n)
		return;

	CLEANUP(freep) struct waiter *waiters = mem_zeroed(track->lanes.n, sizeof(*waiters));
	struct joining j = { history, track, .waiters = waiters };

	add_device_lanes(&j);
	vec_each(operation, &track->run->timeline->operations) {
		struct lane *lane = host_lane(&j, operation->thread);

		if (lane && operation_is_wait(operation) &&
		    operation->sum.end_ns > track->run->from_ns &&
		    operation->sum.start_ns < track->run->to_ns)
			add_wait(&j, lane, operation);
	}
	settle_waiters(&j);
	index_free(&j.lanes, NULL);
	index_free(&j.servants, NULL);
}
