/* When one run got slower or faster, and why. */
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/analysis/phases/changes.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/names.h"
#include "report/reasons/sections.h"
#include "report/sections/comparison.h"
#include "report/sections/finding_words.h"
#include "report/sections/findings.h"
#include "report/sections/parts.h"

#define CHART_WIDTH 64
#define CHART_HEIGHT 6
#define CHART_RANGE_MIN 0.3 /* of its lowest time, so that noise is not drawn as hills */
#define SERIES_ROWS_MAX 600
#define FINDINGS_EXPLAINED 2
#define TIMES_MIN 10 /* a larger factor is lost in a percentage */

static const struct column phase_columns[] = {
	{ .key = "trend", .unit = UNIT_WORD },
	{ .key = "iterations", .unit = UNIT_COUNT },
	{ .key = "pace", .unit = UNIT_SYMBOL },
	{ 0 },
};

static const struct column change_columns[] = {
	{ .key = "at_ns", .title = "At", .unit = UNIT_NS },
	{ .key = "at_iteration", .title = "Iteration", .unit = UNIT_COUNT },
	{ .key = "kind", .title = "Kind", .unit = UNIT_WORD },
	{ .key = "shape", .title = "Shape", .unit = UNIT_WORD },
	{ .key = "before_ns", .title = "Before", .unit = UNIT_NS },
	{ .key = "after_ns", .title = "After", .unit = UNIT_NS },
	{ .key = "cause", .title = "Cause", .unit = UNIT_WORD, .spare = 1 },
	{ .key = "reason", .title = "Reason", .unit = UNIT_WORD },
	{ .key = "change", .unit = UNIT_RATIO },
	{ .key = "until_ns", .unit = UNIT_NS },
	{ .key = "findings", .unit = UNIT_TABLE },
	{ .key = "suspects", .unit = UNIT_TABLE },
	{ 0 },
};

static const struct column suspect_columns[] = {
	{ .key = "name", .unit = UNIT_WORD },    { .key = "ruled_out", .unit = UNIT_FLAG },
	{ .key = "before", .unit = UNIT_RATIO }, { .key = "after", .unit = UNIT_RATIO },
	{ .key = "unit", .unit = UNIT_WORD },    { 0 },
};

static const struct column share_columns[] = {
	{ .key = "at_ns", .title = "At", .unit = UNIT_NS },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME },
	{ .key = "before", .title = "Before", .unit = UNIT_SHARE },
	{ .key = "after", .title = "After", .unit = UNIT_SHARE },
	{ 0 },
};

static const struct column series_columns[] = {
	{ .key = "from_ns", .unit = UNIT_NS },      { .key = "to_ns", .unit = UNIT_NS },
	{ .key = "iteration", .unit = UNIT_COUNT }, { .key = "count", .unit = UNIT_COUNT },
	{ .key = "time_ns", .unit = UNIT_NS },      { 0 },
};

static const struct column chart_columns[] = {
	{ .key = "level", .title = "Time", .unit = UNIT_WORD },
	{ .key = "bars", .title = "of each iteration, from first to last", .unit = UNIT_WORD },
	{ 0 },
};

static const struct {
	const char *name, *unit;
	enum unit shown_as;
} suspects[SUSPECTS] = {
	[SUSPECT_JIT] = { "JIT compilation", "ns", UNIT_NS },
	[SUSPECT_COLLECTOR] = { "garbage collection", "ns", UNIT_NS },
	[SUSPECT_CLOCK] = { "clock rate", "GHz", UNIT_RATIO },
	[SUSPECT_MIGRATIONS] = { "migrations", "migrations", UNIT_RATIO },
	[SUSPECT_LOAD] = { "other load", "ns", UNIT_NS },
	[SUSPECT_PARALLELISM] = { "a change in parallelism", "CPUs", UNIT_RATIO },
};

/* One of `count` equal parts of the course. */
static struct range part_of(const struct course *course, size_t part, size_t count)
{
	size_t from = course->points.n * part / count, to = course->points.n * (part + 1) / count;

	return (struct range){ from, MAX(to, from + 1) };
}

