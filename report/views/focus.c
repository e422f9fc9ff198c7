/* The calls that scaler-record --focus recorded one by one. */
#include "lib/analysis/requests/focus.h"

#include <errno.h>
#include <stdio.h>

#include "lib/analysis/hot/counters.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/sections/parts.h"
#include "report/sections/requests.h"

#define CALLS_LISTED 1000000
#define SERIES_LISTED 20
#define SERIES_WIDTH 50 /* that is sure to fit its table */

static const struct column edge_columns[] = {
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component",
	  .title = "Component",
	  .unit = UNIT_NAME,
	  .flags = COLUMN_OWNER,
	  .spare = 2 },
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME, .spare = 4 },
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "min_ns", .unit = UNIT_NS },
	{ .key = "p50_ns", .title = "p50", .unit = UNIT_NS },
	{ .key = "p90_ns", .unit = UNIT_NS },
	{ .key = "p99_ns", .title = "p99", .unit = UNIT_NS },
	{ .key = "max_ns", .title = "Max", .unit = UNIT_NS, .spare = 1 },
	{ .key = "blocked_ns",
	  .title = "Blocked",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE,
	  .spare = 3 },
	{ .key = "preempted_ns", .unit = UNIT_NS },
	{ .key = "ipc", .title = "IPC", .unit = UNIT_RATIO },
	{ .key = "ipc_exact", .unit = UNIT_FLAG },
	{ .key = "counted", .unit = UNIT_COUNT },
	{ .key = "instructions", .unit = UNIT_COUNT },
	{ .key = "cycles", .unit = UNIT_COUNT },
	{ .key = "p50_instructions", .unit = UNIT_COUNT },
	{ .key = "p50_cycles", .unit = UNIT_COUNT },
	{ .key = "histogram", .unit = UNIT_TABLE },
	{ .key = "callers", .unit = UNIT_TABLE },
	{ .key = "nested", .unit = UNIT_TABLE },
	{ .key = "series", .unit = UNIT_TABLE },
	{ 0 },
};

static const struct column caller_columns[] = {
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "mean_ns", .title = "Mean", .unit = UNIT_NS },
	{ .key = "function", .title = "Called from", .unit = UNIT_SYMBOL },
	{ 0 },
};

static const struct column nested_columns[] = {
	{ .key = "calls_each", .title = "Per call", .unit = UNIT_RATIO },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "blocked_ns", .title = "Blocked", .unit = UNIT_NS, .flags = COLUMN_SPARSE },
	{ .key = "function", .title = "Nested call", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "count", .unit = UNIT_COUNT },
	{ 0 },
};

static const struct column series_columns[] = {
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "share", .title = "Share", .unit = UNIT_SHARE },
	{ .key = "mean_ns", .title = "Mean", .unit = UNIT_NS },
	{ .key = "series", .title = "Series of nested calls", .unit = UNIT_NAME },
	{ 0 },
};

static const struct column call_columns[] = {
	{ .key = "start_ns", .title = "At", .unit = UNIT_NS },
	{ .key = "duration_ns", .title = "Took", .unit = UNIT_NS },
	{ .key = "off_cpu_ns", .title = "Off CPU", .unit = UNIT_NS, .spare = 2 },
	{ .key = "tid", .title = "Thread", .unit = UNIT_ID, .spare = 3 },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "called_from", .title = "From", .unit = UNIT_SYMBOL, .spare = 1 },
	{ .key = "nested_calls", .title = "Nested", .unit = UNIT_COUNT },
	{ .key = "instructions", .title = "Instructions", .unit = UNIT_COUNT },
	{ .key = "cycles", .unit = UNIT_COUNT },
	{ .key = "series", .title = "Series", .unit = UNIT_NAME, .spare = 4 },
	{ 0 },
};

/* "open, parse(malloc x3), close; unordered: memcpy" */
static char *series_text(const struct series *series)
{
	char *text = NULL;
	size_t size, depth = 0;
	FILE *out = open_memstream(&text, &size);
	const struct series_item *last = NULL;

	if (!out)
		abort();
	vec_each(item, &series->items) {
		CLEANUP(freep) char *name = symbol_in_sentence(item->edge->symbol);

		for (; depth > item->depth; depth--)
			fputc(')', out);
		if (item->untimed && !(last && last->untimed))
			fputs(last ? "; unordered: " : "unordered: ", out);
		else if (last)
			fputs(item->depth > depth ? "(" : ", ", out);
		fputs(name, out);
		if (item->repeats > 1)
			fprintf(out, " x%zu", item->repeats);
		depth = item->depth;
		last = item;
	}
	for (; depth > 0; depth--)
		fputc(')', out);
	if (series->thinned)
		fputs(last ? ", and more" : "(too many to list)", out);
	else if (!last)
		fputs("(none)", out);
	fclose(out);
	return text;
}

