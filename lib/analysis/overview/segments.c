#include "lib/analysis/overview/segments.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/analysis/overview/layout.h"
#include "lib/base/error.h"
#include "lib/base/util.h"

/* No real time reaches this, and sums of a few times below it cannot overflow. */
#define TIME_MAX ((int64_t)1 << 60)

struct lane {
	const struct thread *thread;
	struct window window;
	int64_t laid_ns; /* how far it has been laid out */
	double owed_ns;  /* a correction that was more than its epoch's time */
	struct segment
		held; /* the last segment, which the next may continue; none if it has no thread */
	bool has_rows;
};

struct segments {
	const struct selection *selection;
	segment_handler *handler;
	void *context;
	const struct run *run;
	bool has_epochs;
	int64_t epoch_end_ns;
	VEC(struct lane *) lanes; /* by thread */
	VEC(struct lane *) open;  /* those with rows in this epoch */
	size_t first_lane;        /* of this run */
	segment_list laid;
};

static int64_t bounded(int64_t ns)
{
	return MIN(MAX(ns, -TIME_MAX), TIME_MAX);
}

static int64_t from_start(const struct segments *segments, int64_t time_ns)
{
	return bounded(bounded(time_ns) - bounded(segments->run->start.start_ns) +
		       segments->run->offset_ns);
}

static struct lane *lane_of(struct segments *segments, const struct thread *thread)
{
	while (segments->lanes.n <= thread->index)
		vec_add(&segments->lanes);
	if (!segments->lanes.at[thread->index]) {
		segments->lanes.at[thread->index] = NEW(struct lane);
		segments->lanes.at[thread->index]->thread = thread;
	}
	return segments->lanes.at[thread->index];
}

static void release_held(const struct segments *segments, struct lane *lane)
{
	struct segment segment = lane->held;

	segment.start_ns = MAX(segment.start_ns, segments->selection->from_ns);
	if (segments->selection->to_ns)
		segment.end_ns = MIN(segment.end_ns, segments->selection->to_ns);
	if (segment.thread && segment.end_ns > segment.start_ns)
		segments->handler(segments->context, &segment);
	lane->held = (struct segment){ 0 };
}

static void emit(const struct segments *segments, struct lane *lane, const struct segment *segment)
{
	struct segment *held = &lane->held;

	if (held->thread && held->end_ns == segment->start_ns && held->kind == segment->kind &&
	    held->component == segment->component && held->function == segment->function) {
		held->end_ns = segment->end_ns;
		held->exact &= segment->exact;
		return;
	}
	release_held(segments, lane);
	*held = *segment;
	held->thread = lane->thread;
}

static void release_window(struct window *window)
{
	vec_free(&window->contexts);
	vec_free(&window->stretches);
	vec_free(&window->samples);
}

/* A thread's contexts add up to its lifetime. One that sits still is written seldom. */
static void close_window(struct segments *segments, struct lane *lane)
{
	const struct thread *thread = lane->thread;
	struct window *window = &lane->window;
	int64_t end_ns = segments->epoch_end_ns;
	double time_ns = lane->owed_ns;

	vec_each(context, &window->contexts)
		time_ns += context->time_ns;
	lane->owed_ns = fmin(time_ns, 0);
	time_ns = fmin(fmax(time_ns, 0), (double)TIME_MAX);
	if (thread->end_ns)
		end_ns = MIN(end_ns, from_start(segments, thread->end_ns));
	window->start_ns = MAX(lane->laid_ns, end_ns - (int64_t)time_ns);
	window->end_ns = lane->laid_ns = bounded(window->start_ns + (int64_t)time_ns);
	window->has_switches = segments->run->start.flags & RUN_SWITCHES;
	window->has_samples = window->samples.n;
	segments->laid.n = 0;
	layout_window(window, &segments->laid);
	vec_each(segment, &segments->laid)
		emit(segments, lane, segment);
	release_window(window);
	lane->has_rows = false;
}

static void close_windows(struct segments *segments)
{
	profile_each(lane, &segments->open)
		close_window(segments, lane);
	segments->open.n = 0;
}

static void on_run_end(void *context)
{
	struct segments *segments = context;

	close_windows(segments);
	for (; segments->first_lane < segments->lanes.n; segments->first_lane++) {
		struct lane *lane = segments->lanes.at[segments->first_lane];

		if (!lane)
			continue;
		release_held(segments, lane);
		release_window(&lane->window);
		free(TAKE(segments->lanes.at[segments->first_lane]));
	}
}

static void on_run(void *context, const struct run *run)
{
	struct segments *segments = context;

	segments->run = run;
	segments->epoch_end_ns = run->offset_ns;
}

static void on_epoch(void *context, int64_t start_ns, int64_t end_ns)
{
	struct segments *segments = context;

	(void)start_ns;
	close_windows(segments);
	segments->has_epochs = true;
	segments->epoch_end_ns = from_start(segments, end_ns);
}

/* A perf.data has only samples. Each follows the one before it, and may run a little late. */
static void lay_sample(const struct segments *segments, struct lane *lane, struct segment segment)
{
	int64_t time_ns = segment.end_ns - segment.start_ns, latest_ns = segment.end_ns + time_ns;

	if (segment.start_ns < lane->laid_ns + time_ns / 8)
		segment.start_ns = lane->laid_ns;
	segment.end_ns = MIN(segment.start_ns + time_ns, latest_ns);
	if (segment.end_ns <= segment.start_ns)
		return;
	lane->laid_ns = segment.end_ns;
	emit(segments, lane, &segment);
}

