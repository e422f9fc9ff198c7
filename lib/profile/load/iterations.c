/* Iterations, and the requests and focused calls that were kept in detail. */
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/latency.h"
#include "lib/profile/load/loader.h"
#include "lib/profile/load/serving.h"

#define SPAN_PARTS_MAX (1 << 20) /* rows, and steps likewise */
#define SPAN_WEIGHT_MAX (1LL << 40)
/* Past these, a run's iterations are grouped, and its commonest spans thinned. */
#define ITERATIONS_MAX (1 << 19)
#define SPAN_BYTES_MAX ((size_t)96 << 20)

static void add_latency(struct loader *loader, const struct record_latency *bucket)
{
	const int64_t key[] = { (int64_t)loader->profile->runs.n, bucket->low_ns,
				bucket->width_ns };
	void **slot = index_slot(&loader->buckets, key, sizeof(key));
	struct timeline *timeline = loader->run->timeline;

	if (!*slot) {
		*(size_t *)(*slot = NEW(size_t)) = timeline->latencies.n;
		*vec_add(&timeline->latencies) =
			(struct record_latency){ bucket->low_ns, .width_ns = bucket->width_ns };
	}

	struct record_latency *sum = &timeline->latencies.at[*(size_t *)*slot];

	sum->count = add_saturating(sum->count, bucket->count);
}

/* An iteration that joins a group needs its place in the histogram. */
static void leave_latency(struct loader *loader, const struct record_iteration *record)
{
	struct record_latency bucket = latency_bucket(
		latency_bucket_of(without_overhead(record->total_ns, record->overhead_ns)));

	bucket.count = 1;
	if (record->count == 1)
		add_latency(loader, &bucket);
}

static void append_iteration(struct loader *loader, struct iteration next)
{
	struct timeline *timeline = loader->run->timeline;
	struct iteration *last = timeline->iterations.n
					 ? &timeline->iterations.at[timeline->iterations.n - 1]
					 : NULL;

	if (!last || last->record.count >= loader->thinning.group) {
		struct iteration *added = vec_add(&timeline->iterations);

		*added = next;
		return;
	}
	leave_latency(loader, &last->record);
	leave_latency(loader, &next.record);
	last->thread = last->thread == next.thread ? next.thread : NULL;
	last->record.count = add_saturating(last->record.count, next.record.count);
	last->record.total_ns = add_saturating(last->record.total_ns, next.record.total_ns);
	last->record.overhead_ns =
		add_saturating(last->record.overhead_ns, next.record.overhead_ns);
	last->record.max_ns = MAX(last->record.max_ns, next.record.max_ns);
	last->record.site = last->record.site == next.record.site ? next.record.site : 0;
	last->record.end_ns = next.record.end_ns;
}

static struct octave *octave_of(struct loader *loader, const struct span *span)
{
	return &loader->thinning.octaves[63 - __builtin_clzll(span->record.duration_ns | 1)];
}

static size_t bytes_of(const struct span *span)
{
	return sizeof(*span) + span->rows.cap * sizeof(*span->rows.at) +
	       span->steps.cap * sizeof(*span->steps.at);
}

static void drop_span(struct loader *loader, struct span *span)
{
	octave_of(loader, span)->bytes -= bytes_of(span);
	loader->thinning.bytes -= bytes_of(span);
	span_release(span);
}

static void forget_inferred(struct loader *loader)
{
	struct timeline *timeline = loader->run->timeline;
	size_t kept = 0;

	iterations_flush(loader);
	vec_each(span, &timeline->spans) {
		if (span->record.flags & SPAN_INFERRED)
			drop_span(loader, span);
		else
			timeline->spans.at[kept++] = *span;
	}
	timeline->spans.n = kept;
	timeline->iterations.n = 0;
	vec_each(bucket, &timeline->latencies)
		bucket->count = 0;
}

static void add_iteration(struct loader *loader, const struct record_iteration *record)
{
	const struct task *task = loader_task(loader, record->thread);
	struct timeline *timeline = loader->run->timeline;

	progress_pass_over(loader, record);
	if (record->count <= 0 || !time_in_range(loader->run, record->end_ns) ||
	    (task && !task->selected))
		return;
	if (timeline->iteration_kind == ITERATION_INFERRED && record->kind != ITERATION_INFERRED)
		forget_inferred(loader);
	timeline->iteration_kind = (enum iteration_kind)record->kind;
	append_iteration(loader, (struct iteration){ task ? task->thread : NULL, *record });
	while (timeline->iterations.n > ITERATIONS_MAX && loader->thinning.group < INT64_MAX / 2) {
		size_t count = timeline->iterations.n;

		loader->thinning.group = 2 * MAX(loader->thinning.group, 1);
		timeline->iterations.n = 0;
		for (size_t i = 0; i < count; i++)
			append_iteration(loader, timeline->iterations.at[i]);
	}
}

