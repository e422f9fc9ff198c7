#include "lib/analysis/overview/spans.h"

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
	int64_t laid_ns;  /* how far it has been laid out */
	double owed_ns;   /* a correction that was more than its epoch's time */
	struct span held; /* the last span, which the next may continue; none if it has no thread */
	bool has_rows;
};

struct spans {
	const struct selection *selection;
	span_handler *handler;
	void *context;
	const struct run *run;
	bool has_epochs;
	int64_t epoch_end_ns;
	VEC(struct lane *) lanes; /* by thread */
	VEC(struct lane *) open;  /* those with rows in this epoch */
	size_t first_lane;        /* of this run */
	span_list laid;
};

static int64_t bounded(int64_t ns)
{
	return MIN(MAX(ns, -TIME_MAX), TIME_MAX);
}

static int64_t from_start(const struct spans *spans, int64_t time_ns)
{
	return bounded(bounded(time_ns) - bounded(spans->run->start.start_ns) +
		       spans->run->offset_ns);
}

static struct lane *lane_of(struct spans *spans, const struct thread *thread)
{
	while (spans->lanes.n <= thread->index)
		vec_add(&spans->lanes);
	if (!spans->lanes.at[thread->index]) {
		spans->lanes.at[thread->index] = NEW(struct lane);
		spans->lanes.at[thread->index]->thread = thread;
	}
	return spans->lanes.at[thread->index];
}

static void release_held(const struct spans *spans, struct lane *lane)
{
	struct span span = lane->held;

	span.start_ns = MAX(span.start_ns, spans->selection->from_ns);
	if (spans->selection->to_ns)
		span.end_ns = MIN(span.end_ns, spans->selection->to_ns);
	if (span.thread && span.end_ns > span.start_ns)
		spans->handler(spans->context, &span);
	lane->held = (struct span){ 0 };
}

static void emit(const struct spans *spans, struct lane *lane, const struct span *span)
{
	struct span *held = &lane->held;

	if (held->thread && held->end_ns == span->start_ns && held->kind == span->kind &&
	    held->component == span->component && held->function == span->function) {
		held->end_ns = span->end_ns;
		held->exact &= span->exact;
		return;
	}
	release_held(spans, lane);
	*held = *span;
	held->thread = lane->thread;
}

static void release_window(struct window *window)
{
	vec_free(&window->contexts);
	vec_free(&window->stretches);
	vec_free(&window->samples);
}

/* A thread's contexts add up to its lifetime. One that sits still is written seldom. */
static void close_window(struct spans *spans, struct lane *lane)
{
	const struct thread *thread = lane->thread;
	struct window *window = &lane->window;
	int64_t end_ns = spans->epoch_end_ns;
	double time_ns = lane->owed_ns;

	vec_each(context, &window->contexts)
		time_ns += context->time_ns;
	lane->owed_ns = fmin(time_ns, 0);
	time_ns = fmin(fmax(time_ns, 0), (double)TIME_MAX);
	if (thread->end_ns)
		end_ns = MIN(end_ns, from_start(spans, thread->end_ns));
	window->start_ns = MAX(lane->laid_ns, end_ns - (int64_t)time_ns);
	window->end_ns = lane->laid_ns = bounded(window->start_ns + (int64_t)time_ns);
	window->has_switches = spans->run->start.flags & RUN_SWITCHES;
	window->has_samples = window->samples.n;
	spans->laid.n = 0;
	layout_window(window, &spans->laid);
	vec_each(span, &spans->laid)
		emit(spans, lane, span);
	release_window(window);
	lane->has_rows = false;
}

static void close_windows(struct spans *spans)
{
	profile_each(lane, &spans->open)
		close_window(spans, lane);
	spans->open.n = 0;
}

static void on_run_end(void *context)
{
	struct spans *spans = context;

	close_windows(spans);
	for (; spans->first_lane < spans->lanes.n; spans->first_lane++) {
		struct lane *lane = spans->lanes.at[spans->first_lane];

		if (!lane)
			continue;
		release_held(spans, lane);
		release_window(&lane->window);
		free(TAKE(spans->lanes.at[spans->first_lane]));
	}
}