static const char *calling_name(const struct site *site)
{
	return site->function ? site->function->name : site->edge->caller->name;
}

static void table_series(struct table *table, const struct focus_edge *sums)
{
	for (size_t i = 0; i < sums->series.n && i < SERIES_LISTED; i++) {
		const struct series *series = sums->series.at[i];
		CLEANUP(freep) char *text = series_text(series);

		table_row(table);
		table_number(table, "count", series->count);
		table_number(table, "share", series->count / sums->durations.count);
		table_number(table, "mean_ns", series->total_ns / series->count);
		table_text(table, "series", text);
	}
}

static void table_callers(struct table *table, const struct focus_edge *sums)
{
	profile_each(caller, &sums->callers) {
		table_row(table);
		table_number(table, "count", caller->count);
		table_number(table, "mean_ns", caller->total_ns / caller->count);
		table_text(table, "function", calling_name(caller->site));
	}
}

static void table_nested(struct table *table, const struct profile *profile,
			 const struct focus_edge *sums)
{
	profile_each(nested, &sums->nested) {
		table_row(table);
		table_number(table, "calls_each", nested->count / sums->durations.count);
		table_number(table, "count", nested->count);
		table_guess(table, "total_ns",
			    nested->edge->timing == TIMING_NONE ? NAN : fmax(nested->total_ns, 0),
			    nested->edge->timing != TIMING_EXACT);
		table_number(table, "blocked_ns", profile->has_switches ? nested->blocked_ns : NAN);
		table_text(table, "function", nested->edge->symbol);
		table_text(table, "component", nested->edge->callee->name);
	}
}

static void table_counts(struct table *table, const struct profile *profile,
			 struct focus_edge *sums)
{
	bool exact = sums->cycles > 0;
	const struct tally *sampled = tally_or_empty(sums->edge->figures.tally);

	table_number(table, "counted", sums->cycles_each.count);
	table_number(table, "ipc_exact", exact);
	if (!exact) {
		table_guess(table, "ipc",
			    counters_ratio(profile, sampled, PERF_MEANS_INSTRUCTIONS).value, true);
		return;
	}
	table_number(table, "ipc", sums->instructions / sums->cycles);
	table_number(table, "instructions", sums->instructions);
	table_number(table, "cycles", sums->cycles);
	table_number(table, "p50_instructions",
		     distribution_quantile(&sums->instructions_each, 0.5));
	table_number(table, "p50_cycles", distribution_quantile(&sums->cycles_each, 0.5));
}

static void table_edge(struct table *table, const struct profile *profile, struct focus_edge *sums,
		       bool sampled)
{
	struct distribution *durations = &sums->durations;

	table_row(table);
	table_text(table, "function", sums->edge->symbol);
	table_text(table, "component", sums->edge->callee->name);
	table_text(table, "caller", sums->edge->caller->name);
	table_guess(table, "count", durations->count, sampled);
	table_guess(table, "total_ns", sums->total_ns, sampled);
	table_number(table, "min_ns", distribution_quantile(durations, 0));
	table_number(table, "p50_ns", distribution_quantile(durations, 0.5));
	table_number(table, "p90_ns", distribution_quantile(durations, 0.9));
	table_number(table, "p99_ns", distribution_quantile(durations, 0.99));
	table_number(table, "max_ns", distribution_quantile(durations, 1));
	table_number(table, "blocked_ns", profile->has_switches ? sums->blocked_ns : NAN);
	table_number(table, "preempted_ns", profile->has_switches ? sums->preempted_ns : NAN);
	table_counts(table, profile, sums);
	table_histogram(table_nest(table, "histogram", histogram_columns), durations);
	table_callers(table_nest(table, "callers", caller_columns), sums);
	table_nested(table_nest(table, "nested", nested_columns), profile, sums);
	table_series(table_nest(table, "series", series_columns), sums);
}

static struct table *text_table(struct page *page, const struct column *columns)
{
	struct table *table = page_table(page, NULL, columns);

	table->shown = ROWS_FEW;
	return table;
}