/* Halves the spans of the power of two of durations that takes most room. The rare ones stay. */
static void thin_spans(struct loader *loader)
{
	struct timeline *timeline = loader->run->timeline;
	struct octave *fullest = loader->thinning.octaves;
	size_t kept = 0, seen = 0;

	for (size_t i = 0; i < ARRAY_SIZE(loader->thinning.octaves); i++)
		if (loader->thinning.octaves[i].bytes > fullest->bytes)
			fullest = &loader->thinning.octaves[i];
	fullest->halvings++;
	vec_each(span, &timeline->spans) {
		bool halved = octave_of(loader, span) == fullest;

		if (halved && seen++ % 2) {
			drop_span(loader, span);
			continue;
		}
		span->record.weight =
			add_saturating(span->record.weight, halved ? span->record.weight : 0);
		timeline->spans.at[kept++] = *span;
	}
	timeline->spans.n = kept;
}

void iterations_flush(struct loader *loader)
{
	struct span *span = &loader->span;

	if (!span->thread)
		return;

	struct octave *octave = octave_of(loader, span);
	int64_t stride = 1LL << MIN(octave->halvings, 20);

	if (octave->seen++ % stride) {
		span_release(span);
	} else {
		span->record.weight *= stride;
		octave->bytes += bytes_of(span);
		loader->thinning.bytes += bytes_of(span);
		*vec_add(&loader->run->timeline->spans) = *span;
	}
	*span = (struct span){ 0 };
	if (loader->thinning.bytes > SPAN_BYTES_MAX)
		thin_spans(loader);
}

void iterations_end_run(struct loader *loader)
{
	iterations_flush(loader);
	if (loader->run->timeline->iteration_kind == ITERATION_INFERRED &&
	    !serving_is_its_purpose(loader->run))
		forget_inferred(loader);
}

static void begin_span(struct loader *loader, const struct record_span *record)
{
	const struct task *task = loader_task(loader, record->thread);
	const struct site *site = loader_site(loader, record->site);

	iterations_flush(loader);
	if (task && task->selected && record->weight >= 1 && record->weight <= SPAN_WEIGHT_MAX &&
	    record->duration_ns >= 0 && (!(record->flags & SPAN_FOCUS) || (site && site->edge)) &&
	    time_in_range(loader->run, add_saturating(record->start_ns, record->duration_ns)))
		loader->span = (struct span){ *record, task->thread, .site = site };
}

static void add_row(struct loader *loader, const struct record_span_calls *row)
{
	const struct task *task = loader_task(loader, row->thread);
	struct site *site = loader_site(loader, row->site);

	if (task && site && loader->span.rows.n < SPAN_PARTS_MAX)
		*vec_add(&loader->span.rows) = (struct span_row){ task->thread, site, *row };
}

static void add_step(struct loader *loader, const struct record_step *step)
{
	const struct task *task = loader_task(loader, step->thread);
	const struct site *site = loader_site(loader, step->site);
	int64_t start_ns = add_saturating(loader->span.record.start_ns, step->offset_ns);

	if (!task || step->kind < 0 || step->kind >= STEP_KINDS || step->duration_ns < 0 ||
	    (!site && step->kind != STEP_LEG) || loader->span.steps.n >= SPAN_PARTS_MAX)
		return;
	*vec_add(&loader->span.steps) =
		(struct span_step){ .thread = task->thread,
				    .site = site,
				    .kind = (enum step_kind)step->kind,
				    .start_ns = start_ns,
				    .end_ns = add_saturating(start_ns, step->duration_ns) };
}

void iterations_take(struct loader *loader, const struct record *record)
{
	if (record->kind == RECORD_ITERATION)
		add_iteration(loader, &record->iteration);
	else if (record->kind == RECORD_SPAN)
		begin_span(loader, &record->span);
	else if (record->kind == RECORD_SPAN_CALLS && loader->span.thread)
		add_row(loader, &record->span_calls);
	else if (record->kind == RECORD_STEP && loader->span.thread)
		add_step(loader, &record->step);
	else if (record->kind == RECORD_LATENCY && record->latency.count > 0 &&
		 time_in_range(loader->run, record->latency.end_ns))
		add_latency(loader, &record->latency);
}
