#include "report/reasons/sections.h"

#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/reasons/words.h"
#include "report/sections/paths.h"

#define SAID_SHARE_MIN 0.1 /* for a runtime's doing to be worth lines of the first screen */

static const struct column runtime_columns[] = {
	{ .key = "before", .unit = UNIT_TABLE },
	{ .key = "after", .unit = UNIT_TABLE },
	{ .key = "waiters", .unit = UNIT_TABLE },
	{ .key = "holder", .unit = UNIT_TABLE },
	{ .key = "methods", .unit = UNIT_TABLE },
	{ .key = "cache_full_at_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column side_columns[] = {
	{ .key = "cpu_ns", .unit = UNIT_NS },
	{ .key = "gc_ns", .unit = UNIT_NS },
	{ .key = "paused_ns", .unit = UNIT_NS },
	{ .key = "longest_pause_ns", .unit = UNIT_NS },
	{ .key = "gil_ns", .unit = UNIT_NS },
	{ .key = "spinning_ns", .unit = UNIT_NS },
	{ .key = "compiler_ns", .unit = UNIT_NS },
	{ .key = "interpreted_ns", .unit = UNIT_NS },
	{ .key = "baseline_ns", .unit = UNIT_NS },
	{ .key = "optimized_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column waiter_columns[] = {
	{ .key = "tid", .unit = UNIT_ID },
	{ .key = "name", .unit = UNIT_NAME },
	{ 0 },
};

static const struct column holder_columns[] = {
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ .key = "file", .unit = UNIT_NAME },
	{ .key = "line", .unit = UNIT_ID },
	{ .key = "share", .unit = UNIT_SHARE },
	{ 0 },
};

static const struct column method_columns[] = {
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ .key = "interpreted_ns", .unit = UNIT_NS },
	{ .key = "baseline_ns", .unit = UNIT_NS },
	{ 0 },
};

static struct table *nest_figures(struct table *outer, const char *key,
				  const struct column *columns)
{
	struct table *table = table_nest(outer, key, columns);

	table->figures = true;
	table_row(table);
	return table;
}

static void add_side(struct table *runtime, const char *key, const struct conduct *conduct)
{
	if (!conduct->measured)
		return;

	struct table *table = nest_figures(runtime, key, side_columns);

	table_number(table, "cpu_ns", conduct->cpu_ns);
	table_number(table, "gil_ns", conduct->gil_ns);
	if (!conduct->sampled)
		return;
	table_number(table, "gc_ns", conduct->collector_unseen ? NAN : conduct->collecting_ns);
	table_number(table, "paused_ns", conduct->paused_ns);
	table_number(table, "longest_pause_ns", conduct->longest_pause_ns);
	table_number(table, "spinning_ns", conduct->spinning_ns);
	table_number(table, "compiler_ns", conduct->compiling_ns);
	table_number(table, "interpreted_ns", conduct->tier_ns[TIER_INTERPRETED]);
	table_number(table, "baseline_ns", conduct->tier_ns[TIER_BASELINE]);
	table_number(table, "optimized_ns", conduct->tier_ns[TIER_OPTIMIZED]);
}

static void add_gil(struct table *runtime, const struct conduct *conduct)
{
	struct table *waiters = table_nest(runtime, "waiters", waiter_columns);
	spot_list path = { 0 };

	for (int i = 0; i < CONDUCT_THREADS && conduct->longest_waiters[i]; i++) {
		table_row(waiters);
		table_number(waiters, "tid", (double)conduct->longest_waiters[i]->tid);
		table_text(waiters, "name", conduct->longest_waiters[i]->name);
	}
	if (!conduct->gil_holder)
		return;

	struct table *holder = nest_figures(runtime, "holder", holder_columns);

	path_of_charge(&(struct charge){ .stack = conduct->gil_holder, .placed = true }, &path);
	table_spot(holder, path_own_spot(&path));
	table_number(holder, "share", conduct->holder_share);
	vec_free(&path);
}

static void add_methods(struct table *runtime, const struct conduct *conduct)
{
	struct table *table = table_nest(runtime, "methods", method_columns);

	for (int i = 0; i < CONDUCT_METHODS && conduct->methods[i].function; i++) {
		const struct slow_method *method = &conduct->methods[i];

		table_row(table);
		table_text(table, "function", method->function->name);
		table_number(table, "interpreted_ns", method->interpreted_ns);
		table_number(table, "baseline_ns", method->ns - method->interpreted_ns);
	}
	table_number(runtime, "cache_full_at_ns",
		     conduct->cache_full ? conduct->full_since_ns : NAN);
}

void table_reason(struct table *table, const struct finding *finding)
{
	bool gain = finding_is_gain(finding);

	if (!finding->reason)
		return;

	struct table *runtime = nest_figures(table, "runtime", runtime_columns);

	table_text(table, "reason", reason_name(finding->reason));
	table_text(table, "remedy", finding_remedy(finding));
	add_side(runtime, gain ? "after" : "before", &finding->faster);
	add_side(runtime, gain ? "before" : "after", &finding->slower);
	if (finding->reason == REASON_GIL)
		add_gil(runtime, &finding->slower);
	if (reason_is_of_tiers(finding->reason))
		add_methods(runtime, &finding->slower);
}

void page_reason(struct page *page, enum reason reason, const struct conduct *conduct)
{
	CLEANUP(freep)
	char *evidence = reason_evidence(reason, &(struct conduct){ 0 }, conduct, false);
	CLEANUP(freep) char *holder = reason == REASON_GIL ? holder_words(conduct) : NULL;

	if (holder)
		page_add(page, SECTION_SENTENCE, "It is held by %s: %s. %s", holder, evidence,
			 reason_remedy(reason, conduct));
	else if (evidence)
		page_add(page, SECTION_SENTENCE, "In all, %s. %s", evidence,
			 reason_remedy(reason, conduct));
}

static void say_gil(struct page *page, const struct study *study)
{
	CLEANUP(freep) char *holder = holder_words(&study->conduct);

	profile_each(group, &study->waits->groups)
		if (group->reason == REASON_GIL &&
		    group->wall_ns > SAID_SHARE_MIN * recorded_ns(study->profile))
			page_add(page, SECTION_SENTENCE, "Threads wait %s for the GIL%s%s.",
				 format_ns(group->blocked_ns).text, holder ? ", held by " : "",
				 holder ?: "");
}

void page_cache_full(struct page *page, double since_ns)
{
	page_add(page, SECTION_WARNING, "The code cache filled at %s, which stops the JIT. %s",
		 format_ns(since_ns).text, reason_remedy(REASON_CODE_CACHE_FULL, NULL));
}

void page_runtime(struct page *page, const struct study *study)
{
	const struct conduct *conduct = &study->conduct;
	double least_ns = SAID_SHARE_MIN * conduct->cpu_ns;

	say_gil(page, study);
	if (conduct->collecting_ns > least_ns && !conduct->collector_unseen)
		page_add(page, SECTION_SENTENCE,
			 "Garbage collection takes %s of the CPU time, and pauses for %s.",
			 format_share(conduct->collecting_ns / conduct->cpu_ns).text,
			 format_ns(conduct->paused_ns).text);
	if (conduct->spinning_ns > least_ns)
		page_add(page, SECTION_SENTENCE,
			 "%s of the CPU time is spinning: waiting, not work.",
			 format_share(conduct->spinning_ns / conduct->cpu_ns).text);
	if (conduct->cache_full)
		page_cache_full(page, conduct->full_since_ns);
}