static void on_sample(void *context, const struct joined_sample *sample)
{
	struct segments *segments = context;
	const struct function *function = sample->function;
	struct segment segment = { .kind = STATE_RUNNING, .component = function->component };

	if (!(sample->ns >= 1))
		return;
	if (sample->kernel && sample->site)
		segment = layout_segment(sample->site, STATE_RUNNING);
	else if (function != function->component->unknown)
		segment.function = function->name;
	segment.end_ns = from_start(segments, sample->time_ns);
	segment.start_ns = segment.end_ns - (int64_t)fmin(sample->ns, (double)TIME_MAX);

	struct lane *lane = lane_of(segments, sample->thread);

	if (segments->has_epochs)
		*vec_add(&lane->window.samples) = (struct placed){ segment, sample->site };
	else
		lay_sample(segments, lane, segment);
}

/* Rows come sorted by site, so the one wanted is mostly the last. */
static struct context_time *context_of(struct segments *segments, const struct thread *thread,
				       const struct site *site)
{
	struct lane *lane = lane_of(segments, thread);
	struct window *window = &lane->window;

	if (!lane->has_rows)
		*vec_add(&segments->open) = lane;
	lane->has_rows = true;
	for (size_t i = window->contexts.n; i-- > 0;)
		if (window->contexts.at[i].site == site)
			return &window->contexts.at[i];
	*vec_add(&window->contexts) = (struct context_time){ .site = site };
	return &window->contexts.at[window->contexts.n - 1];
}

static void on_calls(void *context, const struct thread *thread, const struct site *site,
		     const struct record_calls *row)
{
	if (!row->context_ns && !row->estimated_ns)
		return;

	struct context_time *sum = context_of(context, thread, site);

	sum->time_ns += (double)row->context_ns;
	sum->estimated_ns += (double)row->estimated_ns;
}

static void on_off_cpu(void *context, const struct thread *thread, const struct site *site,
		       const struct record_off_cpu *row)
{
	struct context_time *sum = context_of(context, thread, site);

	sum->blocked_ns += (double)row->blocked_ns;
	sum->preempted_ns += (double)row->preempted_ns;
}

static void add_stretch(struct segments *segments, const struct thread *thread,
			const struct site *site, const struct record_stretch *stretch)
{
	struct segment segment =
		layout_segment(site, stretch->preempted ? STATE_PREEMPTED : STATE_BLOCKED);

	segment.start_ns = from_start(segments, stretch->start_ns);
	segment.end_ns = segment.start_ns + bounded(stretch->duration_ns);
	segment.exact = true;
	*vec_add(&lane_of(segments, thread)->window.stretches) = (struct placed){ segment, site };
}

static void on_stretch(void *context, const struct thread *thread, const struct site *site,
		       const struct record_stretch *stretch)
{
	add_stretch(context, thread, site, stretch);
}

static void on_wait(void *context, const struct thread *thread, const struct site *site,
		    const struct record_wait *wait, const struct thread *waker,
		    const struct site *waker_site)
{
	struct segments *segments = context;

	(void)waker;
	(void)waker_site;
	if (!(segments->run->start.flags & RUN_SWITCHES))
		add_stretch(segments, thread, site,
			    &(struct record_stretch){ .start_ns = wait->start_ns,
						      .duration_ns = wait->duration_ns });
}

int segments_load(const char *path, const struct load_options *options, segment_handler *handler,
		  void *context, struct profile **out, struct error *err)
{
	struct load_options own = *options;
	struct segments segments = { .selection = &own.selection,
				     .handler = handler,
				     .context = context };

	own.selection.run = own.selection.run ?: 1;
	own.observer = (struct observer){ .context = &segments,
					  .knows_parts = true,
					  .run = on_run,
					  .run_end = on_run_end,
					  .epoch = on_epoch,
					  .sample = on_sample,
					  .calls = on_calls,
					  .off_cpu = on_off_cpu,
					  .stretch = on_stretch,
					  .wait = on_wait };

	int rc = profile_load(path, &own, out, err);

	vec_free(&segments.lanes);
	vec_free(&segments.open);
	vec_free(&segments.laid);
	if (rc < 0)
		return rc;
	if (!(*out)->has_calls && !(*out)->has_time) {
		profile_free(TAKE(*out));
		return error_set(
			err, -ENODATA,
			"%s has no samples of a clock, or of cycles at a frequency, so its "
			"time cannot be laid out",
			path);
	}
	if (!options->selection.run && (*out)->runs.n > MAX((*out)->job.parts.n, 1))
		profile_note(*out, NOTE_WARNING,
			     "This is the first run only; --run chooses another.");
	return 0;
}

const char *segment_state_name(const struct segment *segment, enum grid_basis basis)
{
	static const char *const names[STATE_KINDS] = {
		[STATE_RUNNING] = "[running]",     [STATE_PREEMPTED] = "[preempted]",
		[STATE_LOCK_WAIT] = "[lock wait]", [STATE_IO_WAIT] = "[I/O wait]",
		[STATE_SLEEP] = "[sleep]",         [STATE_BLOCKED] = "[blocked]",
	};
	bool running = segment->kind == STATE_RUNNING;

	return basis == BY_COMPONENT || (basis == BY_ACTIVITY && running) ? segment->component->name
									  : names[segment->kind];
}