static double typical_time(const struct course *course, struct range range)
{
	CLEANUP(freep) double *times = mem_zeroed(range.to - range.from, sizeof(*times));

	for (size_t i = range.from; i < range.to; i++)
		times[i - range.from] = course->points.at[i].mean_ns;
	return stats_mean((struct values){ times, range.to - range.from }, STATS_TRIM).value;
}

static void add_series(struct page *page, const struct course *course)
{
	struct table *table = page_table(page, "series", series_columns);
	size_t rows = MIN(course->points.n, SERIES_ROWS_MAX);

	table->json_only = table->fixed = true;
	for (size_t i = 0; i < rows; i++) {
		struct range range = part_of(course, i, rows);
		const struct point *first = &course->points.at[range.from];
		const struct point *last = &course->points.at[range.to - 1];

		table_row(table);
		table_number(table, "from_ns", first->start_ns);
		table_number(table, "to_ns", last->end_ns);
		table_number(table, "iteration", course->pace ? NAN : first->first);
		table_number(table, "count", last->first + last->count - first->first);
		table_number(table, "time_ns", typical_time(course, range));
	}
}

static void add_axis(struct table *table, const struct changes *changes)
{
	char axis[CHART_WIDTH + 1] = "";

	memset(axis, '-', CHART_WIDTH);
	vec_each(change, &changes->list)
		if (!change->by_tiers)
			axis[change->turn.at * CHART_WIDTH / changes->course.points.n] = '^';
	table_row(table);
	table_text(table, "level", "");
	table_text(table, "bars", axis);
}

/* Each row is labelled with the time that fills it. A warm-up may go off the top. */
static void add_chart(struct page *page, const struct changes *changes)
{
	struct table *table = page_table(page, NULL, chart_columns);
	double times[CHART_WIDTH], low = INFINITY, high = 0;

	table->fixed = true;
	for (size_t i = 0; i < CHART_WIDTH; i++) {
		times[i] =
			typical_time(&changes->course, part_of(&changes->course, i, CHART_WIDTH));
		low = fmin(low, times[i]);
		high = fmax(high, i < CHART_WIDTH / 16 ? 0 : times[i]);
	}

	double step = fmax(high - low, CHART_RANGE_MIN * low) / (CHART_HEIGHT - 1);

	for (int row = CHART_HEIGHT - 1; row >= 0; row--) {
		double level = low + row * step;
		char bars[CHART_WIDTH + 1] = "";

		for (size_t i = 0; i < CHART_WIDTH; i++) {
			double fill = (times[i] - level) / step + 1;

			bars[i] = " .#"[(fill >= 0.3) + (fill >= 0.8)];
		}
		table_row(table);
		table_text(table, "level", format_ns(level).text);
		table_text(table, "bars", bars);
	}
	add_axis(table, changes);
}

static void add_suspects(struct table *table, const struct change *change)
{
	for (int i = 0; change->explained && i < SUSPECTS; i++) {
		const struct suspicion *suspicion = &change->suspicions[i];

		table_row(table);
		table_text(table, "name", suspects[i].name);
		table_number(table, "ruled_out",
			     suspicion->alibi == ALIBI_UNKNOWN
				     ? NAN
				     : (double)(suspicion->alibi == ALIBI_HOLDS));
		table_number(table, "before", suspicion->figure.before);
		table_number(table, "after", suspicion->figure.after);
		table_text(table, "unit", suspects[i].unit);
	}
}

static const char *cause_of(const struct change *change)
{
	const struct comparison *c = &change->comparison;

	if (c->machine && !change_reason(change))
		return "machine";
	return c->findings.n ? cause_name(c->findings.at->cause) : NULL;
}

/* The request for the time after a change. Release it with release_later. */
static struct request later_part(const struct request *request, const struct change *change)
{
	struct request later = *request;

	memset(&later.selection_flags, 0, sizeof(later.selection_flags));
	profile_each(flag, &request->selection_flags)
		if (strncmp(flag, "--from=", 7) != 0 && strncmp(flag, "--to=", 5) != 0)
			*vec_add(&later.selection_flags) = mem_string(flag);
	*vec_add(&later.selection_flags) = mem_format("--from=%.3fs", change->at_ns / NS_PER_S);
	*vec_add(&later.selection_flags) =
		mem_format("--to=%.3fs", (change->until_ns + NS_PER_MS) / NS_PER_S);
	return later;
}

