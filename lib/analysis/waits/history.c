/* Collects a history from the timeline. */
#include <sys/param.h>

#include "lib/analysis/requests/requests.h"
#include "lib/analysis/waits/model.h"

/* An interval of the timeline, in a track's time. */
struct place {
	struct history *history;
	struct track *track;
	double start, end;
};

static double run_time(const struct track *track, int64_t ns)
{
	return (double)(int64_t)((uint64_t)ns - (uint64_t)track->run->start.start_ns) +
	       track->lead_ns;
}

double track_time(const struct track *track, int64_t ns)
{
	double time = run_time(track, ns);
	size_t begun = count_upto(&track->pauses, .start, time);
	const struct pause *last = begun ? &track->pauses.at[begun - 1] : NULL;

	if (!last)
		return time;
	return time - last->ns_before -
	       last->ns * fmin(1, (time - last->start) / (last->end - last->start));
}

double track_time_in_job(const struct track *track, double time)
{
	size_t begun = count_upto(&track->pauses, .track_start, time);
	const struct pause *last = begun ? &track->pauses.at[begun - 1] : NULL;
	double recorded_ns = last ? last->end - last->start - last->ns : 0;

	if (last)
		time += last->ns_before +
			last->ns * fmin(1, (time - last->track_start) / recorded_ns);
	return time - track->lead_ns + (double)track->run->offset_ns;
}

struct lane *history_lane(const struct history *history, const struct thread *thread)
{
	size_t at = thread ? thread->index - history->first_thread : SIZE_MAX;

	return at < history->lanes.n ? history->lanes.at[at] : NULL;
}

/* A lane belongs to its track only once it has a row, since a waker may be outside the selection.
 */
static struct lane *lane_of(struct history *history, const struct thread *thread)
{
	if (!thread || thread->index < history->first_thread)
		return NULL;
	while (history->lanes.n <= thread->index - history->first_thread)
		vec_add(&history->lanes);

	struct lane **lane = &history->lanes.at[thread->index - history->first_thread];

	if (!*lane) {
		*lane = NEW(struct lane);
		(*lane)->thread = thread;
	}
	return *lane;
}

static struct lane *selected_lane(const struct place *place, const struct thread *thread)
{
	struct lane *lane = lane_of(place->history, thread);

	if (!lane->track) {
		lane->part = lane->track = place->track;
		*vec_add(&lane->track->lanes) = lane;
	}
	return lane;
}

struct stay *history_stay(const struct history *history, const struct lane *lane,
			  const struct site *site)
{
	const void *key[] = { lane, site };

	return index_find(history->stays, key, sizeof(key));
}

static struct stay *stay_of(struct history *history, struct lane *lane, const struct site *site)
{
	void **slot = index_pair_slot(&history->stays, lane, site);

	if (!*slot) {
		*slot = *vec_add(&lane->stays) = NEW(struct stay);
		((struct stay *)*slot)->site = site;
	}
	return *slot;
}

/* `clock` is the part that the interval is of. */
static void add_pause(struct track *track, const struct track *clock,
		      const struct interval *interval)
{
	const struct pause *last = track->pauses.n ? &track->pauses.at[track->pauses.n - 1] : NULL;
	double start = run_time(clock, interval->start_ns);
	struct pause pause = { fmax(start, clock->start), run_time(clock, interval->end_ns),
			       .ns_before = last ? last->ns_before + last->ns : 0 };

	if (interval->paused_ns <= 0 || pause.end <= pause.start ||
	    interval->start_ns >= clock->run->to_ns)
		return;
	pause.ns = (pause.end - pause.start) * fmin(1, interval->paused_ns / (pause.end - start));
	pause.track_start = pause.start - pause.ns_before;
	*vec_add(&track->pauses) = pause;
	track->end -= pause.ns;
}

static void add_tick(const struct place *place, const struct sample *sample)
{
	struct lane *lane = selected_lane(place, sample->thread);

	*vec_add(&lane->ticks) = (struct tick){ .time = track_time(lane->track, sample->time_ns),
						.ns = sample_weight(sample),
						.lane = lane,
						.site = sample->site,
						.function = stack_function(sample->stack),
						.stack = sample->stack };
}

static void add_sum(const struct place *place, struct lane *lane, struct period sum)
{
	sum.summed = true;
	sum.start = place->start;
	sum.end = place->end;
	*vec_add(&lane->sums) = sum;
}

