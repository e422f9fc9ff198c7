#include "report/sections/requests.h"

#include <assert.h>

#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/sections/parts.h"

#define BAR_WIDTH 40
#define STEPS_SHOWN 12 /* so that they fit the first screen */
#define INDENT_MAX 12

const struct column histogram_columns[] = {
	{ .key = "from_ns", .title = "From", .unit = UNIT_NS },
	{ .key = "to_ns", .title = "Below", .unit = UNIT_NS },
	{ .key = "count", .title = "Count", .unit = UNIT_COUNT },
	{ .key = "share", .title = "Share", .unit = UNIT_SHARE },
	{ .key = "bar", .title = " ", .unit = UNIT_WORD, .spare = 1 },
	{ 0 },
};

void table_histogram(struct table *table, struct distribution *durations)
{
	static const double factors[] = { 2, 2.5, 2 };
	double least = distribution_quantile(durations, 0);
	double most = distribution_quantile(durations, 1);
	double from = 0, to = 1;

	table->fixed = true;
	for (size_t step = 0; from <= most; step++) {
		double count = to > least ? distribution_between(durations, from, to) : NAN;
		char bar[BAR_WIDTH + 1] = "";

		if (!isnan(count)) {
			memset(bar, '#',
			       (size_t)fmin(ceil(BAR_WIDTH * count / durations->count), BAR_WIDTH));
			table_row(table);
			table_number(table, "from_ns", from);
			table_number(table, "to_ns", to);
			table_number(table, "count", count);
			table_number(table, "share", count / durations->count);
			table_text(table, "bar", bar);
		}
		from = to;
		to *= factors[step % ARRAY_SIZE(factors)];
	}
}

double span_offset_ns(const struct profile *profile, const struct thread *thread, int64_t time_ns)
{
	return (double)time_ns - (double)profile->runs.at[thread->run]->start.start_ns;
}

static const struct column step_columns[] = {
	{ .key = "at_ns", .title = "At", .unit = UNIT_NS },
	{ .key = "duration_ns", .title = "Took", .unit = UNIT_NS },
	{ .key = "tid", .title = "Thread", .unit = UNIT_ID },
	{ .key = "kind", .title = "Event", .unit = UNIT_WORD },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "caller", .title = "From", .unit = UNIT_SYMBOL, .spare = 1 },
	{ .key = "samples", .title = "Samples", .unit = UNIT_COUNT, .spare = 2 },
	{ .key = "depth", .unit = UNIT_COUNT },
	{ 0 },
};

static const struct column untimed_columns[] = {
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME },
	{ 0 },
};

/* Samples of one kind in one function, with no step between them. */
struct sample_run {
	int64_t time_ns, tid;
	const struct function *function;
	bool faults;
	double count, sampled_ns;
};

struct story {
	const struct span *span;
	double ns_per_weight;
	VEC(struct sample_run) samples;
	size_t next_step;
	struct table *table;
	VEC(const struct span_step *) open;
};

static void story_release(struct story *story)
{
	vec_free(&story->samples);
	vec_free(&story->open);
}

static bool is_within(const struct span *span, const struct sample *sample)
{
	vec_each(step, &span->steps)
		if (step->kind == STEP_LEG && step->thread->index == sample->thread->index &&
		    sample->time_ns >= step->start_ns && sample->time_ns < step->end_ns)
			return true;
	return false;
}

static void add_sample(struct story *story, const struct sample *sample)
{
	const struct function *function = stack_function(sample->stack);
	const struct span *span = story->span;
	bool faults = sample->event->counter == PERF_MEANS_PAGE_FAULTS;
	size_t step = story->next_step;

	if ((!sample->main && !faults) || sample->time_ns < span->record.start_ns ||
	    (double)sample->time_ns - (double)span->record.start_ns >
		    (double)span->record.duration_ns ||
	    !is_within(span, sample))
		return;
	while (story->next_step < span->steps.n &&
	       span->steps.at[story->next_step].start_ns <= sample->time_ns)
		story->next_step++;

	size_t count = story->samples.n;
	struct sample_run *last = count ? story->samples.at + count - 1 : NULL;

	assert(!count || story->samples.at);
	if (!last || step != story->next_step || last->function != function ||
	    last->faults != faults || last->tid != sample->thread->tid) {
		last = vec_add(&story->samples);
		*last = (struct sample_run){ sample->time_ns, sample->thread->tid, function,
					     .faults = faults };
	}
	last->count += sample->periods.samples;
	last->sampled_ns += or_zero(story->ns_per_weight * sample_weight(sample));
}

