/* Latency percentiles, and what sets the slow requests apart from the typical ones. */
#include "lib/analysis/requests/tail.h"

#include <errno.h>

#include "lib/analysis/requests/variance.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/sections/finding_words.h"
#include "report/sections/findings.h"
#include "report/sections/parts.h"
#include "report/sections/requests.h"

#define KINDS_SHOWN 5
#define FINDINGS_EXPLAINED 3
#define SLOWEST_LISTED 100

static const struct column latency_columns[] = {
	{ .key = "requests", .unit = UNIT_COUNT },
	{ .key = "mean_ns", .unit = UNIT_NS },
	{ .key = "p50_ns", .unit = UNIT_NS },
	{ .key = "p90_ns", .unit = UNIT_NS },
	{ .key = "p99_ns", .unit = UNIT_NS },
	{ .key = "p999_ns", .unit = UNIT_NS },
	{ .key = "max_ns", .unit = UNIT_NS },
	{ .key = "percentiles_rounded", .unit = UNIT_FLAG },
	{ 0 },
};

static const struct column group_columns[] = {
	{ .key = "slow.threshold_ns", .unit = UNIT_NS },
	{ .key = "slow.requests", .unit = UNIT_COUNT },
	{ .key = "slow.kept", .unit = UNIT_COUNT },
	{ .key = "slow.mean_ns", .unit = UNIT_NS },
	{ .key = "typical.kept", .unit = UNIT_COUNT },
	{ .key = "typical.mean_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column explains_columns[] = {
	{ .key = "explains", .title = "Requests", .unit = UNIT_COUNT },
	{ .key = "mean_ns", .title = "Each", .unit = UNIT_NS },
	{ .key = "slowest", .unit = UNIT_ID },
	{ .key = "explains_share", .unit = UNIT_SHARE },
	{ 0 },
};

static const struct column variance_columns[] = {
	{ .key = "share", .title = "Variance", .unit = UNIT_SHARE },
	{ .key = "mean_ns", .title = "Mean", .unit = UNIT_NS },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME, .spare = 1 },
	{ 0 },
};

static const struct column slowest_columns[] = {
	{ .key = "index", .title = "Request", .unit = UNIT_ID },
	{ .key = "duration_ns", .title = "Took", .unit = UNIT_NS },
	{ .key = "start_ns", .title = "Began", .unit = UNIT_NS },
	{ .key = "tid", .title = "Thread", .unit = UNIT_ID },
	{ .key = "run", .title = "Run", .unit = UNIT_ID },
	{ 0 },
};

static const struct column function_columns[] = {
	{ .key = "grown_ns", .unit = UNIT_NS },
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ .key = "component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ 0 },
};

/* Appends "NAME (TIME)" to a list, which may be NULL. */
static void list_with_time(char **list, const char *name, double time_ns)
{
	CLEANUP(freep) char *before = *list;

	*list = mem_format("%s%s%s (%s)", before ? before : "", before ? ", " : "", name,
			   format_ns(time_ns).text);
}

static double percentile(struct requests *requests, double share)
{
	double value = distribution_quantile(&requests->latencies, share);

	return value > requests->max_ns ? requests->max_ns : value;
}

static void add_latencies(struct page *page, struct requests *requests)
{
	struct table *table = page_figures(page, NULL, latency_columns);
	double count = requests->count;
	struct table *histogram = page_table(page, "histogram", histogram_columns);

	table->json_only = histogram->json_only = true;
	table_number(table, "requests", count);
	table_number(table, "mean_ns", requests->total_ns / count);
	table_number(table, "p50_ns", percentile(requests, 0.5));
	table_number(table, "p90_ns", percentile(requests, 0.9));
	table_number(table, "p99_ns", percentile(requests, 0.99));
	table_number(table, "p999_ns", percentile(requests, 0.999));
	table_number(table, "max_ns", count > 0 ? requests->max_ns : NAN);
	table_number(table, "percentiles_rounded", requests->latencies.rounded);
	table_histogram(histogram, &requests->latencies);
	if (count > 0)
		page_add(page, SECTION_SENTENCE, "%s request%s: p50 %s, p99 %s, p99.9 %s, max %s.",
			 format_count(count).text, plural(count),
			 format_ns(percentile(requests, 0.5)).text,
			 format_ns(percentile(requests, 0.99)).text,
			 format_ns(percentile(requests, 0.999)).text,
			 format_ns(requests->max_ns).text);
	else
		page_add(page, SECTION_SENTENCE,
			 "There are no requests: record with --request FUNC, or use scaler.h.");
}

