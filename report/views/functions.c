/* The functions that samples fell in. */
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
	page_functions(page, profile, NULL)->shown = ROWS_MANY;
	if (!profile->has_samples) {
		page_add(page, SECTION_SENTENCE, "Without samples, only calls name functions.");
		request_suggest(request, page, "calls", NULL);
	}
	return 0;
}

const struct view functions_view = {
	.flag = { .name = "functions", .help = "the functions that samples fell in" },
	.comparable = true,
	.build = build,
};