static void on_run(void *context, const struct run *run)
{
	struct spans *spans = context;

	spans->run = run;
	spans->epoch_end_ns = run->offset_ns;
}

static void on_epoch(void *context, int64_t start_ns, int64_t end_ns)
{
	struct spans *spans = context;

	(void)start_ns;
	close_windows(spans);
	spans->has_epochs = true;
	spans->epoch_end_ns = from_start(spans, end_ns);
}

/* A perf.data has only samples. Each follows the one before it, and may run a little late. */
static void lay_sample(const struct spans *spans, struct lane *lane, struct span span)
{
	int64_t time_ns = span.end_ns - span.start_ns, latest_ns = span.end_ns + time_ns;

	if (span.start_ns < lane->laid_ns + time_ns / 8)
		span.start_ns = lane->laid_ns;
	span.end_ns = MIN(span.start_ns + time_ns, latest_ns);
	if (span.end_ns <= span.start_ns)
		return;
	lane->laid_ns = span.end_ns;
	emit(spans, lane, &span);
}

static void on_sample(void *context, const struct joined_sample *sample)
{
	struct spans *spans = context;
	const struct function *function = sample->function;
	struct span span = { .kind = STATE_RUNNING, .component = function->component };

	if (!(sample->ns >= 1))
		return;
	if (sample->kernel && sample->site)
		span = layout_span(sample->site, STATE_RUNNING);
	else if (function != function->component->unknown)
		span.function = function->name;
	span.end_ns = from_start(spans, sample->time_ns);
	span.start_ns = span.end_ns - (int64_t)fmin(sample->ns, (double)TIME_MAX);

	struct lane *lane = lane_of(spans, sample->thread);

	if (spans->has_epochs)
		*vec_add(&lane->window.samples) = (struct placed){ span, sample->site };
	else
		lay_sample(spans, lane, span);
}

/* Rows come sorted by site, so the one wanted is mostly the last. */
static struct context_time *context_of(struct spans *spans, const struct thread *thread,
				       const struct site *site)
{
	struct lane *lane = lane_of(spans, thread);
	struct window *window = &lane->window;

	if (!lane->has_rows)
		*vec_add(&spans->open) = lane;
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

static void add_stretch(struct spans *spans, const struct thread *thread, const struct site *site,
			const struct record_stretch *stretch)
{
	struct span span = layout_span(site, stretch->preempted ? STATE_PREEMPTED : STATE_BLOCKED);

	span.start_ns = from_start(spans, stretch->start_ns);
	span.end_ns = span.start_ns + bounded(stretch->duration_ns);
	span.exact = true;
	*vec_add(&lane_of(spans, thread)->window.stretches) = (struct placed){ span, site };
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
	struct spans *spans = context;

	(void)waker;
	(void)waker_site;
	if (!(spans->run->start.flags & RUN_SWITCHES))
		add_stretch(spans, thread, site,
			    &(struct record_stretch){ .start_ns = wait->start_ns,
						      .duration_ns = wait->duration_ns });
}

int spans_load(const char *path, const struct load_options *options, span_handler *handler,
	       void *context, struct profile **out, struct error *err)
{
	struct load_options own = *options;
	struct spans spans = { .selection = &own.selection,
			       .handler = handler,
			       .context = context };

	own.selection.run = own.selection.run ?: 1;
	own.observer = (struct observer){ .context = &spans,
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

	vec_free(&spans.lanes);
	vec_free(&spans.open);
	vec_free(&spans.laid);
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

const char *span_state_name(const struct span *span, enum timeline_basis basis)
{
	static const char *const names[STATE_KINDS] = {
		[STATE_RUNNING] = "[running]",     [STATE_PREEMPTED] = "[preempted]",
		[STATE_LOCK_WAIT] = "[lock wait]", [STATE_IO_WAIT] = "[I/O wait]",
		[STATE_SLEEP] = "[sleep]",         [STATE_BLOCKED] = "[blocked]",
	};
	bool running = span->kind == STATE_RUNNING;

	return basis == BY_COMPONENT || (basis == BY_ACTIVITY && running) ? span->component->name
									  : names[span->kind];
}