static void release_later(struct request *later)
{
	profile_each(flag, &later->selection_flags)
		free(flag);
	vec_free(&later->selection_flags);
}

static void add_changes(struct page *page, const struct request *request,
			const struct changes *changes)
{
	struct table *table = page_table(page, "changes", change_columns);

	table->shown = ROWS_FEW;
	vec_each(change, &changes->list) {
		CLEANUP(release_later) struct request later = later_part(request, change);

		table_row(table);
		table_number(table, "at_ns", change->at_ns);
		table_number(table, "at_iteration", change->at_iteration);
		table_text(table, "kind", change_is_slowdown(change) ? "slowdown" : "speedup");
		table_text(table, "shape", shape_name(change->turn.shape));
		table_number(table, "before_ns", change->turn.level_before);
		table_number(table, "after_ns", change->turn.level_after);
		table_text(table, "cause", cause_of(change));
		table_text(table, "reason", reason_name(change_reason(change)));
		table_number(table, "change", change_size(change));
		table_number(table, "until_ns", change->until_ns);
		table_findings(table_nest(table, "findings", finding_columns),
			       &change->comparison.findings, &later);
		add_suspects(table_nest(table, "suspects", suspect_columns), change);
	}
}

static void add_shares(struct page *page, const struct changes *changes)
{
	struct table *table = page_table(page, "share_steps", share_columns);

	table->shown = ROWS_FEW;
	table_title(table, "Steps in a component's share of the CPU time");
	vec_each(step, &changes->shares) {
		table_row(table);
		table_number(table, "at_ns", step->at_ns);
		table_text(table, "component", step->component->name);
		table_number(table, "before", step->share.before);
		table_number(table, "after", step->share.after);
	}
}

static void list_suspects(FILE *out, const struct change *change, enum alibi alibi,
			  const char *lead)
{
	bool any = false;

	for (int i = 0; i < SUSPECTS; i++) {
		struct shift figure = change->suspicions[i].figure;
		bool is_time = suspects[i].shown_as == UNIT_NS;

		if (change->suspicions[i].alibi != alibi)
			continue;
		fprintf(out, "%s%s", any ? ", " : lead, suspects[i].name);
		if (alibi == ALIBI_FAILS)
			fprintf(out, " (%s%s to %s%s%s)",
				i == SUSPECT_JIT ? "with unoptimized code, " : "",
				format_number(suspects[i].shown_as, figure.before).text,
				format_number(suspects[i].shown_as, figure.after).text,
				is_time ? "" : " ", is_time ? "" : suspects[i].unit);
		any = true;
	}
	if (any)
		fputc('.', out);
}

static void say_what_is_ruled_out(struct page *page, const struct change *change)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	list_suspects(out, change, ALIBI_HOLDS, " Ruled out: ");
	list_suspects(out, change, ALIBI_FAILS, " Not ruled out: ");
	list_suspects(out, change, ALIBI_UNKNOWN, " Not measured: ");
	if (change->compiling_ns > 0 && change->turn.shape == SHAPE_STEP && !change_reason(change))
		fprintf(out,
			" The JIT compiled for %s around the step, so code may have been replaced.",
			format_ns(change->compiling_ns).text);
	fclose(out);
	page_add(page, SECTION_SENTENCE, "%s", text + (*text == ' '));
}

/* Other code for the same work is where a user most wants to know. */
static void say_counters(struct page *page, const struct change *change)
{
	page_whole_counters(page, &change->comparison);
	if (reason_is_of_tiers(change_reason(change)) &&
	    isnan(shift_growth(change->comparison.counters.ratios[PERF_MEANS_INSTRUCTIONS])))
		page_add(page, SECTION_SENTENCE, "IPC is unknown: no hardware counters were read.");
}

