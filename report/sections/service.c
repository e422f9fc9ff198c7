#include "report/sections/service.h"

#include "lib/analysis/requests/service.h"
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/paths.h"

static const struct column columns[] = {
	{ .key = "count", .unit = UNIT_COUNT },    { .key = "inferred", .unit = UNIT_FLAG },
	{ .key = "mean_ns", .unit = UNIT_NS },     { .key = "waiting_ns", .unit = UNIT_NS },
	{ .key = "top_wait_ns", .unit = UNIT_NS }, { 0 },
};

static char *wait_words(const struct service *service, const spot_list *path)
{
	if (!(service->worst.ns >= EFFECT_MIN * service->mean_ns))
		return mem_string("");
	CLEANUP(freep) char *where = path_words(path);

	return mem_format(", of which %s waiting in %s", format_ns(service->worst.ns).text, where);
}

void page_service(struct page *page, const struct profile *profile)
{
	CLEANUP(service_release) struct service service;
	spot_list path = { 0 };
	double waiting_ns = 0;

	service_init(&service, profile);
	if (service.count == 0 || service.kind == ITERATION_PROGRESS)
		return;
	const struct wait *wait = service.worst.wait;
	struct table *table = page_figures(page, "requests", columns);
	bool inferred = service.kind == ITERATION_INFERRED;

	if (wait)
		path_of_charge(&(struct charge){ .context = wait->site,
						 .call = wait->site,
						 .function = wait->site->edge
								     ? wait->site->edge->function
								     : wait->site->callee->unknown,
						 .stack = wait->stack,
						 .placed = true },
			       &path);
	for (size_t i = 0; i < profile->sites.n; i++)
		waiting_ns += service.waited_ns[i];
	table->json_only = true;
	table_extend(table, path_columns);
	table_number(table, "count", service.count / (double)profile->selected_runs);
	table_number(table, "inferred", inferred);
	table_number(table, "mean_ns", service.mean_ns);
	table_number(table, "waiting_ns", waiting_ns);
	table_number(table, "top_wait_ns", service.worst.ns);
	table_path(table, &path);
	CLEANUP(freep) char *waiting = wait_words(&service, &path);

	page_add(page, SECTION_SENTENCE, "%s %srequest%s, of %s on average%s.",
		 format_count(service.count / (double)profile->selected_runs).text,
		 inferred ? "inferred " : "", plural(service.count),
		 format_ns(service.mean_ns).text, waiting);
	vec_free(&path);
}