static void add_usage(const struct place *place, const struct usage *usage,
		      const struct call_figures *sum)
{
	const struct site *site = usage->site;
	struct lane *lane = selected_lane(place, usage->thread);
	struct stay *stay = stay_of(place->history, lane, site);
	double self_ns = sum->context_ns + sum->estimated_ns - sum->overhead_ns;

	if (!site->edge && (!lane->root || !(site->flags & SITE_UNSEEN)))
		lane->root = site;
	stay->self_ns += self_ns;
	stay->total_ns += sum->total_ns;
	stay->open += sum->open;
	stay->latest_ns = sum->max_ns;
	stay->unended_ns += sum->blocked_ns;
	if (!(lane->track->run->start.flags & RUN_SWITCHES) && self_ns >= NS_PER_US)
		*vec_add(&lane->interval_stays) =
			(struct stay){ site, place->start, place->end, .self_ns = self_ns };

	bool polls = sum->preempted_ns > 0 && site_polls_for_a_message(site);

	if (sum->preempted_ns > 0 && !site_waits_for_a_thread(site))
		add_sum(place, lane,
			(struct period){ .kind = polls ? WAIT_MESSAGE : WAIT_PREEMPTED,
					 .spinning_ns = polls ? sum->preempted_ns : 0,
					 .site = site,
					 .count = sum->preemptions,
					 .ns = sum->preempted_ns,
					 .uncalled = true });
}

static struct period between(struct period period, const struct track *track, int64_t start_ns,
			     int64_t duration_ns)
{
	period.start = track_time(track, start_ns);
	period.ns = (double)duration_ns;
	period.end = period.start + period.ns;
	return period;
}

static bool may_hand_over(const struct wait *wait)
{
	return site_locks_in_kernel(wait->site)
		       ? wait->off_ns == 0
		       : site_waits(wait->site) && wait->site->edge->wait_kind == WAIT_IO;
}

static void add_single(struct lane *lane, const struct wait *wait, struct period period,
		       bool kernel_tells)
{
	struct track *track = lane->track;
	struct period call = between(period, track, wait->start_ns, wait->duration_ns);

	if (wait->called && may_hand_over(wait))
		*vec_add(&track->handovers) =
			(struct handover){ call.start, call.end, lane, wait->site, wait->name };
	if (wait->called && !kernel_tells) {
		*vec_add(&lane->periods) = call;
	} else if (wait->off_ns > 0 && (kernel_tells || period.waker)) {
		period.uncalled = true;
		period.outside = wait->waker.source > WAKE_THREAD;
		*vec_add(&lane->off_cpu) = between(period, track, wait->off_start_ns, wait->off_ns);
	}
}

static void add_wait(const struct place *place, const struct wait *wait, double share)
{
	struct lane *lane = selected_lane(place, wait->thread);
	struct stay *stay = stay_of(place->history, lane, wait->site);
	bool kernel_tells = (lane->track->run->start.flags & RUN_SWITCHES) &&
			    !site_waits_for_a_thread(wait->site);
	struct period period = { .count = 1,
				 .kind = wait->kind,
				 .site = wait->site,
				 .stack = wait->stack,
				 .object = wait->object,
				 .name = wait->name,
				 .waker = lane_of(place->history, wait->waker.thread),
				 .waker_site = wait->waker.site,
				 .holder_site = wait->holder_site,
				 .wake = track_time(lane->track, wait->wake_ns),
				 .hold_ns = (double)wait->hold_ns,
				 .guessed = wait->waker.thread && !wait->waker.site,
				 .uninterruptible = wait->uninterruptible };

	if (wait->kind == WAIT_PREEMPTED) {
		stay->longest_preemption_ns =
			fmax(stay->longest_preemption_ns, (double)wait->duration_ns);
		return;
	}
	stay->unended_ns -= share * (double)(wait->called ? wait->off_ns : wait->duration_ns);
	if (wait->count == 0) {
		add_single(lane, wait, period, kernel_tells);
	} else if (wait->called != kernel_tells) {
		period.count = share * wait->count;
		period.ns = share * (double)wait->duration_ns;
		period.wake = 0;
		period.uncalled = !wait->called;
		add_sum(place, lane, period);
	}
}

static void add_interval(struct history *history, struct track *track,
			 const struct interval *interval)
{
	const struct run *run = track->run;
	struct call_figures part;
	const struct place place = { history, track, track_time(track, interval->start_ns),
				     track_time(track, interval->end_ns) };

	if (interval->start_ns < run->to_ns)
		vec_each(sample, &interval->samples)
			if (sample_weight(sample) > 0 && sample->thread->selected &&
			    time_in_range(run, sample->time_ns))
				add_tick(&place, sample);
	vec_each(usage, &interval->usages)
		if (usage->thread->selected &&
		    usage_in_range(run, interval->start_ns, interval->end_ns, &usage->sum, &part))
			add_usage(&place, usage, &part);
	vec_each(wait, &interval->waits) {
		double share = wait_in_range(run, interval->start_ns, interval->end_ns, wait);

		if (share > 0 && wait->thread->selected)
			add_wait(&place, wait, share);
	}
}