static void explain(struct page *page, const struct change *change)
{
	const finding_list *findings = &change->comparison.findings;

	if (change->by_tiers) {
		page_grounds(page, "By the samples, ", findings->at);
		say_counters(page, change);
		return;
	}
	if (!change->explained) {
		page_add(page, SECTION_NOTE,
			 "Calls are recorded by the tenth of a second, which is too coarse to "
			 "explain "
			 "this change. Record a longer run.");
		return;
	}
	for (size_t i = 0; i < findings->n && i < FINDINGS_EXPLAINED; i++)
		if (!i && change_reason(change))
			page_grounds(page, "In each iteration: ", findings->at);
		else
			page_evidence(page, i ? "Also, " : "In each iteration, ", &findings->at[i]);
	say_counters(page, change);
	say_what_is_ruled_out(page, change);
}

/* The slowdown that cost most; without one, the speedup that saved most. */
static const struct change *main_change(const struct changes *changes)
{
	const struct change *best = NULL;

	vec_each(change, &changes->list) {
		int slower = best ? change_is_slowdown(change) - change_is_slowdown(best) : 1;

		if (slower > 0 || (slower == 0 && change_weight(change) > change_weight(best)))
			best = change;
	}
	return best;
}

static char *reason_for(const struct change *change)
{
	if (change_reason(change))
		return finding_clause(change->comparison.findings.at);
	if (!change->explained)
		return NULL;
	if (change->turn.shape == SHAPE_WARM_UP &&
	    change->suspicions[SUSPECT_JIT].alibi == ALIBI_FAILS)
		return mem_string("until then the JIT was compiling");
	return comparison_reason(&change->comparison);
}

static void add_headline(struct page *page, const struct change *change)
{
	static const char *const shapes[] = {
		[SHAPE_STEP] = " from",
		[SHAPE_WARM_UP] = " after a warm-up, from",
		[SHAPE_DRIFT] = " by a drift that begins at",
	};
	double size = change_size(change), factor = fmax(1 + size, 1 / (1 + size));
	CLEANUP(freep) char *reason = reason_for(change);
	CLEANUP(freep)
	char *when = isnan(change->at_iteration)
			     ? mem_string(format_ns(change->at_ns).text)
			     : mem_format("iteration %s (at %s)",
					  format_count(change->at_iteration).text,
					  format_ns(change->at_ns).text);

	if (change->by_tiers) {
		page_add(page, SECTION_SENTENCE,
			 "Its code runs %s%s %s: %s. No iterations show by how much.",
			 change_is_slowdown(change) ? "slower" : "faster",
			 shapes[change->turn.shape], when, reason);
		return;
	}
	page_add(page, SECTION_SENTENCE, "%s%s %s%s %s%s%s.",
		 factor < TIMES_MIN ? format_percent(size).text : format_count(round(factor)).text,
		 factor < TIMES_MIN ? "%" : " times", size > 0 ? "slower" : "faster",
		 shapes[change->turn.shape], when, reason ? ": " : "", reason ? reason : "");
}

static void say_no_change(struct page *page, const struct changes *changes, double min_effect)
{
	const struct course *course = &changes->course;

	if (course->points.n >= DETECT_POINTS_MIN)
		page_add(page, SECTION_SENTENCE,
			 "Flat: no step, warm-up or drift of %g%% or more stands out of the noise.",
			 100 * min_effect);
	else if (course->points.n && !course->pace)
		page_add(page, SECTION_SENTENCE, "Too few iterations to tell: it takes %d.",
			 DETECT_POINTS_MIN);
	else if (course->pace || course->slice_ends.n < DETECT_POINTS_MIN)
		page_add(page, SECTION_SENTENCE, "The run is too short to tell without marks.");
	else
		page_add(page, SECTION_SENTENCE,
			 "Its speed is unknown: no iterations were marked, and no repeated call "
			 "holds most of its work.");
}

