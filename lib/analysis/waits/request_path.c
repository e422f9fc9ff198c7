/*
 * A server's clients choose how long it runs, so there the critical path is each request's. A wait
 * lengthens every request that its thread has open, and one between requests delays nothing.
 */
#include "lib/analysis/waits/model.h"

/* At one site, in the requests or in all. */
struct off_cpu {
	double blocked_ns, preempted_ns;
};

static void add_window(const struct history *history, const struct thread *thread, int64_t start_ns,
		       int64_t end_ns, double weight)
{
	struct lane *lane = history_lane(history, thread);

	if (!lane || !lane->track)
		return;
	*vec_add(&lane->backlog) =
		(struct backlog){ track_time(lane->part, start_ns), .open = weight };
	*vec_add(&lane->backlog) =
		(struct backlog){ track_time(lane->part, end_ns), .open = -weight };
}

/* One with an id moves between threads, and says when. */
static void add_kept(const struct history *history, const struct span *span)
{
	const struct record_span *record = &span->record;

	if (!(record->flags & SPAN_HAS_ID)) {
		add_window(history, span->thread, record->start_ns,
			   add_saturating(record->start_ns, record->duration_ns),
			   (double)record->weight);
		return;
	}
	vec_each(step, &span->steps)
		if (step->kind == STEP_LEG)
			add_window(history, step->thread, step->start_ns, step->end_ns,
				   (double)record->weight);
}

/* Where there were too many to know each one's time, those that were kept stand for the rest. */
static void add_windows(const struct history *history, const struct timeline *timeline)
{
	bool each_is_known = true;

	vec_each(iteration, &timeline->iterations)
		each_is_known &= iteration->record.count == 1;
	vec_each(span, &timeline->spans)
		each_is_known &= !(span->record.flags & SPAN_HAS_ID);
	if (each_is_known)
		vec_each(iteration, &timeline->iterations)
			add_window(history, iteration->thread, iteration->record.start_ns,
				   iteration->record.end_ns, 1);
	else
		vec_each(span, &timeline->spans)
			if (span_is_whole_request(span))
				add_kept(history, span);
}

static int earlier(const void *a, const void *b)
{
	return COMPARE(((const struct backlog *)a)->time, ((const struct backlog *)b)->time);
}

static double spent_by(const struct backlog *step, double time)
{
	return step->before_ns + step->open * (time - step->time);
}

static void integrate(const struct lane *lane)
{
	vec_sort(&lane->backlog, earlier);
	for (size_t i = 1; i < lane->backlog.n; i++) {
		struct backlog *step = &lane->backlog.at[i];

		step->before_ns = spent_by(step - 1, step->time);
		step->open += step[-1].open;
	}
}

static double spent_until(const struct lane *lane, double time)
{
	size_t after = count_upto(&lane->backlog, .time, time);

	return after ? spent_by(&lane->backlog.at[after - 1], time) : 0;
}

/* A wait for work elsewhere costs nothing: the work does. */
static double stalled_share(const struct period *period)
{
	if (!period->waker || period->exclusive || period->kind == WAIT_DEVICE ||
	    period->end <= period->start)
		return 1;
	return 1 - lane_running_share(period->waker, period->start, period->end);
}

static void delay(struct period *period, double ns)
{
	period->delay_ns = ns;
	period->stalled_ns = ns * stalled_share(period);
}

static double *part_for(struct off_cpu *by_site, const struct period *period)
{
	struct off_cpu *at = &by_site[period->site->index];

	return period->kind == WAIT_PREEMPTED ? &at->preempted_ns : &at->blocked_ns;
}

static void add_rows(const struct run *run, struct off_cpu *by_site)
{
	vec_each(span, &run->timeline->spans) {
		for (size_t i = 0; span_is_whole_request(span) && i < span->rows.n; i++) {
			const struct span_row *row = &span->rows.at[i];
			bool by_call = !(run->start.flags & RUN_SWITCHES) && site_waits(row->site);
			double weight = (double)span->record.weight;

			by_site[row->site->index].blocked_ns +=
				weight *
				(double)(by_call ? row->record.context_ns : row->record.blocked_ns);
			by_site[row->site->index].preempted_ns +=
				weight * (double)row->record.preempted_ns;
		}
	}
}

/* When summed waits were is unknown. They share what the kept requests lost beyond single waits. */
static void charge_waits(const struct history *history, const struct track *track)
{
	size_t sites = history->profile->sites.n + 1;
	CLEANUP(freep) struct off_cpu *lost = mem_zeroed(sites, sizeof(*lost));
	CLEANUP(freep) struct off_cpu *summed = mem_zeroed(sites, sizeof(*summed));

	add_rows(track->run, lost);
	profile_each(lane, &track->lanes) {
		vec_each(period, &lane->periods) {
			delay(period, fmax(0, spent_until(lane, period->end) -
						      spent_until(lane, period->start)));
			*part_for(lost, period) -= period->delay_ns;
		}
		vec_each(sum, &lane->sums)
			*part_for(summed, sum) += lane->backlog.n ? sum->ns : 0;
	}
	profile_each(lane, &track->lanes)
		vec_each(sum, &lane->sums)
			if (lane->backlog.n && sum->ns > 0)
				delay(sum,
				      sum->ns * fmax(0, fmin(1, *part_for(lost, sum) /
									*part_for(summed, sum))));
}

void request_path_follow(const struct history *history, const struct track *track)
{
	const struct timeline *timeline = track->run->timeline;

	if (!timeline->iterations.n)
		return;
	add_windows(history, timeline);
	profile_each(lane, &track->lanes)
		integrate(lane);
	charge_waits(history, track);
	profile_each(lane, &track->lanes)
		vec_free(&lane->backlog);
}
