/* How a recording was made: the machine, the runs, the events, and every remark. */
#include "lib/base/util.h"
#include "report/page/view.h"
#include "report/sections/parts.h"
#include "report/sections/uncounted.h"

static const struct column fact_columns[] = {
	{ .key = "key", .title = "Fact", .unit = UNIT_NAME },
	{ .key = "value", .title = "Value", .unit = UNIT_NAME },
	{ 0 },
};

static const struct column run_columns[] = {
	{ .key = "run", .title = "Run", .unit = UNIT_ID },
	{ .key = "part", .title = "Part", .unit = UNIT_NAME },
	{ .key = "host", .title = "Host", .unit = UNIT_NAME },
	{ .key = "wall_ns", .title = "Wall", .unit = UNIT_NS },
	{ .key = "user_ns", .title = "User", .unit = UNIT_NS },
	{ .key = "system_ns", .title = "System", .unit = UNIT_NS },
	{ .key = "max_rss_kb", .title = "Peak KiB", .unit = UNIT_COUNT },
	{ .key = "cpus", .title = "CPUs", .unit = UNIT_COUNT, .flags = COLUMN_SPARSE },
	{ .key = "ending", .title = "Ending", .unit = UNIT_WORD },
	{ 0 },
};

static const struct column cost_columns[] = {
	{ .key = "timed_ns", .title = "Cost of a timed call", .unit = UNIT_NS },
	{ .key = "watched_ns", .title = "Cost of a watched call", .unit = UNIT_NS },
	{ .key = "counted_ns", .title = "Cost of a counted call", .unit = UNIT_NS },
	{ 0 },
};

static void add_facts(struct page *page, const struct profile *profile)
{
	struct table *table = page_table(page, "facts", fact_columns);

	table->fixed = true;
	vec_each(fact, &profile->facts) {
		if (!strcmp(fact->key, "arg"))
			continue;

		CLEANUP(freep) char *value = fact_value(fact);

		table_row(table);
		table_text(table, "key", fact->key);
		table_text(table, "value", value);
	}
}

static void add_runs(struct page *page, const struct profile *profile)
{
	struct table *table = page_table(page, "runs", run_columns);

	for (size_t i = 0; i < profile->runs.n; i++) {
		const struct run *run = profile->runs.at[i];
		CLEANUP(freep) char *ending = ending_of(run);

		if (!run->selected)
			continue;
		table_row(table);
		table_number(table, "run", (double)run->number);
		table_text(table, "part", run->part ? run->part->name : NULL);
		table_text(table, "host", run->part ? run->part->host : NULL);
		table_number(table, "wall_ns", run->wall_ns);
		table_number(table, "cpus", run->start.cpus ? (double)run->start.cpus : NAN);
		table_text(table, "ending", profile->source == SOURCE_RECORDING ? ending : NULL);
		if (!run->complete)
			continue;
		table_number(table, "user_ns", (double)run->end.user_ns);
		table_number(table, "system_ns", (double)run->end.system_ns);
		table_number(table, "max_rss_kb", run->max_rss_kb);
	}
}

static void add_cost(struct page *page, const struct record_cost *cost)
{
	struct table *table = page_figures(page, "cost", cost_columns);

	if (!cost->timed_ps)
		return;
	table_number(table, "timed_ns", (double)cost->timed_ps / 1000);
	table_number(table, "watched_ns", (double)cost->watched_ps / 1000);
	table_number(table, "counted_ns", (double)cost->counted_ps / 1000);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	page_introduce(page, profile);
	page_notes(page, profile, NOTE_INFO);
	page_uncounted(page, profile);
	add_facts(page, profile);
	add_runs(page, profile);
	page_events(page, profile);
	add_cost(page, &profile->cost);
	return 0;
}

const struct view info_view = {
	.flag = { .name = "info", .help = "the machine, runs, events and all remarks" },
	.build = build,
};
