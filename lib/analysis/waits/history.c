/* Collects a history. Past a size it keeps less detail, so that memory grows slowly. */
#include "lib/analysis/waits/model.h"

#define SPANS_IN_FULL 1000000
#define SPANS_PER_DOUBLING 200000 /* then the shortest that is kept singly doubles so often */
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

static bool adds_up(const struct span *sum, const struct span *span)
{
	return sum->site == span->site && sum->class == span->class && sum->waker == span->waker &&
	       sum->object == span->object && sum->holder_site == span->holder_site &&
	       sum->stretch == span->stretch && sum->name == span->name;
}

static void add_sum(const struct history *history, struct lane *lane, struct span span)
{
	double share = epoch_share(history);

	span.summed = true;
	span.start = history->epoch_start;
	span.end = history->epoch_end;
	span.ns *= share;
	span.count *= share;
	for (size_t i = lane->sums.n; i-- > 0 && lane->sums.n - i <= SUMS_SEARCHED;) {
		struct span *sum = &lane->sums.at[i];

		if (sum->start != span.start)
			break;
		if (adds_up(sum, &span)) {
			sum->count += span.count;
			sum->ns += span.ns;
			return;
		}
	}
	*vec_add(&lane->sums) = span;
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
			(struct span){ .class = CLASS_PREEMPTED,
				       .site = site,
				       .count = (double)row->preemptions,
				       .ns = (double)row->preempted_ns,
				       .stretch = true });
}

static void add_single(struct history *history, struct lane *lane, span_list *list,
		       const struct span *span)
{
	double excess = (double)history->spans_kept - SPANS_IN_FULL;

	if (excess < 0 || span->ns >= FIRST_FOLDED_NS * exp2(excess / SPANS_PER_DOUBLING)) {
		history->spans_kept++;
		*vec_add(list) = *span;
	} else if (!span->stretch || !shim_tells_all(span->site)) {
		add_sum(history, lane, *span);
	}
}

static void take_stretch(struct history *history, struct lane *lane, struct span *span,
			 const struct joined_wait *joined)
{
	const struct record_stretch *stretch = joined->stretch;
	struct stay *stay = stay_of(history, lane, joined->site);

	span->ns = (double)stretch->duration_ns;
	if (stretch->preempted) {
		stay->longest_preemption_ns = fmax(stay->longest_preemption_ns, span->ns);
		return;
	}
	stay->unended_ns -= span->ns;
	span->stretch = true;
	span->start = track_time(lane->track, stretch->start_ns);
	span->end = span->start + span->ns;
	span->wake = track_time(lane->track, stretch->wake_ns);
	span->outside = joined->waker.source > WAKE_THREAD;
	span->class = class_of_peek(&stretch->peek, joined->name);
	if (stretch->peek.blocked_in == BLOCKED_FUTEX)
		span->object = stretch->peek.object;
	if (span->ns > 0 && (span->waker || !shim_tells_all(span->site)))
		add_single(history, lane, &lane->stretches, span);
}

static void note_transfer(struct history *history, struct lane *lane, const struct span *span)
{
	if (history->spans_kept >= SPANS_IN_FULL)
		return;
	history->spans_kept++;
	*vec_add(&lane->track->transfers) =
		(struct transfer){ span->start, span->end, lane, span->site };
}

static void take_call(struct history *history, struct lane *lane, struct span *span,
		      const struct record_wait *wait)
{
	bool kernel_tells =
		(lane->track->run->start.flags & RUN_SWITCHES) && !shim_tells_all(span->site);

	span->ns = (double)wait->duration_ns;
	span->stretch = wait->of_stretches;
	span->object = wait->object;
	span->hold_ns = (double)wait->hold_ns;
	if (span->name && !shim_tells_all(span->site))
		span->class = class_of_peek(
			&(struct record_peek){ .blocked_in = BLOCKED_DESCRIPTOR }, span->name);
	if (span->ns < 0)
		return;
	if (wait->count) {
		span->count = (double)wait->count;
		if (span->stretch)
			stay_of(history, lane, span->site)->unended_ns -= span->ns;
		if (span->stretch == kernel_tells)
			add_sum(history, lane, *span);
		return;
	}
	span->start = track_time(lane->track, wait->start_ns);
	span->end = span->start + span->ns;
	span->wake = track_time(lane->track, wait->wake_ns);
	if (span->site->edge && span->site->edge->wait_kind == WAIT_IO)
		note_transfer(history, lane, span);
	if (!kernel_tells)
		add_single(history, lane, &lane->spans, span);
}

static void take_wait(void *context, const struct joined_wait *joined)
{
	struct history *history = context;
	struct lane *lane = selected_lane(history, joined->thread);
	struct span span = { .count = 1,
			     .class = CLASSES,
			     .site = joined->site,
			     .waker = lane_of(history, joined->waker.thread),
			     .waker_site = joined->waker.site,
			     .holder_site = joined->holder_site,
			     .name = joined->name };

	if (joined->stretch)
		take_stretch(history, lane, &span, joined);
	else
		take_call(history, lane, &span, joined->wait);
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
	spans_settle(history);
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
	vec_free(&lane->spans);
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
