/* Collects a history. Past a size it keeps less detail, so that memory grows slowly. */
#include "lib/analysis/waits/model.h"

#define PERIODS_IN_FULL 1000000
#define PERIODS_PER_DOUBLING 200000 /* then the shortest that is kept singly doubles so often */
#define FIRST_FOLDED_NS (50.0 * NS_PER_US)
#define TICKS_PER_HALVING 1000000
#define SUMS_SEARCHED 64

static struct track *current_track(const struct history *history)
{
	return history->tracks.at[history->tracks.n - 1];
}

static double run_time(const struct track *track, int64_t ns)
{
	return (double)(int64_t)((uint64_t)ns - (uint64_t)track->run->start.start_ns);
}

static double track_time(const struct track *track, int64_t ns)
{
	double time = run_time(track, ns);
	size_t begun = count_upto(&track->pauses, .start, time);
	const struct pause *last = begun ? &track->pauses.at[begun - 1] : NULL;

	if (!last)
		return time;
	return time - last->ns_before -
	       last->ns * fmin(1, (time - last->start) / (last->end - last->start));
}

static struct lane *find_lane(const struct history *history, const struct thread *thread)
{
	return thread && thread->index < history->lanes.n ? history->lanes.at[thread->index] : NULL;
}

/* A lane belongs to its track only once it has a row, since a waker may be outside the selection.
 */
static struct lane *lane_of(struct history *history, const struct thread *thread)
{
	if (!thread)
		return NULL;
	while (history->lanes.n <= thread->index)
		vec_add(&history->lanes);

	struct lane **lane = &history->lanes.at[thread->index];

	if (!*lane) {
		*lane = NEW(struct lane);
		(*lane)->thread = thread;
	}
	return *lane;
}

static struct lane *selected_lane(struct history *history, const struct thread *thread)
{
	struct lane *lane = lane_of(history, thread);

