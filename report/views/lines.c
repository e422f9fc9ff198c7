/* Time by source line. */
#include "lib/analysis/hot/lines.h"
#include "lib/base/util.h"
#include "lib/symbols/shorten.h"
#include "report/page/arrange.h"
#include "report/page/view.h"
#include "report/sections/counters.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"

static const struct column columns[] = {
	{ .key = "where", .title = "Line", .unit = UNIT_NAME },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component",
	  .title = "Component",
	  .unit = UNIT_NAME,
	  .flags = COLUMN_OWNER,
	  .spare = 2 },
	{ .key = "file", .unit = UNIT_NAME },
	{ .key = "line", .unit = UNIT_ID },
	{ .key = "own_ns", .title = "Own", .unit = UNIT_NS },
	{ .key = "self_ns", .title = "Self", .unit = UNIT_NS },
	{ .key = "share", .title = "Share", .unit = UNIT_SHARE, .spare = 1 },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "off_cpu_ns",
	  .title = "Off CPU",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE,
	  .spare = 3 },
	{ .key = "page_faults",
	  .title = "Faults",
	  .unit = UNIT_COUNT,
	  .flags = COLUMN_SPARSE,
	  .spare = 4 },
	{ 0 },
};

static struct table *add_table(struct page *page, const char *key)
{
	struct table *table = page_table(page, key, columns);

	table_extend(table, counter_columns);
	return table;
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(lines_release) line_list lines = { 0 };
	struct study study = { 0 };
	int rc = request_study(request, &study, err);
	const struct profile *profile = study.profile;
	const struct line *hottest = NULL;
	double on_cpu_ns = 0;

	if (rc < 0)
		return rc;
	page_introduce(page, profile);
	lines_init(&lines, profile, study.waits);
	vec_each(charge, &profile->charges)
		on_cpu_ns += charge->state < BLOCKED && charge->function->component != profile->shim
				     ? charge->ns
				     : 0;

	struct table *own = add_table(page, NULL), *all = add_table(page, "lines");

	profile_each(line, &lines) {
		table_row(all);
		table_line(all, profile, line);
		table_number(all, "share", line->self_ns / on_cpu_ns);
		if (line->own_ns > 0) {
			table_row(own);
			table_line(own, profile, line);
		}
		if (line->own_ns > (hottest ? hottest->own_ns : 0))
			hottest = line;
	}
	table_title(own, "Your own lines, each with the system's code that it runs and its waits");
	table_sort(own, "own_ns");
	table_title(all, "All lines, by their own instructions");
	table_hide(all, "own_ns");
	own->shown = ROWS_SOME;
	all->shown = ROWS_SOME;
	own->json_only = !own->rows.n;
	if (!page_needs_lines(page, profile))
		return 0;
	page_add(page, SECTION_SENTENCE, "Total includes all that a line calls and waits for.");
	if (hottest) {
		CLEANUP(freep) char *name = shorten_name(hottest->spot.function);

		request_suggest(request, page, "annotate", name);
	}
	return 0;
}

const struct view lines_view = {
	.flag = { .name = "lines", .help = "time by source line" },
	.comparable = true,
	.build = build,
};