static void add_parts(struct history *history)
{
	const struct selection *selection = &history->profile->selection;

	profile_each(run, &history->profile->selected) {
		struct track *part = *vec_add(&history->parts) = NEW(struct track);

		*vec_add(&history->tracks) = part;
		part->run = run;
		part->cpus = run->start.cpus > 0 ? (double)run->start.cpus : INFINITY;
	}
	ranks_align(history);
	profile_each(part, &history->parts) {
		double zero = part->lead_ns - (double)part->run->offset_ns;

		part->start = fmax(part->lead_ns, zero + (double)selection->from_ns);
		part->end = selection->to_ns ? zero + (double)selection->to_ns : INFINITY;
	}
}

static void fill_part(struct history *history, struct track *part)
{
	const struct track *clock = part->first_rank ?: part;

	vec_each(interval, &clock->run->timeline->intervals)
		if (interval->end_ns > clock->run->from_ns)
			add_pause(part, clock, interval);
	vec_each(interval, &part->run->timeline->intervals)
		if (interval->end_ns > part->run->from_ns)
			add_interval(history, part, interval);
}

int lane_order(const void *left, const void *right)
{
	const struct lane *a = *(struct lane *const *)left, *b = *(struct lane *const *)right;

	return a->start != b->start ? COMPARE(a->start, b->start)
				    : COMPARE(a->thread->index, b->thread->index);
}

static void bound_track(const struct history *history, struct track *track)
{
	track->end = fmax(track->start, fmin(track->end, track_time(track, track->run->end_ns)));
	profile_each(lane, &track->lanes) {
		const struct thread *thread = lane->thread;
		struct lane *creator = history_lane(history, thread->creator);

		lane->end = thread->end_ns ? fmin(track_time(track, thread->end_ns), track->end)
					   : track->end;
		lane->end = fmax(lane->end, track->start);
		lane->start =
			fmin(fmax(track_time(track, thread->start_ns), track->start), lane->end);
		lane->creator =
			creator && creator->track == track && creator != lane ? creator : NULL;
	}
	vec_sort(&track->lanes, lane_order);
	for (size_t i = 0; i < track->lanes.n; i++) {
		track->lanes.at[i]->index = i;
		if (!i || track->lanes.at[i]->thread->tid == track->run->start.pid)
			track->main = track->lanes.at[i];
	}
}

struct history *history_new(const struct profile *profile)
{
	struct history *history = NEW(struct history);

	history->profile = profile;
	history->runs = profile->selected_runs ? (double)profile->selected_runs : 1;
	history->first_thread = SIZE_MAX;
	profile_each(run, &profile->selected)
		if (run->threads.n)
			history->first_thread =
				MIN(history->first_thread, run->threads.at[0]->index);
	history->inner = mem_zeroed(profile->sites.n + 1, sizeof(*history->inner));
	add_parts(history);
	profile_each(part, &history->parts) {
		fill_part(history, part);
		bound_track(history, part);
	}
	profile_each(part, &history->parts) {
		devices_join(history, part);
		peers_join(history, part);
		if (part->run->timeline->operations.n)
			spells_settle(history, part);
	}
	periods_settle(history);
	profile_each(part, &history->parts) {
		ticks_gather(part);
		wakers_find(part);
	}
	ranks_join(history);
	profile_each(track, &history->tracks)
		pieces_cut(track);
	ticks_settle(history);
	profile_each(track, &history->tracks) {
		profile_each(part, &track->parts)
			occupancy_measure(part);
		ticks_gather(track);
		occupancy_measure(track);
		imbalance_judge(history, track);
		critical_path_follow(track);
	}
	return history;
}

enum goal history_goal(const struct history *history)
{
	const struct timeline *timeline = requests_timeline(history->profile);

	return timeline && timeline->iteration_kind != ITERATION_PROGRESS ? GOAL_REQUESTS
									  : GOAL_RUN;
}

static void free_lane(struct lane *lane)
{
	vec_free(&lane->periods);
	vec_free(&lane->sums);
	vec_free(&lane->windows);
	vec_free(&lane->pieces);
	vec_free(&lane->ticks);
	vec_free(&lane->stays);
	vec_free(&lane->needs);
	vec_free(&lane->off_cpu);
	vec_free(&lane->interval_stays);
	free(lane);
}

static void free_track(struct track *track)
{
	vec_free(&track->parts);
	vec_free(&track->actors);
	vec_free(&track->lanes);
	vec_free(&track->steps);
	vec_free(&track->ticks);
	vec_free(&track->handovers);
	vec_free(&track->pauses);
	free(track);
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vec_each(lane, &history->lanes)
		if (*lane)
			free_lane(*lane);
	profile_each(track, &history->tracks) {
		for (size_t i = track->lanes.n; i < track->actors.n; i++)
			free_lane(track->actors.at[i]);
		profile_each(part, &track->parts)
			free_track(part);
		free_track(track);
	}
	index_free(&history->stays, free);
	index_free(&history->activity_index, free);
	vec_free(&history->activities);
	vec_free(&history->lanes);
	vec_free(&history->tracks);
	vec_free(&history->parts);
	free(history->inner);
	free(history);
}
