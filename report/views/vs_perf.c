/* Where a sampling profiler sees the run differently, and why. */
#include <errno.h>

#include "lib/analysis/hot/versus.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/view.h"
#include "report/sections/counters.h"
#include "report/sections/parts.h"

/* Sentences speak of this many components, each with at least this share of the time. */
#define SHARE_MIN 0.05
#define PRECISION 0.05

static const struct column columns[] = {
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "exact_ns", .title = "Exact", .unit = UNIT_NS },
	{ .key = "off_cpu_ns", .title = "Off CPU", .unit = UNIT_NS },
	{ .key = "kernel_ns", .title = "Kernel", .unit = UNIT_NS },
	{ .key = "indirect_ns", .title = "Indirect", .unit = UNIT_SIGNED_NS },
	{ .key = "unexplained_ns", .title = "Unexpl.", .unit = UNIT_SIGNED_NS },
	{ .key = "sampled_ns", .title = "Sampled", .unit = UNIT_NS },
	{ .key = "sampling_error_ns", .title = "+-", .unit = UNIT_NS },
	{ .key = "self_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column name_column[] = {
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ 0 },
};

static const struct column precision_columns[] = {
	{ .key = "runs_needed", .unit = UNIT_COUNT },
	{ .key = "kernel_sampled_ns", .unit = UNIT_NS },
	{ 0 },
};

static double size_of(const void *row)
{
	const struct component *component = ((const struct versus_row *)row)->component;

	return fmax(component->self_ns, component->exact_ns);
}

/* A library whose time all went to callbacks is as worth seeing as their owner. */
static int largest_in_either_view(const void *a, const void *b)
{
	return COMPARE(size_of(b), size_of(a));
}

static void add_gaps(struct page *page, const struct versus *versus)
{
	struct table *table = page_table(page, "vs_perf", columns);
	VEC(struct versus_row) rows = { 0 };

	table_extend(table, counter_columns);
	for (const struct column *column = counter_columns; column->key; column++)
		table_hide(table, column->key);
	table->shown = ROWS_SOME;
	vec_each(row, &versus->rows)
		*vec_add(&rows) = *row;
	vec_sort(&rows, largest_in_either_view);
	vec_each(row, &rows) {
		table_row(table);
		table_text(table, "component", row->component->name);
		table_number(table, "exact_ns", row->component->exact_ns);
		table_number(table, "off_cpu_ns", row->component->off_cpu_ns);
		table_number(table, "kernel_ns", row->component->kernel_ns);
		table_number(table, "indirect_ns", row->component->indirect_ns);
		table_number(table, "unexplained_ns", row->unexplained_ns);
		table_number(table, "sampled_ns", row->sampled_ns);
		table_number(table, "sampling_error_ns", row->error_ns);
		table_number(table, "self_ns", row->component->self_ns);
		table_counters(table, versus->sampler, row->tally);
	}
	vec_free(&rows);
}

/* In text the counters have a table of their own, as the first is full. */
static void add_counters(struct page *page, const struct versus *versus)
{
	struct table *table = page_table(page, NULL, name_column);

	table_extend(table, counter_columns);
	table->shown = ROWS_SOME;
	vec_each(row, &versus->rows) {
		if (row->tally->of[PERF_MEANS_CYCLES].samples < RATIO_SAMPLES_MIN)
			continue;
		table_row(table);
		table_text(table, "component", row->component->name);
		table_counters(table, versus->sampler, row->tally);
	}
}

static const char *ordinal_suffix(size_t n)
{
	static const char *const suffixes[] = { "th", "st", "nd", "rd" };

	return suffixes[n % 10 > 3 || n % 100 / 10 == 1 ? 0 : n % 10];
}

/* Why samples fall short of a component's time. */
static char *shortfall_of(const struct versus *versus, const struct versus_row *row)
{
	const struct component *c = row->component;
	double off_ns = isnan(c->off_cpu_ns) ? c->waiting_ns : c->off_cpu_ns;
	double kernel_ns = or_zero(c->kernel_ns), missing_ns = c->self_ns - row->sampled_ns;

	if (off_ns + kernel_ns < missing_ns / 2)
		return mem_format("its samples cover only %s of its %s",
				  format_ns(row->sampled_ns).text, format_ns(c->self_ns).text);
	return mem_format("%.0f%% of its %s is %s", 100 * fmax(off_ns, kernel_ns) / c->self_ns,
			  format_ns(c->self_ns).text,
			  off_ns >= kernel_ns        ? "off the CPU, where perf takes no samples"
			  : isnan(versus->kernel_ns) ? "in the kernel, which user-mode samples miss"
						     : "in the kernel, which perf lists apart");
}

