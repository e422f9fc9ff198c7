#include "lib/analysis/overview/segments.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/analysis/overview/layout.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/operations.h"
#include "lib/profile/select.h"

/* No real time reaches this, and sums of a few times below it cannot overflow. */
#define TIME_MAX ((int64_t)1 << 60)

struct lane {
	const struct thread *thread;
	struct window window;
	int64_t laid_ns; /* how far it has been laid out */
	double owed_ns;  /* a correction that was more than its epoch's time */
	struct segment
		held; /* the last segment, which the next may continue; none if it has no thread */
};

struct segments {
	const struct profile *profile;
	segment_handler *handler;
	void *context;
	const struct run *run;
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

	segment.start_ns = MAX(segment.start_ns, segments->profile->selection.from_ns);
	if (segments->profile->selection.to_ns)
		segment.end_ns = MIN(segment.end_ns, segments->profile->selection.to_ns);
	if (segment.thread && segment.end_ns > segment.start_ns)
		segments->handler(segments->context, &segment);
	lane->held = (struct segment){ 0 };
}

static void emit(const struct segments *segments, struct lane *lane, const struct segment *segment)
{
	struct segment *held = &lane->held;

	if (held->thread && held->end_ns == segment->start_ns && held->kind == segment->kind &&
	    held->component == segment->component && held->function == segment->function &&
	    held->at_lock == segment->at_lock && held->site == segment->site &&
	    held->stack == segment->stack) {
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
	vec_free(&window->usages);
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

	profile_each(usage, &window->usages)
		time_ns += usage->sum.context_ns;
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
}

static void close_windows(struct segments *segments)
{
	profile_each(lane, &segments->open)
		close_window(segments, lane);
	segments->open.n = 0;
}

static void close_lanes(struct segments *segments)
{
	for (; segments->first_lane < segments->lanes.n; segments->first_lane++) {
		struct lane *lane = segments->lanes.at[segments->first_lane];

		if (!lane)
			continue;
		release_held(segments, lane);
		release_window(&lane->window);
		free(TAKE(segments->lanes.at[segments->first_lane]));
	}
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

static void add_sample(struct segments *segments, const struct sample *sample)
{
	const struct profile *profile = segments->profile;
	const struct function *function = stack_function(sample->stack);
	struct segment segment = { .kind = STATE_RUNNING, .component = function->component };
	double ns = profile->ns_per_sample > 0 ? profile->ns_per_sample * sample->periods.samples
					       : sample->periods.sum;

	if (!sample->main || !profile->has_time || !(ns >= 1))
		return;
	if (sample->kernel && sample->site)
		segment = layout_segment(sample->site, WAIT_NONE);
	else if (function != function->component->unknown)
		segment.function = function->name;
	segment.site = sample->site;
	segment.stack = sample->stack;
	segment.end_ns = from_start(segments, sample->time_ns);
	segment.start_ns = segment.end_ns - (int64_t)fmin(ns, (double)TIME_MAX);

	struct lane *lane = lane_of(segments, sample->thread);

	if (profile->has_calls)
		*vec_add(&lane->window.samples) = segment;
	else
		lay_sample(segments, lane, segment);
}

static void add_usage(struct segments *segments, const struct usage *usage)
{
	const struct call_figures *sum = &usage->sum;

	if (sum->context_ns == 0 && sum->estimated_ns == 0 &&
	    sum->blocked_ns + sum->preempted_ns == 0)
		return;

	struct lane *lane = lane_of(segments, usage->thread);

	if (!lane->window.usages.n)
		*vec_add(&segments->open) = lane;
	*vec_add(&lane->window.usages) = usage;
}

static void add_wait(struct segments *segments, const struct wait *wait)
{
	bool switches = segments->run->start.flags & RUN_SWITCHES;
	struct segment segment = layout_segment(wait->site, wait->kind);

	if (wait->count > 0 || (switches && !wait->off_ns))
		return;
	segment.start_ns = from_start(segments, switches ? wait->off_start_ns : wait->start_ns);
	segment.end_ns = segment.start_ns + bounded(switches ? wait->off_ns : wait->duration_ns);
	segment.stack = wait->stack;
	segment.exact = true;
	*vec_add(&lane_of(segments, wait->thread)->window.stretches) = segment;
}

static void lay_devices(struct segments *segments)
{
	stint_list stints = { 0 };

	operations_lay(segments->run, &stints);
	vec_each(stint, &stints) {
		const struct operation *operation = stint->operation;

		emit(segments, lane_of(segments, operation->lane),
		     &(struct segment){ .start_ns = from_start(segments, stint->start_ns),
					.end_ns = from_start(segments, stint->end_ns),
					.kind = STATE_RUNNING,
					.component = operation->function->component,
					.function = operation->function->name,
					.stack = operation->stack,
					.exact = !operation_is_sum(operation) });
	}
	vec_free(&stints);
}

static void lay_run(struct segments *segments, const struct run *run)
{
	segments->run = run;
	vec_each(interval, &run->timeline->intervals) {
		segments->epoch_end_ns = from_start(segments, interval->end_ns);
		vec_each(sample, &interval->samples)
			add_sample(segments, sample);
		vec_each(usage, &interval->usages)
			add_usage(segments, usage);
		vec_each(wait, &interval->waits)
			add_wait(segments, wait);
		close_windows(segments);
	}
	lay_devices(segments);
	close_lanes(segments);
}

int segments_lay(struct profile *profile, segment_handler *handler, void *context,
		 struct error *err)
{
	struct segments segments = { .profile = profile, .handler = handler, .context = context };

	if (!profile->has_calls && !profile->has_time)
		return error_set(
			err, -ENODATA,
			"the input has no samples of a clock, or of cycles at a frequency, so its "
			"time cannot be laid out");
	if (profile->selected_runs > 1)
		profile_select(profile, &(struct selection){ .run = 1 });
	profile_each(run, &profile->selected)
		lay_run(&segments, run);
	vec_free(&segments.lanes);
	vec_free(&segments.open);
	vec_free(&segments.laid);
	return 0;
}

const char *segments_note(const struct profile *profile)
{
	return profile->selection.run != profile->loaded.run
		       ? "This is the first run only; --run chooses another."
		       : NULL;
}

const char *segment_state_name(const struct segment *segment, enum grid_basis basis)
{
	static const char *const names[STATE_KINDS] = {
		[STATE_RUNNING] = "[running]",     [STATE_PREEMPTED] = "[preempted]",
		[STATE_LOCK_WAIT] = "[lock wait]", [STATE_IO_WAIT] = "[I/O wait]",
		[STATE_SLEEP] = "[sleep]",         [STATE_BLOCKED] = "[blocked]",
	};
	bool running = segment->kind == STATE_RUNNING;

	if (basis != BY_COMPONENT && segment->kind == STATE_LOCK_WAIT && !segment->at_lock)
		return "[thread wait]";
	return basis == BY_COMPONENT || (basis == BY_ACTIVITY && running) ? segment->component->name
									  : names[segment->kind];
}
