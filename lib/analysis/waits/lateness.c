/*
 * What it costs that peers wait for each other. The critical path runs through the late one, so the
 * wait's own effect is what even shares would save: its part of all the peers' time.
 */
#include "lib/analysis/waits/model.h"

static void mark_awaited(const struct lane *lane, double from, double to, double share)
{
	for (size_t i = count_upto(&lane->ticks, .time, from);
	     i < lane->ticks.n && lane->ticks.at[i].time <= to; i++)
		lane->ticks.at[i].awaited = fmaxf(lane->ticks.at[i].awaited, (float)fmin(1, share));
}

static void weigh_single(const struct track *track, struct period *period)
{
	double wake = period->start + period->late_ns;

	period->wall_ns +=
		fmin(occupancy_slack(track, period->start, wake), period->late_ns / track->width);
	if (period->kind == WAIT_MESSAGE)
		mark_awaited(period->waker, period->start, wake, 1);
}

/* The share of the time in which a lane was kept waiting, while a sum lasted. */
static double late_share(const struct lane *lane, const struct period *sum)
{
	double late_ns = 0;

	for (size_t i = count_upto(&lane->periods, .end, sum->start);
	     i < lane->periods.n && lane->periods.at[i].start < sum->end; i++) {
		const struct period *single = &lane->periods.at[i];

		late_ns += overlap(single->start, single->start + single->late_ns, sum->start,
				   sum->end);
	}
	for (size_t i = count_upto(&lane->sums, .end, sum->start);
	     i < lane->sums.n && lane->sums.at[i].start < sum->end; i++) {
		const struct period *other = &lane->sums.at[i];

		late_ns += other->late_ns *
			   overlap(other->start, other->end, sum->start, sum->end) /
			   fmax(1, other->end - other->start);
	}
	return late_ns / (sum->end - sum->start);
}

/*
 * Two peers either work side by side, or one waits for the other. The time side by side is on the
 * critical path of each in proportion to how long it keeps the other waiting.
 */
static void weigh_sum(const struct lane *lane, struct period *sum)
{
	double length = sum->end - sum->start;
	double own = late_share(lane, sum), others = late_share(sum->waker, sum);
	double together = fmax(0, lane_running_share(lane, sum->start, sum->end) - others);
	double working_ns = length * lane_running_share(sum->waker, sum->start, sum->end);

	sum->hidden = own > 0 ? (float)(together / (own + others)) : 0;
	sum->wall_ns += lane->track->width > 1 ? sum->late_ns / lane->track->width : 0;
	if (sum->kind == WAIT_MESSAGE && working_ns > 0)
		mark_awaited(sum->waker, sum->start, sum->end, sum->late_ns / working_ns);
}

void lateness_weigh(const struct track *track)
{
	profile_each(lane, &track->lanes) {
		vec_each(period, &lane->periods)
			if (period->late_ns > 0 && period->kind != WAIT_CONDITION)
				weigh_single(track, period);
		vec_each(sum, &lane->sums)
			if (sum->late_ns > 0 && sum->end > sum->start)
				weigh_sum(lane, sum);
	}
}