static bool matters(const struct study *study, double time_ns)
{
	return time_ns > 0 &&
	       time_ns >= SHARE_MIN * (study->profile->thread_ns - study->waits->idle_ns);
}

static void say_ranking(struct page *page, const struct study *study, const struct versus *versus)
{
	size_t differences = 0;

	for (size_t i = 0; i < versus->rows.n && differences < NAMED_IN_TEXT; i++) {
		const struct versus_row *row = &versus->rows.at[i];

		if (!matters(study, row->component->self_ns))
			break;

		const struct versus_row *overtaker = versus_overtaker(versus, row);
		size_t rank = versus_sampled_rank(versus, row);
		CLEANUP(freep) char *why = shortfall_of(versus, row);

		if (overtaker && rank > i + 1) {
			page_add(page, SECTION_SENTENCE,
				 "%s is %zu%s by time%s, but perf ranks it %zu%s, below %s: %s.",
				 row->component->name, i + 1, ordinal_suffix(i + 1),
				 matters(study,
					 study->waits->component_idle_ns[row->component->index])
					 ? ", idling included"
					 : "",
				 rank, ordinal_suffix(rank), overtaker->component->name, why);
			differences++;
		}
	}
	if (!differences && !matters(study, versus->kernel_ns))
		page_add(page, SECTION_SENTENCE,
			 "perf ranks the main components in the same order, within its error.");
}

static void say_kernel_seen(struct page *page, const struct study *study,
			    const struct versus *versus, double off_ns)
{
	if (matters(study, versus->kernel_ns))
		page_add(page, SECTION_SENTENCE,
			 "perf samples the kernel too for this user, and lists %s as the kernel's "
			 "own. "
			 "Here that time is with the components that caused it.",
			 format_ns(versus->kernel_ns).text);
	if (matters(study, off_ns))
		page_add(page, SECTION_SENTENCE,
			 "perf misses the %s off the CPU, %s of the threads' time.",
			 format_ns(off_ns).text,
			 format_share(off_ns / study->profile->thread_ns).text);
}

static void say_unseen(struct page *page, const struct study *study, const struct versus *versus)
{
	double off_ns = 0, kernel_ns = 0;
	const struct component *gainer = NULL;

	profile_each(component, &study->profile->components) {
		off_ns += or_zero(component->off_cpu_ns);
		kernel_ns += or_zero(component->kernel_ns);
		if (!gainer || component->indirect_ns > gainer->indirect_ns)
			gainer = component;
	}
	if (!isnan(versus->kernel_ns))
		say_kernel_seen(page, study, versus, off_ns);
	else if (study->profile->has_switches && matters(study, off_ns + kernel_ns))
		page_add(
			page, SECTION_SENTENCE,
			"perf misses %s of the threads' time: %s off the CPU and %s in the kernel.",
			format_share((off_ns + kernel_ns) / study->profile->thread_ns).text,
			format_ns(off_ns).text, format_ns(kernel_ns).text);
	if (gainer && matters(study, gainer->indirect_ns))
		page_add(
			page, SECTION_SENTENCE,
			"Timing calls alone would miss %s of %s, reached by callbacks, pointers or "
			"calls too short to time. The summary gives it to %s.",
			format_ns(gainer->indirect_ns).text, gainer->name, gainer->name);
}

static void say_overruled(struct page *page, const struct study *study)
{
	const struct component *worst = NULL;

	profile_each(component, &study->profile->components)
		if (!worst || component->overruled_ns > worst->overruled_ns)
			worst = component;
	if (worst && matters(study, worst->overruled_ns))
		page_add(page, SECTION_SENTENCE,
			 "Calls to %s that are too short to time were estimated %s above their "
			 "samples. That is unexplained here; the summary follows the samples.",
			 worst->name, format_ns(worst->overruled_ns).text);
}

