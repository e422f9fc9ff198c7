/* System calls, by the component that made them. */
#include "lib/analysis/hot/tracepoint_totals.h"
#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

static const struct column component_columns[] = {
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ 0 },
};

static const struct column call_columns[] = {
	{ .key = "syscall", .title = "System call", .unit = UNIT_NAME },
	{ .key = "through", .title = "Through", .unit = UNIT_SYMBOL },
	{ 0 },
};

static const struct column figure_columns[] = {
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "errors",
	  .title = "Failed",
	  .unit = UNIT_COUNT,
	  .flags = COLUMN_SPARSE,
	  .spare = 1 },
	{ .key = "on_cpu_ns", .title = "On CPU", .unit = UNIT_NS },
	{ .key = "off_cpu_ns", .title = "Off CPU", .unit = UNIT_NS },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS, .spare = 3 },
	{ .key = "max_ns", .title = "Longest", .unit = UNIT_NS, .spare = 2 },
	{ 0 },
};

static void add_row(struct table *table, const struct syscall_total *sum)
{
	table_row(table);
	table_text(table, "component", sum->key.component->name);
	table_text(table, "syscall", sum->key.name);
	table_text(table, "through", sum->key.through ? sum->key.through->symbol : NULL);
	table_number(table, "count", sum->count);
	table_number(table, "errors", sum->errors);
	table_number(table, "on_cpu_ns", fmax(0, sum->total_ns - sum->off_cpu_ns));
	table_number(table, "off_cpu_ns", sum->off_cpu_ns);
	table_number(table, "total_ns", sum->total_ns);
	table_number(table, "max_ns", sum->max_ns);
}

static void add_components(struct page *page, const struct profile *profile,
			   const struct trace_totals *totals)
{
	struct table *table = page_table(page, "syscalls_by_component", component_columns);
	size_t count = profile->all_components.n;
	CLEANUP(freep) struct syscall_total *sums = mem_zeroed(count, sizeof(*sums));

	table_extend(table, figure_columns);
	table->shown = ROWS_SOME;
	profile_each(part, &totals->syscalls) {
		struct syscall_total *sum = &sums[part->key.component->index];

		sum->key.component = part->key.component;
		sum->count += part->count;
		sum->errors += part->errors;
		sum->total_ns += part->total_ns;
		sum->off_cpu_ns += part->off_cpu_ns;
		sum->max_ns = fmax(sum->max_ns, part->max_ns);
	}
	for (size_t i = 0; i < count; i++)
		if (sums[i].key.component)
			add_row(table, &sums[i]);
	table_sort(table, "on_cpu_ns");
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	CLEANUP(trace_totals_release) struct trace_totals totals = { 0 };
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	trace_totals_init(&totals, profile);
	page_introduce(page, profile);
	add_components(page, profile, &totals);

	struct table *calls = page_table(page, "syscalls", component_columns);

	table_extend(calls, call_columns);
	table_extend(calls, figure_columns);
	calls->shown = ROWS_MANY;
	profile_each(sum, &totals.syscalls)
		add_row(calls, sum);
	table_sort(calls, "on_cpu_ns");
	if (profile->has_syscalls)
		page_add(page, SECTION_SENTENCE,
			 "A system call that libc makes counts for libc's caller. Each time "
			 "includes "
			 "a part of what tracing it cost.");
	else
		page_add(page, SECTION_WARNING,
			 "No system calls were recorded. That takes --syscalls, and tracepoints; "
			 "see "
			 "scaler-record --check.");
	return 0;
}

const struct view syscalls_view = {
	.flag = { .name = "syscalls", .help = "system calls by component" },
	.comparable = true,
	.build = build,
};
