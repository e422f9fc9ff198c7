#include "report/sections/perf_stat.h"

#include "lib/analysis/hot/counters.h"
#include "report/page/format.h"
#include "report/sections/counters.h"

static const struct column event_columns[] = {
	{ .key = "name", .title = "Event", .unit = UNIT_NAME },
	{ .key = "count", .title = "Count", .unit = UNIT_COUNT },
	{ .key = "unit", .title = "Unit", .unit = UNIT_NAME },
	{ .key = "spread", .title = "+-", .unit = UNIT_SHARE },
	{ .key = "running", .title = "Counted", .unit = UNIT_SHARE },
	{ .key = "missing", .title = "Missing", .unit = UNIT_WORD },
	{ .key = "samples", .unit = UNIT_COUNT },
	{ .key = "period", .unit = UNIT_COUNT },
	{ 0 },
};

static const struct column load_columns[] = {
	{ .key = "cpus_used", .title = "CPUs used", .unit = UNIT_RATIO },
	{ 0 },
};

static void add_events(struct page *page, const struct profile *profile)
{
	struct table *table = page_table(page, "events", event_columns);
	bool scaled = false;

	profile_each(event, &profile->events) {
		table_row(table);
		table_text(table, "name", event->name);
		table_guess(table, "count", event->count, event->running < 1);
		table_text(table, "unit", *event->unit ? event->unit : NULL);
		table_number(table, "spread", event->spread);
		table_number(table, "running", event->running);
		if (isnan(event->count))
			table_text(table, "missing",
				   event->unsupported ? "not supported" : "not counted");
		scaled |= event->running < 1;
	}
	if (scaled)
		page_add(page, SECTION_SENTENCE,
			 "~ marks an event that was counted for part of the time, and scaled.");
	else
		table_hide(table, "running");
}

void page_stat_counts(struct page *page, const struct profile *profile)
{
	const struct tally *all = &profile->tally;
	struct table *ratios = page_figures(page, "ratios", counter_columns);

	table_extend(ratios, preset_columns);
	table_extend(ratios, load_columns);
	table_counters(ratios, profile, all);
	table_number(ratios, "cpus_used",
		     counters_sum(profile, all, PERF_MEANS_CLOCK).value / profile->wall_ns);
	add_events(page, profile);
	page_stat_reading(page, profile);
}

void page_stat_reading(struct page *page, const struct profile *profile)
{
	const struct tally *all = &profile->tally;

	if (isnan(counters_ratio(profile, all, PERF_MEANS_INSTRUCTIONS).value))
		page_add(page, SECTION_SENTENCE, "No IPC: that needs cycles and instructions.");
	else
		page_reading_of(page, profile, "The whole run", all);
}
