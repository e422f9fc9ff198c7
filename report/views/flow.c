/* Who calls whom, how often and for how long. */
#include "lib/analysis/hot/flow.h"
#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

static const struct column columns[] = {
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME },
	{ .key = "callee", .title = "Callee", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "self_ns", .title = "Self", .unit = UNIT_NS, .spare = 1 },
	{ .key = "functions", .title = "Functions", .unit = UNIT_COUNT, .spare = 2 },
	{ .key = "dearest", .title = "Top call", .unit = UNIT_SYMBOL },
	{ .key = "timing", .unit = UNIT_WORD },
	{ 0 },
};

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	page_introduce(page, profile);

	struct table *table = page_table(page, "flow", columns);
	size_t count;
	CLEANUP(freep) struct flow *flows = flows_of(profile, &count);

	for (const struct flow *flow = flows; flow < flows + count; flow++) {
		table_row(table);
		table_text(table, "caller", flow->dearest->caller->name);
		table_text(table, "callee", flow->dearest->callee->name);
		table_number(table, "count", flow->count);
		table_guess(table, "total_ns", flow->total_ns, flow->timing != TIMING_EXACT);
		table_guess(table, "self_ns", flow->self_ns, flow->timing != TIMING_EXACT);
		table_number(table, "functions", (double)flow->functions);
		table_text(table, "dearest", flow->dearest->symbol);
		table_text(table, "timing", timing_name(flow->timing));
	}
	table_sort(table, "total_ns");
	if (page_needs_calls(page, profile))
		page_add(page, SECTION_SENTENCE,
			 "Total sums the calls with all that they call in turn, so calls that nest "
			 "within each other count twice. Self does not. ~ marks an estimate.");
	return 0;
}

const struct view flow_view = {
	.flag = { .name = "flow", .help = "which component calls which, how often, for how long" },
	.build = build,
};
