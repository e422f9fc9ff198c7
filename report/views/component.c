/* One component: its functions, who calls it from where, and what it calls. */
#include <errno.h>
#include <fnmatch.h>

#include "lib/analysis/hot/callers.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

static const struct column caller_columns[] = {
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME },
	{ .key = "function", .title = "In function", .unit = UNIT_SYMBOL },
	{ .key = "callee", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "symbol", .title = "Calls to", .unit = UNIT_SYMBOL },
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "timing", .unit = UNIT_WORD },
	{ 0 },
};

/* By its name; else the most expensive that the name matches as a glob, or is a part of. */
static const struct component *choose(const struct profile *profile, const char *name)
{
	profile_each(component, &profile->components)
		if (!strcmp(component->name, name))
			return component;
	profile_each(component, &profile->components)
		if (!fnmatch(name, component->name, 0) || strstr(component->name, name))
			return component;
	return NULL;
}

static void add_callers(struct page *page, const struct profile *profile,
			const struct component *component)
{
	struct table *table = page_table(page, "callers", caller_columns);
	size_t count;
	CLEANUP(freep) struct caller *callers = callers_of(profile, component, &count);

	table_title(table, "Where those calls are made");
	table->shown = ROWS_SOME;
	for (const struct caller *caller = callers; caller < callers + count; caller++) {
		bool estimated = caller->edge->timing == TIMING_ESTIMATED;

		table_row(table);
		table_text(table, "caller", caller->edge->caller->name);
		table_text(table, "function", caller->function ? caller->function->name : NULL);
		table_text(table, "callee", component->name);
		table_text(table, "symbol", caller->edge->symbol);
		table_guess(table, "count", round(caller->count), !caller->counted);
		table_guess(table, "total_ns", caller->total_ns, estimated);
		table_text(table, "timing", timing_name(caller->edge->timing));
	}
	table_sort(table, "total_ns");
}

static void add_calls(struct page *page, const struct profile *profile,
		      const struct component *component, bool inward)
{
	struct table *table = page_calls(page, inward ? "calls_in" : "calls_out");

	table_title(table, "Calls %s %s", inward ? "to" : "from", component->name);
	table_hide(table, inward ? "callee" : "caller");
	table->shown = ROWS_SOME;
	profile_each(edge, &profile->edges)
		if ((inward ? edge->callee : edge->caller) == component)
			table_call(table, profile, edge);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct study study = { 0 };
	const char *name = request_flag(request, "component");
	int rc = request_study(request, &study, err);
	const struct profile *profile = study.profile;

	if (rc < 0)
		return rc;

	const struct component *component = choose(profile, name);

	if (!component)
		return error_set(err, -ENOENT,
				 "no component matches '%s'; --limit=0 lists them all", name);
	page_introduce(page, profile);
	page_components(page, &study, component)->fixed = true;

	struct table *functions = page_functions(page, profile, component);

	table_title(functions, "Functions of %s, by samples", component->name);
	functions->shown = ROWS_SOME;
	add_calls(page, profile, component, true);
	add_callers(page, profile, component);
	add_calls(page, profile, component, false);
	if (profile->has_calls)
		page_call_legend(page, profile);
	return 0;
}

const struct view component_view = {
	.flag = { .name = "component",
		  .letter = 'c',
		  .argument = "NAME",
		  .help = "one component's functions, callers and calls" },
	.comparable = true,
	.build = build,
};
