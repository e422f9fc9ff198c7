/* Iterations, and the requests and focused calls that were kept in detail. */
#include "lib/profile/load/loader.h"

#define SPAN_PARTS_MAX (1 << 20) /* rows, and steps likewise */
#define SPAN_WEIGHT_MAX (1LL << 40)

static bool ended_in_range(const struct loader *loader, int64_t end_ns)
{
	return loader->run->selected && end_ns >= loader->from_ns && end_ns < loader->to_ns;
}

static void show_iteration(struct loader *loader, const struct record_iteration *iteration)
{
	const struct observer *observer = &loader->options->observer;
	const struct task *task = loader_task(loader, iteration->thread);

	if (observer->iteration && iteration->count > 0 &&
	    ended_in_range(loader, iteration->end_ns) && (!task || task->selected))
		observer->iteration(observer->context, task ? task->thread : NULL, iteration);
}

static int64_t scaled(int64_t figure, double weight)
{
	return (int64_t)fmax(-0x1p62, fmin(0x1p62, (double)figure * weight));
}

/* As if an epoch had held the row so many times. */
static void add_to_profile(struct loader *loader, const struct record_span_calls *row,
			   double weight)
{
	const struct record calls = { .kind = RECORD_CALLS,
				      .calls = { .thread = row->thread,
						 .site = row->site,
						 .count = scaled(row->count, weight),
						 .timed = scaled(row->timed, weight),
						 .total_ns = scaled(row->total_ns, weight),
						 .context_ns = scaled(row->context_ns, weight),
						 .estimated_ns = scaled(row->estimated_ns, weight),
						 .overhead_ns = scaled(row->overhead_ns, weight),
						 .max_ns = row->max_ns } };
	const struct record off = { .kind = RECORD_OFF_CPU,
				    .off_cpu = { .thread = row->thread,
						 .site = row->site,
						 .blocked_ns = scaled(row->blocked_ns, weight),
						 .preempted_ns = scaled(row->preempted_ns, weight),
						 .blocks = scaled(row->blocks, weight),
						 .preemptions =
							 scaled(row->preemptions, weight) } };

	rows_add(loader, &calls, 0, 0);
	rows_add(loader, &off, 0, 0);
}

void iterations_flush(struct loader *loader)
{
	const struct observer *observer = &loader->options->observer;
	const struct span_choice *choice = loader->options->selection.spans;
	struct span *span = &loader->span;

	if (span->thread && observer->span)
		observer->span(observer->context, span);

	double weight = span->thread && choice ? choice->weight(span, choice->context) : 0;

	for (size_t i = 0; weight > 0 && i < span->rows.n; i++)
		add_to_profile(loader, &span->rows.at[i].record, weight);
	span->thread = NULL;
	span->rows.n = span->steps.n = 0;
}

static void begin_span(struct loader *loader, const struct record_span *record)
{
	const struct task *task = loader_task(loader, record->thread);
	const struct site *site = loader_site(loader, record->site);
	bool wanted = loader->options->observer.span || loader->options->selection.spans;

	iterations_flush(loader);
	if (!wanted || !task || !task->selected || record->weight < 1 ||
	    record->weight > SPAN_WEIGHT_MAX || record->duration_ns < 0 ||
	    ((record->flags & SPAN_FOCUS) && !(site && site->edge)) ||
	    !ended_in_range(loader, add_saturating(record->start_ns, record->duration_ns)))
		return;
	loader->span.record = *record;
	loader->span.thread = task->thread;
	loader->span.site = site;
}

static void add_row(struct loader *loader, const struct record_span_calls *row)
{
	const struct task *task = loader_task(loader, row->thread);
	const struct site *site = loader_site(loader, row->site);

	if (task && site && loader->span.rows.n < SPAN_PARTS_MAX)
		*vec_add(&loader->span.rows) = (struct span_row){ site, *row };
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
	const struct observer *observer = &loader->options->observer;

	if (record->kind == RECORD_ITERATION)
		show_iteration(loader, &record->iteration);
	else if (record->kind == RECORD_SPAN)
		begin_span(loader, &record->span);
	else if (record->kind == RECORD_SPAN_CALLS && loader->span.thread)
		add_row(loader, &record->span_calls);
	else if (record->kind == RECORD_STEP && loader->span.thread)
		add_step(loader, &record->step);
	else if (record->kind == RECORD_LATENCY && observer->latency && record->latency.count > 0 &&
		 ended_in_range(loader, record->latency.end_ns))
		observer->latency(observer->context, &record->latency);
}