static void begin_row(struct story *story, int64_t time_ns, int64_t tid, const char *kind)
{
	struct table *table = story->table;
	size_t depth = 0, still_open = 0;

	profile_each(step, &story->open) {
		if (step->end_ns <= time_ns)
			continue;
		story->open.at[still_open++] = step;
		depth += step->thread->tid == tid;
	}
	story->open.n = still_open;
	table_row(table);
	table_number(table, "at_ns", (double)time_ns - (double)story->span->record.start_ns);
	table_number(table, "tid", (double)tid);
	table_text(table, "kind", kind);
	table_number(table, "depth", (double)depth);
	table_indent(table, "function", depth < INDENT_MAX ? (int)depth : INDENT_MAX);
}

static void add_step(struct story *story, const struct span_step *step)
{
	static const char *const kinds[STEP_KINDS] = { "call", "blocked", "preempted", "taken up" };
	struct table *table = story->table;
	const struct site *site = step->kind == STEP_LEG ? NULL : step->site;

	begin_row(story, step->start_ns, step->thread->tid, kinds[step->kind]);
	table_number(table, "duration_ns", (double)step->end_ns - (double)step->start_ns);
	if (!site)
		return;
	table_text(table, "component", site->callee->name);
	table_text(table, "function", site->edge ? site->edge->symbol : NULL);
	if (step->kind != STEP_CALL || !site->edge)
		return;
	table_text(table, "caller",
		   site->function ? site->function->name : site->edge->caller->name);
	*vec_add(&story->open) = step;
}

static void add_samples(struct story *story, const struct sample_run *run)
{
	begin_row(story, run->time_ns, run->tid, run->faults ? "fault" : "sample");
	table_guess(story->table, "duration_ns", run->sampled_ns ?: NAN, true);
	table_text(story->table, "function", run->function->name);
	table_text(story->table, "component", run->function->component->name);
	table_number(story->table, "samples", run->count);
}

static void add_steps(struct story *story, struct page *page, const char *key)
{
	const struct span *span = story->span;
	size_t legs = 0, sample = 0;

	story->open.n = 0;
	story->table = page_table(page, key, step_columns);
	vec_each(step, &span->steps)
		legs += step->kind == STEP_LEG;
	if (legs < 2)
		table_hide(story->table, "tid");
	vec_each(step, &span->steps) {
		for (; sample < story->samples.n &&
		       story->samples.at[sample].time_ns < step->start_ns;
		     sample++)
			add_samples(story, &story->samples.at[sample]);
		if (step->kind != STEP_LEG || legs > 1 || (span->record.flags & SPAN_HAS_ID))
			add_step(story, step);
	}
	for (; sample < story->samples.n; sample++)
		add_samples(story, &story->samples.at[sample]);
}

/* A request's first events say little of it, so where not all fit, text lists the longest. */
static void add_events(struct story *story, struct page *page)
{
	add_steps(story, page, "timeline");
	if (story->table->rows.n <= STEPS_SHOWN)
		return;
	story->table->json_only = true;
	add_steps(story, page, NULL);
	table_title(story->table, "Its longest events");
	table_sort(story->table, "duration_ns");
	story->table->shown = STEPS_SHOWN;
}

static int by_function(const void *first, const void *second)
{
	const struct sample_run *a = first, *b = second;

	return COMPARE(a->function->index, b->function->index);
}

static int longer_run(const void *first, const void *second)
{
	const struct sample_run *a = first, *b = second;

	return COMPARE(b->sampled_ns, a->sampled_ns) ?: by_function(a, b);
}

