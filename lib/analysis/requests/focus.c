#include "lib/analysis/requests/focus.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define SERIES_MAX 4096 /* for an edge; any later ones go unlisted */
#define SERIES_ITEMS_MAX 256

static struct focus_edge *edge_for(struct focus *focus, const struct edge *edge)
{
	void **slot = index_pair_slot(&focus->edge_index, edge, NULL);

	if (!*slot) {
		struct focus_edge *added = *slot = *vec_add(&focus->edges) = NEW(struct focus_edge);

		added->edge = edge;
	}
	return *slot;
}

static void add_item(struct series *series, struct series_item item)
{
	struct series_item *last = series->items.n ? &series->items.at[series->items.n - 1] : NULL;

	if (last && last->edge == item.edge && last->depth == item.depth && !item.untimed)
		last->repeats++;
	else if (series->items.n < SERIES_ITEMS_MAX)
		*vec_add(&series->items) = item;
	else
		series->thinned = true;
}

static int by_edge(const void *a, const void *b)
{
	return COMPARE(((const struct series_item *)a)->edge->index,
		       ((const struct series_item *)b)->edge->index);
}

/* Only the calls that hot stubs counted have no step. Their rows have no timed call. */
static void add_untimed_items(struct series *series, const struct span *span)
{
	size_t first = series->items.n;

	vec_each(row, &span->rows)
		if (row->site->edge && row->record.count > row->record.timed)
			add_item(series,
				 (struct series_item){ .edge = row->site->edge, .untimed = 1 });
	if (series->items.n > first)
		qsort(series->items.at + first, series->items.n - first, sizeof(struct series_item),
		      by_edge);
}

/* The first call among the steps is the focused one. */
static struct series series_of(const struct span *span)
{
	struct series series = { .thinned = span->record.flags & SPAN_THINNED };
	VEC(int64_t) open_ends = { 0 };

	vec_each(step, &span->steps) {
		if (step->kind != STEP_CALL || !step->site->edge ||
		    (span->record.flags & SPAN_THINNED))
			continue;
		while (open_ends.n > 1 && open_ends.at[open_ends.n - 1] <= step->start_ns)
			open_ends.n--;
		if (open_ends.n)
			add_item(&series, (struct series_item){ .edge = step->site->edge,
								.depth = open_ends.n - 1,
								.repeats = 1 });
		*vec_add(&open_ends) = step->end_ns;
	}
	vec_free(&open_ends);
	add_untimed_items(&series, span);
	return series;
}

static struct series *find_series(struct focus_edge *sums, const struct span *span)
{
	struct series made = series_of(span);

	/* One more item makes the key, so that it is never empty. */
	vec_add(&made.items)->repeats = made.thinned;

	size_t size = made.items.n-- * sizeof(*made.items.at);
	struct series *found = index_find(sums->series_index, made.items.at, size);

	if (found || sums->series.n >= SERIES_MAX) {
		vec_free(&made.items);
		return found;
	}
	found = *vec_add(&sums->series) = NEW(struct series);
	*found = made;
	return *index_slot(&sums->series_index, made.items.at, size) = found;
}

static void add_caller(struct focus_edge *sums, const struct site *site, double weight,
		       double duration_ns)
{
	void **slot = index_pair_slot(&sums->caller_index, site->function, NULL);

	if (!*slot)
		*slot = *vec_add(&sums->callers) = NEW(struct focus_caller);

	struct focus_caller *caller = *slot;

	caller->site = site;
	caller->count += weight;
	caller->total_ns += weight * duration_ns;
}

static void add_nested(struct focus_edge *sums, const struct span_row *row, double weight)
{
	void **slot = index_pair_slot(&sums->nested_index, row->site->edge, NULL);

	if (!*slot)
		*slot = *vec_add(&sums->nested) = NEW(struct focus_nested);

	struct focus_nested *nested = *slot;

	nested->edge = row->site->edge;
	nested->count += weight * (double)row->record.count;
	nested->total_ns += weight * (double)row->record.total_ns;
	nested->blocked_ns += weight * (double)row->record.blocked_ns;
}