static void add_scope(struct page *page, const struct changes *changes)
{
	const struct course *course = &changes->course;
	struct table *table = page_figures(page, NULL, phase_columns);
	CLEANUP(freep) char *pace = course->pace ? symbol_in_sentence(course->pace->symbol) : NULL;
	double iterations = 0;

	vec_each(point, &course->points)
		iterations += point->count;
	table->json_only = true;
	table_text(table, "trend",
		   course->points.n < DETECT_POINTS_MIN ? NULL : trend_name(changes->trend));
	table_number(table, "iterations", pace || !course->points.n ? NAN : iterations);
	table_text(table, "pace", pace ? course->pace->symbol : NULL);
	page_notes(page, changes->profile, NOTE_WARNING);
	if (changes->skipped_ns > 0)
		page_add(page, SECTION_WARNING,
			 "The first %.1f s are left out: --max-size folded them into totals.",
			 changes->skipped_ns / NS_PER_S);
	if (pace)
		page_add(
			page, SECTION_NOTE,
			"No iterations were marked. Most of the work is done in %s%s, so each call "
			"stands in for one; time outside them is not counted.",
			pace, course->pace_peers ? " and the calls made in step with it" : "");
	if (changes->profile->runs.n > 1)
		page_add(page, SECTION_NOTE, "This is one of %zu runs; --run chooses which.",
			 changes->profile->runs.n);
}

/* The compiler's share of the time on the CPU, in a part of the run. */
static double compiling_share(const struct course *course, double from, double to)
{
	double span_ns = course->slice_ends.at[course->slice_ends.n - 1] - course->start_ns;
	double from_ns = course->start_ns + from * span_ns, to_ns = course->start_ns + to * span_ns;
	double all = 0;

	vec_each(track, &course->components)
		all += course_sum(course, track, from_ns, to_ns);
	return course_sum(course, &course->side[TRACK_COMPILER], from_ns, to_ns) / all;
}

/* Without iterations, this is all that shows of a warm-up. */
static void say_compiling(struct page *page, const struct course *course)
{
	if (!course->points.n && course->side[TRACK_COMPILER].n)
		page_add(page, SECTION_SENTENCE,
			 "The JIT's compiler took %s of the CPU time in the first half, and %s in "
			 "the second.",
			 format_share(compiling_share(course, 0, 0.5)).text,
			 format_share(compiling_share(course, 0.5, 1)).text);
}

static void suggest(struct page *page, const struct request *request, const struct changes *changes,
		    const struct change *change)
{
	const struct course *course = &changes->course;

	if (change && change->comparison.findings.n) {
		CLEANUP(release_later) struct request later = later_part(request, change);

		page_note_command(page, changes->profile);
		page_follow_up(page, change->comparison.findings.at, &later);
	}
	if (course->pace || !course->points.n) {
		CLEANUP(freep) char *command = command_of(changes->profile);
		CLEANUP(freep)
		char *mark = name_quoted(course->pace ? course->pace->symbol : "FUNC");

		page_add(page, SECTION_NEXT, "scaler-record --%s %s -- %s",
			 course->pace && !course->pace_peers ? "request" : "progress", mark,
			 command);
	}
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	CLEANUP(changes_release) struct changes changes = { 0 };
	double min_effect = CHANGES_MIN_EFFECT;
	int rc = request_percent(request, "min-effect", &min_effect, err);

	if (rc < 0)
		return rc;
	if (request->inputs.n > 1)
		return error_set(err, -EINVAL, "--phases reads one input");
	rc = request_load(request, &profile, err);
	if (rc < 0)
		return rc;
	rc = changes_find(profile, min_effect, &changes, err);
	if (rc < 0)
		return rc;
	if (!profile->has_calls)
		return error_set(err, -ENODATA, "--phases needs a recording made by scaler-record");

	const struct change *change = main_change(&changes);

	if (change)
		add_headline(page, change);
	else
		say_no_change(page, &changes, min_effect);
	if (change)
		explain(page, change);
	else
		say_compiling(page, &changes.course);
	if (!isnan(changes.cache_full_ns) &&
	    !(change && change_reason(change) == REASON_CODE_CACHE_FULL))
		page_cache_full(page, changes.cache_full_ns);
	add_scope(page, &changes);
	if (changes.course.points.n > 1 && !request->canvas)
		add_chart(page, &changes);
	add_series(page, &changes.course);
	add_changes(page, request, &changes);
	add_shares(page, &changes);
	suggest(page, request, &changes, change);
	return 0;
}

static const struct flag flags[] = { MIN_EFFECT_FLAG, { 0 } };

const struct view phases_view = {
	.flag = { .name = "phases", .help = "when one run got slower or faster, and why" },
	.flags = flags,
	.build = build,
};
