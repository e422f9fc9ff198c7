/* Who calls a function, and what it calls. */
#include <errno.h>

#include "lib/analysis/hot/neighbours.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/format.h"
#include "report/page/view.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"

static const struct column figure_columns[] = {
	{ .key = "self_ns", .unit = UNIT_NS },
	{ .key = "total_ns", .unit = UNIT_NS },
	{ .key = "off_cpu_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column columns[] = {
	{ .key = "share", .title = "Share", .unit = UNIT_SHARE },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "off_cpu_ns",
	  .title = "Off CPU",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE,
	  .spare = 2 },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component",
	  .title = "Component",
	  .unit = UNIT_NAME,
	  .flags = COLUMN_OWNER,
	  .spare = 1 },
	{ .key = "where", .title = "The call", .unit = UNIT_NAME },
	{ .key = "file", .unit = UNIT_NAME },
	{ .key = "line", .unit = UNIT_ID },
	{ 0 },
};

static void add_list(struct table *table, const struct profile *profile, const neighbour_list *list,
		     double whole_ns)
{
	table->shown = ROWS_SOME;
	table->json_only = !list->n;
	profile_each(neighbour, list) {
		table_row(table);
		table_spot(table, &neighbour->spot);
		table_number(table, "share", neighbour->total_ns / whole_ns);
		table_number(table, "total_ns", charged_ns(profile, neighbour->total_ns));
		table_number(table, "off_cpu_ns", profile->has_calls ? neighbour->off_cpu_ns : NAN);
	}
	table_sort(table, "share");
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(neighbours_release) struct neighbours all = { 0 };
	const char *wanted = request_flag(request, "callers");
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	neighbours_init(&all, profile, wanted);
	if (!(all.total_ns > 0))
		return error_set(
			err, -ENOENT,
			"no time was spent in a function named '%s'; --functions lists them",
			wanted);
	page_introduce(page, profile);

	struct table *figures = page_figures(page, "function", figure_columns);

	figures->json_only = true;
	table_number(figures, "self_ns", charged_ns(profile, all.self_ns));
	table_number(figures, "total_ns", charged_ns(profile, all.total_ns));
	table_number(figures, "off_cpu_ns", profile->has_calls ? all.off_cpu_ns : NAN);
	page_add(page, SECTION_SENTENCE, "%s takes %s with all that it calls, %s of it in itself.",
		 wanted, format_ns(charged_ns(profile, all.total_ns)).text,
		 format_share(all.self_ns / all.total_ns).text);

	struct table *callers = page_table(page, "callers", columns),
		     *callees = page_table(page, "callees", columns);

	table_title(callers, "It is called by");
	add_list(callers, profile, &all.callers, all.total_ns);
	table_title(callees, "It calls");
	add_list(callees, profile, &all.callees, all.total_ns);
	if (all.no_caller_ns >= NOTABLE_SHARE * all.total_ns)
		page_add(page, SECTION_NOTE, "For %s of its time no caller is known.",
			 format_share(all.no_caller_ns / all.total_ns).text);
	return 0;
}

const struct view callers_view = {
	.flag = { .name = "callers",
		  .argument = "FUNC",
		  .help = "a function's callers and callees" },
	.comparable = true,
	.build = build,
};