static void add_groups(struct page *page, const struct tail *tail, double count)
{
	struct table *table = page_figures(page, NULL, group_columns);

	table->json_only = true;
	table_number(table, "slow.threshold_ns", tail->threshold_ns);
	table_number(table, "slow.requests", tail->slow_count);
	table_number(table, "slow.kept", (double)tail->slow.members.n);
	table_number(table, "slow.mean_ns", tail->slow.mean_ns);
	table_number(table, "typical.kept", (double)tail->typical.members.n);
	table_number(table, "typical.mean_ns", tail->typical.mean_ns);
	if (tail->slow.members.n && tail->typical.members.n)
		page_add(page, SECTION_SENTENCE,
			 "The %s of %s or more average%s %s; a typical one takes %s.",
			 format_count(tail->slow_count).text, format_ns(tail->threshold_ns).text,
			 tail->slow_count == 1 ? "s" : "", format_ns(tail->slow.mean_ns).text,
			 format_ns(tail->typical.mean_ns).text);
	else if (count > 0)
		page_add(page, SECTION_SENTENCE,
			 "No request that was kept in detail took %s %s, so there is nothing to "
			 "compare.",
			 tail->slow.members.n ? "less than" : "as long as",
			 format_ns(tail->threshold_ns).text);
}

static double slowest_of(const struct group *group)
{
	const struct kept_request *slowest = group->members.at;

	vec_each(kept, &group->members)
		if (kept->record.duration_ns > slowest->record.duration_ns)
			slowest = kept;
	return (double)slowest->record.index;
}

/* Kinds in one component's own code differ only by the function that the samples name. */
static void show_within(struct table *table)
{
	vec_each(column, &table->columns) {
		if (!strcmp(column->key, "within"))
			column->title = "Mostly in";
		if (!strcmp(column->key, "component"))
			column->spare = 1;
	}
}

static void add_findings(struct page *page, const struct tail *tail, const struct request *request)
{
	struct table *table = page_table(page, "findings", finding_columns);

	table_extend(table, explains_columns);
	show_within(table);
	table->shown = KINDS_SHOWN;
	table->json_only = !tail->findings.n;
	for (size_t i = 0; i < tail->findings.n; i++) {
		const finding_list one = { &tail->findings.at[i], 1, 1 };
		const struct group *group = &tail->kinds.at[i]->group;
		double count = round(group->weight);
		bool sampled = (double)group->members.n != group->weight;
		CLEANUP(freep)
		char *lead = mem_format("%zu. In %s%s request%s, ", i + 1, sampled ? "about " : "",
					format_count(count).text, plural(count));

		table_findings(table, &one, request);
		table_guess(table, "explains", count, sampled);
		table_guess(table, "mean_ns", group->mean_ns, sampled);
		table_number(table, "slowest", slowest_of(group));
		table_number(table, "explains_share", group->weight / tail->slow.weight);
		if (i < FINDINGS_EXPLAINED)
			page_evidence(page, lead, one.at);
	}
}

static void add_functions(struct page *page, const struct tail *tail)
{
	struct table *table = page_table(page, "functions", function_columns);

	table->json_only = true;
	vec_each(function, &tail->functions) {
		table_row(table);
		table_number(table, "grown_ns", function->grown_ns);
		table_text(table, "function", function->name);
		table_text(table, "component", function->component);
	}
}

static void add_variance(struct page *page, const struct requests *requests)
{
	static const char *const names[] = { [VARIANCE_OWN_CODE] = "[own code]",
					     [VARIANCE_PREEMPTED] = "[waiting for a CPU]",
					     [VARIANCE_QUEUED] = "[queued]" };
	struct table *table = page_table(page, "variance", variance_columns);
	variance_list shares = variance_shares(requests);

	table->shown = NAMED_IN_TEXT;
	table->json_only = !shares.n;
	vec_each(share, &shares) {
		const struct edge *edge = share->site ? share->site->edge : NULL;

		table_row(table);
		table_number(table, "share", share->share);
		table_number(table, "mean_ns", share->mean_ns);
		table_text(table, "function", edge ? edge->symbol : names[share->kind]);
		table_text(table, "component", share->site ? share->site->callee->name : NULL);
		table_text(table, "caller", edge ? edge->caller->name : NULL);
	}
	vec_free(&shares);
}

static int slower(const void *a, const void *b)
{
	return COMPARE(((const struct kept_request *)b)->record.duration_ns,
		       ((const struct kept_request *)a)->record.duration_ns);
}