	if (!lane->track) {
		lane->track = current_track(history);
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

static void take_run(void *context, const struct run *run)
{
	struct history *history = context;
	struct track *track = *vec_add(&history->tracks) = NEW(struct track);

	track->run = run;
	track->start = fmax(0, (double)history->selection.from_ns - (double)run->offset_ns);
	track->end = history->selection.to_ns
			     ? (double)history->selection.to_ns - (double)run->offset_ns
			     : INFINITY;
	track->cpus = run->start.cpus > 0 ? (double)run->start.cpus : INFINITY;
	history->epoch_start = history->epoch_end = 0;
}

static void take_epoch(void *context, int64_t start_ns, int64_t end_ns)
{
	struct history *history = context;

	history->epoch_start = track_time(current_track(history), start_ns);
	history->epoch_end = track_time(current_track(history), end_ns);
}

static void take_gap(void *context, int64_t start_ns, const struct record_epoch *epoch)
{
	struct history *history = context;
	struct track *track = current_track(history);
	const struct pause *last = track->pauses.n ? &track->pauses.at[track->pauses.n - 1] : NULL;
	struct pause pause = { fmax(run_time(track, start_ns), track->start),
			       run_time(track, epoch->end_ns),
			       .ns_before = last ? last->ns_before + last->ns : 0 };

	if (epoch->paused_ns <= 0 || pause.end <= pause.start)
		return;
	pause.ns = (pause.end - pause.start) *
		   fmin(1, (double)epoch->paused_ns / (pause.end - run_time(track, start_ns)));
	*vec_add(&track->pauses) = pause;
	track->end -= pause.ns;
	take_epoch(history, start_ns, epoch->end_ns);
}

static double epoch_share(const struct history *history)
{
	const struct track *track = current_track(history);
	double length = history->epoch_end - history->epoch_start;

	return length > 0 ? overlap(history->epoch_start, history->epoch_end, track->start,
				    track->end) /
				    length
			  : 1;
}

static void take_sample(void *context, const struct joined_sample *sample)
{
	struct history *history = context;
	size_t halvings = history->ticks_kept / TICKS_PER_HALVING;
	size_t stride = (size_t)1 << halvings;

	if (sample->weight <= 0 || !sample->thread || !history->tracks.n)
		return;

	struct lane *lane = selected_lane(history, sample->thread);

	if (lane->samples_seen++ % stride)
		return;
	history->ticks_kept++;
	*vec_add(&lane->ticks) = (struct tick){ .time = track_time(lane->track, sample->time_ns),
						.ns = sample->weight * (double)stride,
						.lane = lane,
						.site = sample->site,
						.function = sample->function };
}

static void take_calls(void *context, const struct thread *thread, const struct site *site,
		       const struct record_calls *row)
{
	struct history *history = context;
	struct lane *lane = selected_lane(history, thread);
	struct stay *stay = stay_of(history, lane, site);
	double share = epoch_share(history);
	double self_ns = share * ((double)row->context_ns + (double)row->estimated_ns -
				  (double)row->overhead_ns);

	if (!site->edge && (!lane->root || !(site->flags & SITE_UNSEEN)))
		lane->root = site;
	stay->self_ns += self_ns;
	stay->total_ns += share * (double)row->total_ns;
	stay->open += (double)row->open;
	stay->latest_ns = (double)row->max_ns;
	if (!(lane->track->run->start.flags & RUN_SWITCHES) && self_ns >= NS_PER_US)
		*vec_add(&lane->epoch_stays) = (struct stay){ .site = site,
							      .start = history->epoch_start,
							      .end = history->epoch_end,
							      .self_ns = self_ns };
}

static bool adds_up(const struct period *sum, const struct period *period)
{
	return sum->site == period->site && sum->kind == period->kind &&
	       sum->waker == period->waker && sum->object == period->object &&
	       sum->holder_site == period->holder_site && sum->stretch == period->stretch &&
	       sum->name == period->name;
}

static void add_sum(const struct history *history, struct lane *lane, struct period period)
{
	double share = epoch_share(history);

	period.summed = true;
	period.start = history->epoch_start;
	period.end = history->epoch_end;
	period.ns *= share;
	period.count *= share;
	for (size_t i = lane->sums.n; i-- > 0 && lane->sums.n - i <= SUMS_SEARCHED;) {
		struct period *sum = &lane->sums.at[i];

		if (sum->start != period.start)
			break;
		if (adds_up(sum, &period)) {
			sum->count += period.count;
			sum->ns += period.ns;
			return;
		}
	}
	*vec_add(&lane->sums) = period;
}

/* Where the shim's record of the call tells all that the kernel's stretches would. */
static bool shim_tells_all(const struct site *site)
{
	return site->edge && site->edge->wait_kind && site->edge->wait_kind < WAIT_IO;
}

static void take_off_cpu(void *context, const struct thread *thread, const struct site *site,
			 const struct record_off_cpu *row)
{
	struct history *history = context;
	struct lane *lane = selected_lane(history, thread);

	stay_of(history, lane, site)->unended_ns += (double)row->blocked_ns;
	if (row->preempted_ns > 0 && !shim_tells_all(site))
		add_sum(history, lane,
			(struct period){ .kind = WAIT_PREEMPTED,
					 .site = site,
					 .count = (double)row->preemptions,
					 .ns = (double)row->preempted_ns,
					 .stretch = true });
}

static void add_single(struct history *history, struct lane *lane, period_list *list,
		       const struct period *period)
{
	double excess = (double)history->periods_kept - PERIODS_IN_FULL;

	if (excess < 0 || period->ns >= FIRST_FOLDED_NS * exp2(excess / PERIODS_PER_DOUBLING)) {
		history->periods_kept++;
		*vec_add(list) = *period;
	} else if (!period->stretch || !shim_tells_all(period->site)) {
		add_sum(history, lane, *period);
	}
}

static void take_stretch(struct history *history, struct lane *lane, struct period *period,
			 const struct joined_wait *joined)
{
	const struct record_stretch *stretch = joined->stretch;
	struct stay *stay = stay_of(history, lane, joined->site);

	period->ns = (double)stretch->duration_ns;
	if (stretch->preempted) {
		stay->longest_preemption_ns = fmax(stay->longest_preemption_ns, period->ns);
		return;
	}
	stay->unended_ns -= period->ns;
	period->stretch = true;
	period->start = track_time(lane->track, stretch->start_ns);
	period->end = period->start + period->ns;
	period->wake = track_time(lane->track, stretch->wake_ns);
	period->outside = joined->waker.source > WAKE_THREAD;
	period->kind = kind_of_peek(&stretch->peek, joined->name);
	if (stretch->peek.blocked_in == BLOCKED_FUTEX)
		period->object = stretch->peek.object;
	if (period->ns > 0 && (period->waker || !shim_tells_all(period->site)))
		add_single(history, lane, &lane->stretches, period);
}

static void note_transfer(struct history *history, struct lane *lane, const struct period *period)
{
	if (history->periods_kept >= PERIODS_IN_FULL)
		return;
	history->periods_kept++;
	*vec_add(&lane->track->transfers) =
		(struct transfer){ period->start, period->end, lane, period->site };
}

static void take_call(struct history *history, struct lane *lane, struct period *period,
		      const struct record_wait *wait)
{
	bool kernel_tells =
		(lane->track->run->start.flags & RUN_SWITCHES) && !shim_tells_all(period->site);

	period->ns = (double)wait->duration_ns;
	period->stretch = wait->of_stretches;
	period->object = wait->object;
	period->hold_ns = (double)wait->hold_ns;
	if (period->name && !shim_tells_all(period->site))
		period->kind = kind_of_peek(
			&(struct record_peek){ .blocked_in = BLOCKED_DESCRIPTOR }, period->name);
	if (period->ns < 0)
		return;
	if (wait->count) {
		period->count = (double)wait->count;
		if (period->stretch)
			stay_of(history, lane, period->site)->unended_ns -= period->ns;
		if (period->stretch == kernel_tells)
			add_sum(history, lane, *period);
		return;
	}
	period->start = track_time(lane->track, wait->start_ns);
	period->end = period->start + period->ns;
	period->wake = track_time(lane->track, wait->wake_ns);
	if (period->site->edge && period->site->edge->wait_kind == WAIT_IO)
		note_transfer(history, lane, period);
	if (!kernel_tells)
		add_single(history, lane, &lane->periods, period);
}

static void take_wait(void *context, const struct joined_wait *joined)
{
	struct history *history = context;
	struct lane *lane = selected_lane(history, joined->thread);
	struct period period = { .count = 1,
				 .kind = WAIT_NONE,
				 .site = joined->site,
				 .waker = lane_of(history, joined->waker.thread),
				 .waker_site = joined->waker.site,
				 .holder_site = joined->holder_site,
				 .name = joined->name };

	if (joined->stretch)
		take_stretch(history, lane, &period, joined);
	else
		take_call(history, lane, &period, joined->wait);
}

static void take_syscalls(void *context, const struct thread *thread, const struct site *site,
			  const struct record_syscalls *row, const char *name)
{
	struct history *history = context;

	(void)thread, (void)name;
	if (symbol_allocates(site_symbol(site))) {
		history->allocator_syscalls += epoch_share(history) * (double)row->count;
		history->allocator_syscall_ns += epoch_share(history) * (double)row->total_ns;
	}
}

struct history *history_new(const struct selection *selection)
{
	struct history *history = NEW(struct history);

	if (selection)
		history->selection = *selection;
	return history;
}

struct observer history_observer(struct history *history)
{
	return (struct observer){ .context = history,
				  .run = take_run,
				  .epoch = take_epoch,
				  .gap = take_gap,
				  .sample = take_sample,
				  .calls = take_calls,
				  .off_cpu = take_off_cpu,
				  .syscalls = take_syscalls,
				  .any_wait = take_wait };
}

static int earlier_lane(const void *left, const void *right)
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
		struct lane *creator = find_lane(history, thread->creator);

		lane->end = thread->end_ns ? fmin(track_time(track, thread->end_ns), track->end)
					   : track->end;
		lane->end = fmax(lane->end, track->start);
		lane->start =
			fmin(fmax(track_time(track, thread->start_ns), track->start), lane->end);
		lane->creator =
			creator && creator->track == track && creator != lane ? creator : NULL;
	}
	vec_sort(&track->lanes, earlier_lane);
	for (size_t i = 0; i < track->lanes.n; i++) {
		track->lanes.at[i]->index = i;
		if (!i || track->lanes.at[i]->thread->tid == track->run->start.pid)
			track->main = track->lanes.at[i];
	}
}

