/*
 * Makes a track's operations a part of its history. A device's lane works through its stints, and
 * before each waits for the thread that issued it. A call that waits for a device is one period.
 */
#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

/* In a stint, at most: a wait that covers only a part of it should still find one. */
#define TICKS_MAX 8

struct joining {
	struct history *history;
	struct track *track;
	struct index *lanes; /* by a device's thread */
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
		**slot = (struct lane){ thread,
					track,
					track,
					.index = track->actors.n,
					.start = track->start,
					.end = track->start };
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

static void add_wait(struct joining *j, struct lane *lane, const struct operation *wait)
{
	const void *key[] = { wait->lane, NULL };
	struct period period = { .start = track_time(j->track, wait->sum.start_ns),
				 .end = track_time(j->track, wait->sum.end_ns),
				 .count = 1,
				 .ns = (double)wait->sum.total_ns,
				 .kind = WAIT_DEVICE,
				 .site = wait->site,
				 .stack = wait->stack,
				 .operation = wait,
				 .waker = index_find(j->lanes, key, sizeof(key)) };

	period.outside = !period.waker;
	if (operation_is_sum(wait)) {
		spells_add_sum(lane, period, &wait->sum);
		return;
	}
	period.wake = track_time(j->track, wait->wake_ns);
	*vec_add(&lane->periods) = period;
}

void devices_join(struct history *history, struct track *track)
{
	struct joining j = { history, .track = track };

	profile_each(lane, &track->lanes)
		*vec_add(&track->actors) = lane;
	if (!track->main)
		return;
	add_device_lanes(&j);
	vec_each(operation, &track->run->timeline->operations) {
		struct lane *lane = host_lane(&j, operation->thread);

		if (lane && operation_is_wait(operation) &&
		    operation->sum.end_ns > track->run->from_ns &&
		    operation->sum.start_ns < track->run->to_ns)
			add_wait(&j, lane, operation);
	}
	index_free(&j.lanes, NULL);
}