static void add_slowest(struct page *page, const struct profile *profile, struct requests *requests)
{
	struct table *table = page_table(page, "slowest", slowest_columns);
	CLEANUP(freep) char *list = NULL;

	table->json_only = true;
	vec_sort(&requests->kept, slower);
	for (size_t i = 0; i < requests->kept.n && i < SLOWEST_LISTED; i++) {
		const struct kept_request *kept = &requests->kept.at[i];

		table_row(table);
		table_number(table, "index", (double)kept->record.index);
		table_number(table, "duration_ns", (double)kept->record.duration_ns);
		table_number(table, "start_ns",
			     span_offset_ns(profile, kept->thread, kept->record.start_ns));
		table_number(table, "tid", (double)kept->thread->tid);
		table_number(table, "run", (double)kept->thread->run + 1);
		if (i < NAMED_IN_TEXT)
			list_with_time(&list,
				       format_number(UNIT_ID, (double)kept->record.index).text,
				       (double)kept->record.duration_ns);
	}
	if (list)
		page_add(page, SECTION_SENTENCE, "Slowest requests: %s.", list);
}

/* "5ms" or "p99.9". Leaves the other NAN, and both if the flag was not given. */
static int parse_slow(const char *text, double *time_ns, double *share, struct error *err)
{
	int64_t parsed;
	char *end = "";

	*time_ns = *share = NAN;
	if (!text)
		return 0;
	if (parse_duration(text, &parsed) && parsed > 0) {
		*time_ns = (double)parsed;
		return 0;
	}
	*share = *text == 'p' ? strtod(text + 1, &end) / 100 : NAN;
	if (*share > 0 && *share < 1 && !*end)
		return 0;
	return error_set(err, -EINVAL,
			 "--slow takes a time or a percentile, as in 5ms or p99.9, not '%s'", text);
}

static int parse_shown(const char *text, int64_t *shown, struct error *err)
{
	size_t index = 0;

	*shown = REQUEST_SLOWEST;
	if (!*text || !strcmp(text, "slowest"))
		return 0;
	if (!parse_count(text, &index) || index > INT64_MAX)
		return error_set(err, -EINVAL,
				 "--tail takes a request's number or 'slowest', not '%s'", text);
	*shown = (int64_t)index;
	return 0;
}

static int show_one(struct page *page, const struct profile *profile, int64_t index,
		    struct error *err)
{
	const struct span *span = requests_find(profile, index);

	if (!span)
		return error_set(err, -ESRCH,
				 "no such request was kept in detail; --tail --json lists the "
				 "slowest that were");
	page_request_timeline(page, profile, span);
	return 0;
}

static int explain(const struct request *request, struct page *page, struct profile *profile,
		   struct requests *requests, double threshold_ns)
{
	CLEANUP(tail_release) struct tail tail = { 0 };

	tail_analyse(&tail, requests, threshold_ns, profile);
	add_groups(page, &tail, requests->count);
	add_findings(page, &tail, request);
	add_functions(page, &tail);
	add_variance(page, requests);
	add_slowest(page, profile, requests);
	if (requests_are_inferred(profile))
		page_add(page, SECTION_NOTE,
			 "Requests are inferred from reads and replies on sockets. To count the "
			 "calls in each, mark them with --request.");
	if (requests->kept.n)
		request_suggest(request, page, "tail", "slowest");
	if (tail.findings.n)
		page_second_pass(page, tail.findings.at);
	return 0;
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	CLEANUP(requests_release) struct requests requests = { 0 };
	const char *wanted = request_flag(request, "tail") ?: "";
	double slow_ns, slow_share;
	int64_t shown = 0;
	int rc = parse_slow(request_flag(request, "slow"), &slow_ns, &slow_share, err);

	if (rc == 0)
		rc = parse_shown(wanted, &shown, err);
	if (rc == 0)
		rc = request_load(request, &profile, err);
	if (rc != 0)
		return rc;
	requests_init(&requests, profile);
	page_introduce(page, profile);
	page_parts_apart(page, profile);
	if (requests.mixed_threads && request->selection.keep_thread)
		page_add(page, SECTION_WARNING,
			 "There were so many requests that the percentiles are those of all "
			 "threads.");
	if (*wanted)
		return show_one(page, profile, shown, err);
	add_latencies(page, &requests);
	if (isnan(slow_ns))
		slow_ns = isnan(slow_share) ? tail_threshold(&requests)
					    : percentile(&requests, slow_share);
	return explain(request, page, profile, &requests, requests.count > 0 ? slow_ns : NAN);
}

static const struct flag flags[] = {
	{ .name = "slow",
	  .argument = "TIME|pN",
	  .help = "for --tail: a slow request takes 5ms, or p99.9" },
	{ 0 },
};

const struct view tail_view = {
	.flag = { .name = "tail",
		  .argument = "N|slowest",
		  .optional = true,
		  .help = "what slow requests have in common; or one as a timeline" },
	.flags = flags,
	.build = build,
};
