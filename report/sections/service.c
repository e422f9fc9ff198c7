#include "report/sections/service.h"

#include "lib/analysis/hot/path_finder.h"
#include "lib/analysis/requests/requests.h"
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/paths.h"
#include "report/sections/waits.h"

static const struct column columns[] = {
	{ .key = "count", .unit = UNIT_COUNT },    { .key = "inferred", .unit = UNIT_FLAG },
	{ .key = "mean_ns", .unit = UNIT_NS },     { .key = "waiting_ns", .unit = UNIT_NS },
	{ .key = "top_wait_ns", .unit = UNIT_NS }, { 0 },
};

static char *top_wait_words(const struct waits *waits, double top_ns, const spot_list *path)
{
	if (!(top_ns >= EFFECT_MIN * waits->latency_ns))
		return mem_string("");
	CLEANUP(freep) char *where = path_words(path);

	return mem_format(", of which %s waiting in %s", format_ns(top_ns).text, where);
}

static void add_sentence(struct page *page, const struct study *study)
{
	const struct waits *waits = study->waits;
	bool inferred = requests_are_inferred(study->profile);
	struct table *table = page_figures(page, "requests", columns);
	const struct wait_group *top = NULL;
	spot_list path = { 0 };
	double waiting_ns = 0;

	profile_each(group, &waits->groups) {
		if (group->kind == WAIT_PREEMPTED || group->wall_ns <= 0)
			continue;
		top = top ?: group;
		waiting_ns += waits_per_request(waits, group->wall_ns);
	}
	if (top) {
		CLEANUP(path_finder_release) struct path_finder finder;

		path_finder_init_at(&finder, study->profile, top->site);
		wait_path(&finder, top, &path);
	}

	double top_ns = top ? waits_per_request(waits, top->wall_ns) : 0;
	CLEANUP(freep) char *waiting = top_wait_words(waits, top_ns, &path);

	table->json_only = true;
	table_extend(table, path_columns);
	table_number(table, "count", waits->requests);
	table_number(table, "inferred", inferred);
	table_number(table, "mean_ns", waits->latency_ns);
	table_number(table, "waiting_ns", waiting_ns);
	table_number(table, "top_wait_ns", top_ns);
	table_path(table, &path);
	page_add(page, SECTION_SENTENCE, "%s %srequest%s, of %s on average%s.",
		 format_count(waits->requests).text, inferred ? "inferred " : "",
		 plural(waits->requests), format_ns(waits->latency_ns).text, waiting);
	vec_free(&path);
}

void page_service(struct page *page, const struct study *study)
{
	if (study->waits->goal == GOAL_REQUESTS)
		add_sentence(page, study);
}