/* Code that calls nothing is no event, however long it runs, but its samples add up. */
static void say_where_it_ran(struct page *page, const struct story *story)
{
	VEC(struct sample_run) sums = { 0 };
	CLEANUP(freep) char *list = NULL;
	size_t count = 0;

	vec_each(run, &story->samples)
		if (run->sampled_ns > 0)
			*vec_add(&sums) = *run;
	vec_sort(&sums, by_function);
	vec_each(run, &sums) {
		if (count && sums.at[count - 1].function == run->function) {
			sums.at[count - 1].sampled_ns += run->sampled_ns;
			sums.at[count - 1].count += run->count;
		} else {
			sums.at[count++] = *run;
		}
	}
	sums.n = count;
	vec_sort(&sums, longer_run);
	for (size_t i = 0; i < count && i < NAMED_IN_TEXT; i++) {
		CLEANUP(freep) char *name = symbol_in_sentence(sums.at[i].function->name);
		CLEANUP(freep) char *before = list;

		list = mem_format("%s%s%s (%s)", before ?: "", before ? ", " : "", name,
				  format_count(sums.at[i].count).text);
	}
	if (list)
		page_add(page, SECTION_SENTENCE, "Most samples: %s.", list);
	vec_free(&sums);
}

static void say_time_off_cpu(struct page *page, const struct span *span)
{
	double blocked_ns = 0, preempted_ns = 0;

	vec_each(row, &span->rows) {
		blocked_ns += (double)row->record.blocked_ns;
		preempted_ns += (double)row->record.preempted_ns;
	}
	if (blocked_ns + preempted_ns > 0)
		page_add(page, SECTION_SENTENCE, "Off the CPU: %s blocked, %s preempted.",
			 format_ns(blocked_ns).text, format_ns(preempted_ns).text);
}

static void add_untimed_calls(struct page *page, const struct span *span)
{
	struct table *table = page_table(page, "untimed_calls", untimed_columns);

	table_title(table, "Hot calls, which were counted but not put in order");
	vec_each(row, &span->rows) {
		const struct edge *edge = row->site->edge;

		if (!edge || row->record.count <= row->record.timed)
			continue;
		table_row(table);
		table_number(table, "count", (double)row->record.count - (double)row->record.timed);
		table_text(table, "function", edge->symbol);
		table_text(table, "component", edge->callee->name);
		table_text(table, "caller", edge->caller->name);
	}
	table_sort(table, "count");
	table->shown = NAMED_IN_TEXT;
	table->json_only = !table->rows.n;
}

void page_request_timeline(struct page *page, const struct profile *profile,
			   const struct span *span)
{
	static const struct column columns[] = {
		{ .key = "index", .unit = UNIT_ID },
		{ .key = "id", .unit = UNIT_NAME },
		{ .key = "start_ns", .unit = UNIT_NS },
		{ .key = "duration_ns", .unit = UNIT_NS },
		{ .key = "tid", .unit = UNIT_ID },
		{ .key = "overhead_ns", .unit = UNIT_NS },
		{ 0 },
	};
	CLEANUP(story_release)
	struct story story = { span, .ns_per_weight = profile->ns_per_weight };
	const struct record_span *record = &span->record;

	vec_each(interval, &profile->runs.at[span->thread->run]->timeline->intervals)
		vec_each(sample, &interval->samples)
			add_sample(&story, sample);

	CLEANUP(freep)
	char *id = record->flags & SPAN_HAS_ID ? mem_format("%llu", (unsigned long long)record->id)
					       : NULL;
	double start_ns = span_offset_ns(profile, span->thread, record->start_ns);
	double took_ns = (double)without_overhead(record->duration_ns, record->overhead_ns);
	struct table *figures = page_figures(page, "request", columns);

	figures->json_only = true;
	table_number(figures, "index", (double)record->index);
	table_text(figures, "id", id);
	table_number(figures, "start_ns", start_ns);
	table_number(figures, "duration_ns", took_ns);
	table_number(figures, "overhead_ns",
		     record->overhead_ns > 0 ? (double)record->overhead_ns : NAN);
	table_number(figures, "tid", (double)span->thread->tid);
	page_add(page, SECTION_SENTENCE, "Request %lld%s%s%s began %s into the run and took %s.",
		 (long long)record->index, id ? " (id " : "", id ? id : "", id ? ")" : "",
		 format_ns(start_ns).text, format_ns(took_ns).text);
	say_time_off_cpu(page, span);
	say_where_it_ran(page, &story);
	if (record->flags & SPAN_THINNED)
		page_add(page, SECTION_NOTE,
			 "It made so many calls that only the longer were kept.");
	add_events(&story, page);
	add_untimed_calls(page, span);
}
