/* OpenMP's regions, tasks and barriers, and how much faster more threads could make them. */
#include "lib/analysis/flows/tasks.h"

#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/findings.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"

static const struct column graph_columns[] = {
	{ .key = "work_ns", .unit = UNIT_NS },
	{ .key = "span_ns", .unit = UNIT_NS },
	{ .key = "serial_ns", .unit = UNIT_NS },
	{ .key = "speedup_limit", .unit = UNIT_RATIO },
	{ .key = "program_speedup_limit", .unit = UNIT_RATIO },
	{ .key = "spawn_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column construct_columns[] = {
	{ .key = "kind", .title = "Construct", .unit = UNIT_NAME },
	{ .key = "where", .title = "Line", .unit = UNIT_NAME },
	{ .key = "within", .title = "In", .unit = UNIT_SYMBOL, .flags = COLUMN_BLANK },
	{ .key = "count", .title = "Count", .unit = UNIT_COUNT },
	{ .key = "total_ns", .title = "Work", .unit = UNIT_NS },
	{ .key = "critical_ns", .title = "In span", .unit = UNIT_NS },
	{ .key = "waiting_ns", .title = "Idle", .unit = UNIT_NS },
	{ .key = "elapsed_ns", .title = "Elapsed", .unit = UNIT_NS, .spare = 1 },
	{ .key = "max_ns", .title = "Longest", .unit = UNIT_NS, .spare = 2 },
	{ .key = "threads", .unit = UNIT_RATIO },
	{ 0 },
};

static const struct column arc_columns[] = {
	{ .key = "from", .unit = UNIT_ID },
	{ .key = "to", .unit = UNIT_ID },
	{ .key = "kind", .unit = UNIT_WORD },
	{ .key = "count", .unit = UNIT_COUNT },
	{ 0 },
};

static void add_figures(struct page *page, const struct tasks *tasks, const struct profile *profile)
{
	struct table *table = page_figures(page, NULL, graph_columns);
	double processes = fmax(1, tasks->processes);
	double serial_ns = tasks->elapsed_ns > 0
				   ? fmax(0, recorded_ns(profile) - tasks->elapsed_ns / processes)
				   : NAN;
	double span_ns = tasks->from_calls ? NAN : tasks->span_ns;
	double limit = span_ns > 0 ? tasks->work_ns / span_ns : NAN;
	double whole = (tasks->work_ns / processes + serial_ns) / (span_ns / processes + serial_ns);

	table->json_only = true;
	table_number(table, "work_ns", tasks->work_ns);
	table_number(table, "span_ns", span_ns);
	table_number(table, "serial_ns", serial_ns);
	table_number(table, "speedup_limit", limit);
	table_number(table, "program_speedup_limit", whole);
	table_number(table, "spawn_ns", tasks->spawn_ns);
	if (!isnan(limit))
		page_add(page, SECTION_SENTENCE,
			 "Work is %s and the span %s, so as they were divided in this run, the "
			 "regions "
			 "can be at most %s times as fast as on one thread. With the %s outside "
			 "them, "
			 "the program can be %s times.",
			 format_ns(tasks->work_ns).text, format_ns(span_ns).text,
			 format_ratio(limit).text, format_ns(serial_ns).text,
			 format_ratio(whole).text);
}

static void add_constructs(struct page *page, const struct tasks *tasks)
{
	struct table *table = page_table(page, "tasks", construct_columns);

	table_extend(table, path_columns);
	table->shown = ROWS_SOME;
	profile_each(construct, &tasks->constructs) {
		table_row(table);
		table_text(table, "within", origin_within(&construct->origin));
		table_text(table, "kind", construct->origin.name);
		table_number(table, "count", construct->count);
		table_guess(table, "total_ns", construct->work_ns, construct->estimated);
		table_number(table, "critical_ns", construct->critical_ns);
		table_guess(table, "waiting_ns", construct->waiting_ns, construct->estimated);
		table_number(table, "elapsed_ns", construct->elapsed_ns);
		table_number(table, "max_ns", construct->max_ns);
		table_number(table, "threads", construct->threads);
		table_path(table, &construct->origin.path);
	}
	table = page_table(page, "task_graph", arc_columns);
	table->json_only = table->fixed = true;
	profile_each(arc, &tasks->arcs) {
		table_row(table);
		table_number(table, "from", (double)arc->from->number);
		table_number(table, "to", (double)arc->to->number);
		table_text(table, "kind", arc->kind == ARC_CREATES ? "creates" : "precedes");
		table_number(table, "count", arc->count);
	}
}

struct judging {
	const struct tasks *tasks;
	double least_ns, processes;
	finding_list findings;
};

/* NULL if the effect is too small. It takes over the text. */
static struct finding *add_at(struct judging *j, const struct construct *construct,
			      enum cause cause, double wall_ns, char *text)
{
	const struct site *site = construct->origin.site;

	if (!(wall_ns > j->least_ns)) {
		free(text);
		return NULL;
	}

	struct finding *finding = findings_add(&j->findings, cause, site->callee->name,
					       site->edge ? site->edge->symbol : NULL,
					       site->edge ? site->edge->caller->name : NULL);

	finding->wall_ns = wall_ns;
	finding->text = text;
	finding->under = origin_within(&construct->origin);
	vec_each(spot, &construct->origin.path)
		*vec_add(&finding->path) = *spot;
	return finding;
}

/* By how much the span exceeds an even share of the work, as far as tasks make up the span. */
static double add_chains(struct judging *j)
{
	const struct tasks *tasks = j->tasks;
	double excess_ns = fmax(0, tasks->span_ns - tasks->work_ns / tasks->threads) / j->processes;
	double sum_ns = 0;

	profile_each(construct, &tasks->constructs) {
		double ns = excess_ns * construct->critical_ns / tasks->span_ns;

		if (!construct_is(construct, CONSTRUCT_TASK) || !(ns > 0))
			continue;
		sum_ns += ns;
		add_at(j, construct, CAUSE_SERIAL_PHASE, ns,
		       mem_format("these tasks are %s of a span of %s, which no more threads can "
				  "shorten",
				  format_ns(construct->critical_ns).text,
				  format_ns(tasks->span_ns).text));
	}
	return sum_ns;
}

static double idle_effect(const struct judging *j, const struct construct *construct)
{
	double threads = isnan(construct->threads) ? j->tasks->threads : construct->threads;

	return or_zero(construct->waiting_ns / threads / j->processes);
}

/* Threads that a chain of tasks leaves idle are its consequence, and no second finding. */
static void add_barriers(struct judging *j, double chains_ns)
{
	double idle_ns = 0;

	profile_each(construct, &j->tasks->constructs)
		idle_ns += idle_effect(j, construct);
	profile_each(construct, &j->tasks->constructs)
		add_at(j, construct, CAUSE_IMBALANCE,
		       idle_effect(j, construct) * (1 - chains_ns / idle_ns),
		       mem_format(
			       "threads stand idle for %s in all at %s%s",
			       format_ns(construct->waiting_ns).text,
			       construct_is(construct, CONSTRUCT_REGION) ? "the end of this region"
									 : "this ",
			       construct_is(construct, CONSTRUCT_REGION) ? ""
									 : construct->origin.name));
}

static void add_small_tasks(struct judging *j)
{
	const struct tasks *tasks = j->tasks;

	profile_each(construct, &tasks->constructs) {
		if (!tasks_too_small(tasks, construct))
			continue;

		struct finding *finding = add_at(
			j, construct, CAUSE_MORE_CALLS,
			construct->count * tasks->spawn_ns / fmax(1, tasks->threads) / j->processes,
			mem_format("each of these %s tasks does less than the %s that it takes to "
				   "create one",
				   format_count(construct->count).text,
				   format_ns(tasks->spawn_ns).text));

		if (finding)
			finding->reason = REASON_SMALL_TASKS;
	}
}

static void add_findings(const struct request *request, struct page *page,
			 const struct tasks *tasks, const struct profile *profile)
{
	struct judging j = { tasks, EFFECT_MIN * recorded_ns(profile),
			     .processes = fmax(1, tasks->processes) };

	add_barriers(&j, add_chains(&j));
	add_small_tasks(&j);
	findings_rank(&j.findings);
	page_findings(page, &j.findings, request)->json_only = true;
	findings_free(&j.findings);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(tasks_release) struct tasks tasks = { 0 };
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	tasks_analyse(&tasks, profile);
	page_introduce(page, profile);
	add_figures(page, &tasks, profile);
	add_findings(request, page, &tasks, profile);
	add_constructs(page, &tasks);
	if (!tasks.constructs.n)
		page_add(page, SECTION_SENTENCE, "No region or task of OpenMP was recorded.");
	else if (tasks.from_calls)
		page_add(page, SECTION_NOTE,
			 "libgomp does not report tasks, so there is no span, and a region's work "
			 "and "
			 "idle time are estimated (~) from samples. Link with LLVM's libomp for "
			 "all.");
	return 0;
}

const struct view tasks_view = {
	.flag = { .name = "tasks", .help = "OpenMP's regions, tasks and barriers; work and span" },
	.comparable = true,
	.build = build,
};