void history_finish(struct history *history, const struct profile *profile)
{
	history->profile = profile;
	history->runs = profile->selected_runs ? (double)profile->selected_runs : 1;
	profile_each(track, &history->tracks)
		bound_track(history, track);
	periods_settle(history);
	profile_each(track, &history->tracks) {
		ticks_gather(track);
		wakers_find(track);
		pieces_cut(track);
	}
	ticks_settle(history);
	profile_each(track, &history->tracks) {
		ticks_gather(track);
		occupancy_measure(track);
		company_judge(history, track);
		cascade_run(track);
	}
}

static void free_lane(struct lane *lane)
{
	vec_free(&lane->periods);
	vec_free(&lane->sums);
	vec_free(&lane->windows);
	vec_free(&lane->pieces);
	vec_free(&lane->ticks);
	vec_free(&lane->stays);
	vec_free(&lane->stretches);
	vec_free(&lane->epoch_stays);
	free(lane);
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vec_each(lane, &history->lanes)
		if (*lane)
			free_lane(*lane);
	profile_each(track, &history->tracks) {
		vec_free(&track->lanes);
		vec_free(&track->steps);
		vec_free(&track->ticks);
		vec_free(&track->transfers);
		vec_free(&track->pauses);
		free(track);
	}
	index_free(&history->stays, free);
	index_free(&history->activity_index, free);
	vec_free(&history->activities);
	vec_free(&history->lanes);
	vec_free(&history->tracks);
	free(history);
}
