/* Every call between components. */
#include "lib/base/util.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	page_introduce(page, profile);

	struct table *calls = page_calls(page, "calls");

	profile_each(edge, &profile->edges)
		table_call(calls, profile, edge);
	if (page_needs_calls(page, profile))
		page_call_legend(page, profile);
	return 0;
}

const struct view calls_view = {
	.flag = { .name = "calls", .help = "every call between components" },
	.comparable = true,
	.build = build,
};
