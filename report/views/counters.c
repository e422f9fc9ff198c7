/* Hardware counters for the run and each component, and what they mean. */
#include "report/sections/counters.h"
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/format.h"
#include "report/page/view.h"
#include "report/sections/parts.h"
#include "report/sections/perf_stat.h"

static const struct column name_columns[] = {
	{ .key = "name", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "share", .title = "Cycles", .unit = UNIT_SHARE },
	{ 0 },
};

static void add_run(struct page *page, const struct profile *profile)
{
	struct table *run = page_figures(page, "run", counter_columns);

	table_extend(run, preset_columns);
	vec_each(column, &run->columns)
		if (!column->title)
			column->title = !strcmp(column->key, "cycles") ? "Cycles" : "Instructions";
	table_counters(run, profile, &profile->tally);
	run->json_only = !profile->counted[PERF_MEANS_CYCLES];
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	page_introduce(page, profile);
	add_run(page, profile);
	page_core_kinds(page, profile);

	struct table *table = page_table(page, "components", name_columns);
	double cycles = profile->tally.of[PERF_MEANS_CYCLES].sum;

	table_extend(table, counter_columns);
	table_extend(table, preset_columns);
	profile_each(component, &profile->components) {
		if (component->tally.of[PERF_MEANS_CYCLES].samples == 0)
			continue;
		table_row(table);
		table_text(table, "name", component->name);
		table_number(table, "share", component->tally.of[PERF_MEANS_CYCLES].sum / cycles);
		table_counters(table, profile, &component->tally);
	}
	table_sort(table, "share");
	if (profile->source == SOURCE_PERF_STAT) {
		page_counter_meanings(page, profile);
		page_stat_reading(page, profile);
		return 0;
	}
	if (!profile->counted[PERF_MEANS_CYCLES]) {
		page_add(page, SECTION_SENTENCE, "No cycles were sampled, so there are no ratios.");
		page_notes(page, profile, NOTE_INFO);
		return 0;
	}
	double own = profile->shim->tally.of[PERF_MEANS_CYCLES].sum / cycles;

	if (own >= EFFECT_MIN)
		page_add(
			page, SECTION_SENTENCE,
			"Scaler's own code ran %s of the cycles. The run's figures include it; the "
			"components' do not.",
			format_share(own).text);
	page_add(page, SECTION_SENTENCE,
		 "MPKI is misses per 1,000 instructions. +- is half a 95%% interval; - is unknown, "
		 "from fewer than %d samples.",
		 RATIO_SAMPLES_MIN);
	page_counter_meanings(page, profile);
	page_reading(page, profile);
	return 0;
}

const struct view counters_view = {
	.flag = { .name = "counters",
		  .help = "IPC, clock rate and misses, and what limits the code" },
	.build = build,
};