static void say_precision(struct page *page, const struct versus *versus)
{
	struct table *figures = page_figures(page, NULL, precision_columns);
	const struct versus_row *least = NULL;
	size_t count = 0;

	figures->json_only = true;
	table_row(figures);
	table_number(figures, "kernel_sampled_ns", round(versus->kernel_ns));
	vec_each(row, &versus->rows) {
		if (row->sampled_ns <= 0 ||
		    !(row->sampled_ns >=
		      SHARE_MIN * (versus->sampled_ns + or_zero(versus->kernel_ns))) ||
		    versus_sampled_rank(versus, row) > NAMED_IN_TEXT)
			continue;
		count++;
		if (!least || row->sampled_ns < least->sampled_ns)
			least = row;
	}
	if (!least)
		return;

	double runs = versus_runs_needed(versus, least, PRECISION);
	CLEANUP(freep)
	char *top = count > 1 ? mem_format("%zu components", count) : mem_string("component");

	table_number(figures, "runs_needed", runs);
	page_add(page, SECTION_SENTENCE,
		 "perf would need %s run%s like this one to pin its top %s within %g%%.",
		 format_count(runs).text, plural(runs), top, 100 * PRECISION);
}

static void explain(struct page *page, const struct study *study, const struct versus *versus)
{
	if (!(versus->sampled_ns > 0) && !(versus->kernel_ns > 0)) {
		page_add(
			page, SECTION_WARNING,
			"There are no samples to compare with. --vs-perf=PERF.DATA takes them from "
			"a separate run under perf record.");
		if (study->profile->has_samples)
			say_unseen(page, study, versus);
		return;
	}
	page_add(page, SECTION_SENTENCE,
		 "Sampled = exact - off CPU - kernel + indirect + unexplained.");
	say_ranking(page, study, versus);
	say_unseen(page, study, versus);
	say_overruled(page, study);
	say_precision(page, versus);
	page_reading(page, versus->sampler);
}

static void introduce_other(struct page *page, const char *path, const struct versus *versus)
{
	const struct event *event = versus->sampler->main_event;

	page_add(page, SECTION_SENTENCE,
		 "Compared with %s samples of %s in %s. Any difference between the two runs is "
		 "unexplained.",
		 format_count(event->samples).text, event->name, path);
	if (versus->rescaled)
		page_add(page, SECTION_WARNING,
			 "%s has no clock, so its shares are scaled to this run's user time.",
			 path);
}

/* The selection is of the recording: another run has other threads and times. */
static int load_other(const struct request *request, const char *path, struct profile **out,
		      struct error *err)
{
	const struct selection *selection = &request->selection;

	if (selection->from_ns || selection->to_ns || selection->keep_thread)
		return error_set(err, -EINVAL, "--vs-perf=PERF.DATA compares whole runs");

	int rc = request->load(path, &(struct load_options){ .progress = request->progress }, out,
			       err);

	if (rc == 0 && (*out)->source != SOURCE_PERF_DATA)
		return error_set(err, -EMEDIUMTYPE, "%s is a recording; give a perf.data", path);
	return rc;
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	CLEANUP(profile_freep) struct profile *other = NULL;
	CLEANUP(versus_release) struct versus versus = { 0 };
	const char *other_path = request_flag(request, "vs-perf");
	struct study study = { 0 };
	int rc = request_load(request, &profile, err) ?: request_study(request, &study, err);

	if (rc == 0 && !profile->has_calls)
		rc = error_set(err, -EMEDIUMTYPE,
			       "--vs-perf needs a recording: give -i RECORDING --vs-perf=%s",
			       request->inputs.at[0]);
	if (rc == 0 && *other_path)
		rc = load_other(request, other_path, &other, err);
	if (rc < 0)
		return rc;
	versus_init(&versus, profile, other);
	page_introduce(page, profile);
	if (other)
		introduce_other(page, other_path, &versus);
	add_gaps(page, &versus);
	add_counters(page, &versus);
	explain(page, &study, &versus);
	return 0;
}

const struct view vs_perf_view = {
	.flag = { .name = "vs-perf",
		  .argument = "PERF.DATA",
		  .optional = true,
		  .help = "exact times beside samples: the recording's own, or a separate run's" },
	.build = build,
};