static void add_rows(struct focus_edge *sums, struct focus_call *call, const struct span *span)
{
	double weight = (double)span->record.weight;

	vec_each(row, &span->rows) {
		call->duration_ns -= (double)row->record.overhead_ns;
		call->off_cpu_ns +=
			(double)row->record.blocked_ns + (double)row->record.preempted_ns;
		call->nested_calls += (double)row->record.count;
		sums->blocked_ns += weight * (double)row->record.blocked_ns;
		sums->preempted_ns += weight * (double)row->record.preempted_ns;
		if (row->site->edge && row->site->edge != sums->edge)
			add_nested(sums, row, weight);
	}
	call->duration_ns = fmax(call->duration_ns, 0);
	call->nested_calls = fmax(call->nested_calls - 1, 0);
}

static void add_counts(struct focus_edge *sums, const struct record_span *record)
{
	double weight = (double)record->weight;

	distribution_add(&sums->instructions_each, (double)record->instructions, weight);
	distribution_add(&sums->cycles_each, (double)record->cycles, weight);
	sums->instructions += weight * (double)record->instructions;
	sums->cycles += weight * (double)record->cycles;
}

static void add_span(struct focus *focus, const struct span *span)
{
	const struct record_span *record = &span->record;

	if (!(record->flags & SPAN_FOCUS))
		return;

	struct focus_edge *sums = edge_for(focus, span->site->edge);
	struct series *series = record->flags & SPAN_BARE ? NULL : find_series(sums, span);
	double weight = (double)record->weight;
	struct focus_call call = { .thread = span->thread,
				   .site = span->site,
				   .series = series,
				   .record = *record,
				   .duration_ns = (double)record->duration_ns };

	add_rows(sums, &call, span);
	if (record->flags & SPAN_BARE)
		call.nested_calls = call.off_cpu_ns = NAN;
	if (record->flags & SPAN_COUNTED)
		add_counts(sums, record);
	distribution_add(&sums->durations, call.duration_ns, weight);
	sums->total_ns += weight * call.duration_ns;
	add_caller(sums, span->site, weight, call.duration_ns);
	if (series) {
		series->count += weight;
		series->total_ns += weight * call.duration_ns;
	}
	focus->sampled |= record->weight > 1;
	if (focus->calls.n < focus->calls_wanted)
		*vec_add(&focus->calls) = call;
}

#define LARGEST_FIRST(type, field)                                 \
	static int larger_##type(const void *a, const void *b)     \
	{                                                          \
		return COMPARE((*(struct type *const *)b)->field,  \
			       (*(struct type *const *)a)->field); \
	}

LARGEST_FIRST(series, count)
LARGEST_FIRST(focus_caller, total_ns)
LARGEST_FIRST(focus_nested, total_ns)
LARGEST_FIRST(focus_edge, total_ns)

static int earlier_call(const void *first, const void *second)
{
	const struct focus_call *a = first, *b = second;

	return COMPARE(a->thread->run, b->thread->run)
		       ?: COMPARE(a->record.start_ns, b->record.start_ns);
}

void focus_init(struct focus *focus, const struct profile *profile, size_t calls_wanted)
{
	*focus = (struct focus){ .calls_wanted = calls_wanted };
	profile_each(run, &profile->selected)
		vec_each(span, &run->timeline->spans)
			add_span(focus, span);
	vec_sort(&focus->edges, larger_focus_edge);
	vec_sort(&focus->calls, earlier_call);
	profile_each(sums, &focus->edges) {
		vec_sort(&sums->series, larger_series);
		vec_sort(&sums->callers, larger_focus_caller);
		vec_sort(&sums->nested, larger_focus_nested);
	}
}

static void free_edge(struct focus_edge *sums)
{
	profile_each(series, &sums->series)
		vec_free(&series->items);
	index_free(&sums->series_index, free);
	index_free(&sums->caller_index, free);
	index_free(&sums->nested_index, free);
	vec_free(&sums->series);
	vec_free(&sums->callers);
	vec_free(&sums->nested);
	distribution_release(&sums->durations);
	distribution_release(&sums->instructions_each);
	distribution_release(&sums->cycles_each);
	free(sums);
}

void focus_release(struct focus *focus)
{
	profile_each(sums, &focus->edges)
		free_edge(sums);
	index_free(&focus->edge_index, NULL);
	vec_free(&focus->edges);
	vec_free(&focus->calls);
}