/* What JSON has for every edge, text has for one. */
static void add_close_up(struct page *page, const struct profile *profile, struct focus_edge *sums)
{
	CLEANUP(freep) char *name = symbol_in_sentence(sums->edge->symbol);
	struct table *histogram = page_table(page, NULL, histogram_columns);

	table_title(histogram, "Durations of %s, called by %s", name, sums->edge->caller->name);
	table_histogram(histogram, &sums->durations);
	if (sums->cycles > 0)
		page_add(page, SECTION_SENTENCE,
			 "The median call takes %s instructions and %s cycles in user mode; %s of "
			 "%s calls read the counters.",
			 format_count(distribution_quantile(&sums->instructions_each, 0.5)).text,
			 format_count(distribution_quantile(&sums->cycles_each, 0.5)).text,
			 format_count(sums->cycles_each.count).text,
			 format_count(sums->durations.count).text);
	table_callers(text_table(page, caller_columns), sums);
	if (!sums->nested.n)
		return;
	table_nested(text_table(page, nested_columns), profile, sums);
	table_series(text_table(page, series_columns), sums);

	CLEANUP(freep) char *commonest = sums->series.n ? series_text(sums->series.at[0]) : NULL;

	if (commonest && strlen(commonest) > SERIES_WIDTH)
		page_add(page, SECTION_SENTENCE, "The commonest, in full: %s.", commonest);
}

static void add_calls(struct page *page, const struct profile *profile, const struct focus *focus)
{
	struct table *table = page_table(page, "focused_calls", call_columns);

	table->shown = ROWS_MANY;
	vec_each(call, &focus->calls) {
		CLEANUP(freep) char *series = call->series ? series_text(call->series) : NULL;
		bool counted = call->record.flags & SPAN_COUNTED;

		table_row(table);
		table_number(table, "start_ns",
			     span_offset_ns(profile, call->thread, call->record.start_ns));
		table_number(table, "duration_ns", call->duration_ns);
		table_number(table, "off_cpu_ns", profile->has_switches ? call->off_cpu_ns : NAN);
		table_number(table, "tid", (double)call->thread->tid);
		table_text(table, "function", call->site->edge->symbol);
		table_text(table, "component", call->site->edge->callee->name);
		table_text(table, "called_from", calling_name(call->site));
		table_number(table, "nested_calls", call->nested_calls);
		table_number(table, "instructions",
			     counted ? (double)call->record.instructions : NAN);
		table_number(table, "cycles", counted ? (double)call->record.cycles : NAN);
		table_text(table, "series", series);
	}
	if (focus->calls.n == focus->calls_wanted)
		page_add(page, SECTION_WARNING,
			 "Only the first %s calls are listed; choose others with --from.",
			 format_count(CALLS_LISTED).text);
}

static struct focus_edge *chosen_edge(const struct focus *focus, const char *symbol)
{
	profile_each(sums, &focus->edges)
		if (!*symbol || !strcmp(symbol, sums->edge->symbol))
			return sums;
	return NULL;
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	CLEANUP(focus_release)
	struct focus focus = { 0 };
	const char *symbol = request_flag(request, "focus") ?: "";
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	focus_init(&focus, profile, request_flag(request, "each") ? CALLS_LISTED : 0);

	struct focus_edge *chosen = chosen_edge(&focus, symbol);

	if (!chosen && *symbol)
		return error_set(err, -ESRCH,
				 "no call of %s was recorded; --focus lists those that were",
				 symbol);
	page_introduce(page, profile);
	if (focus.calls_wanted) {
		add_calls(page, profile, &focus);
		return 0;
	}

	struct table *table = page_table(page, "focus", edge_columns);

	table->json_only = !chosen;
	table->shown = 2 * (size_t)ROWS_FEW;
	profile_each(sums, &focus.edges)
		table_edge(table, profile, sums, focus.sampled);
	if (!chosen) {
		page_add(page, SECTION_SENTENCE,
			 "There are no focused calls: record with --focus PATTERN.");
		return 0;
	}
	add_close_up(page, profile, chosen);

	CLEANUP(freep) char *command = request_command(request, "focus", NULL);

	page_add(page, SECTION_NEXT, "%s --each", command);
	return 0;
}

static const struct flag flags[] = {
	{ .name = "each", .help = "for --focus: every call, in order" },
	{ 0 },
};

const struct view focus_view = {
	.flag = { .name = "focus",
		  .argument = "SYMBOL",
		  .optional = true,
		  .help = "the durations, IPC and nested calls of those recorded with --focus" },
	.flags = flags,
	.build = build,
};
