/* The first screen: what ran, how far to trust it, where the time went, and what to ask next. */
#include <sys/wait.h>

#include "lib/analysis/freezes/freezes.h"
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "lib/profile/timeline.h"
#include "lib/symbols/shorten.h"
#include "report/page/format.h"
#include "report/page/view.h"
#include "report/reasons/sections.h"
#include "report/sections/counters.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"
#include "report/sections/perf_stat.h"
#include "report/sections/service.h"
#include "report/sections/uncounted.h"
#include "report/sections/waits.h"

static const struct column run_columns[] = {
	{ .key = "command", .unit = UNIT_NAME },   { .key = "runs", .unit = UNIT_COUNT },
	{ .key = "wall_ns", .unit = UNIT_NS },     { .key = "coverage", .unit = UNIT_SHARE },
	{ .key = "folded_ns", .unit = UNIT_NS },   { .key = "thread_ns", .unit = UNIT_NS },
	{ .key = "overhead_ns", .unit = UNIT_NS }, { .key = "user_ns", .unit = UNIT_NS },
	{ .key = "system_ns", .unit = UNIT_NS },   { .key = "max_rss_kb", .unit = UNIT_COUNT },
	{ .key = "joules", .unit = UNIT_RATIO },   { .key = "lost_records", .unit = UNIT_COUNT },
	{ .key = "complete", .unit = UNIT_FLAG },  { 0 },
};

static void add_run(struct page *page, const struct study *study)
{
	const struct profile *profile = study->profile;
	struct table *run = page_figures(page, "run", run_columns);
	CLEANUP(freep) char *command = command_of(profile);
	double joules = study->energy.joules;

	run->json_only = true;
	table_extend(run, counter_columns);
	table_text(run, "command", *command ? command : NULL);
	table_number(run, "runs", (double)profile->selected_runs);
	table_number(run, "wall_ns", profile->wall_ns);
	table_number(run, "coverage", profile->coverage);
	table_number(run, "folded_ns", profile->folded_ns);
	table_number(run, "thread_ns", profile->thread_ns);
	table_number(run, "overhead_ns", profile->overhead_ns);
	if (!profile->partial) {
		table_number(run, "user_ns", profile->user_ns);
		table_number(run, "system_ns", profile->system_ns);
	}
	table_number(run, "max_rss_kb", profile->max_rss_kb);
	table_number(run, "lost_records", profile->has_samples ? profile->lost_records : NAN);
	table_number(run, "joules", joules);
	if (!isnan(joules))
		page_add(page, SECTION_NOTE,
			 "The processor packages used %s J, with all else that ran on them.",
			 format_ratio(joules).text);
	table_number(run, "complete", profile->complete);
	table_counters(run, profile, &profile->tally);
}

static void add_trust(struct page *page, const struct study *study)
{
	const struct profile *profile = study->profile;
	CLEANUP(freep) char *counts = uncounted_sentence(profile);
	double preempted_ns = 0, busy_ns = profile->thread_ns - study->waits->idle_ns;
	bool estimated = false;

	profile_each(component, &profile->components)
		preempted_ns += component->preempted_ns;
	profile_each(edge, &profile->edges)
		estimated |= edge->timing == TIMING_ESTIMATED;
	if (profile->attached)
		page_add(page, SECTION_SENTENCE,
			 "Time on the CPU is shared out by samples; time off it by stacks.");
	else if (profile->has_calls)
		page_add(page, SECTION_SENTENCE, "%s%s. Overhead, left out: %s (%s).", counts,
			 estimated ? "; ~ marks an estimate" : "",
			 format_ns(profile->overhead_ns).text,
			 format_share(profile->overhead_ns / busy_ns).text);
	else if (profile->has_time && profile->main_event->counter != PERF_MEANS_CLOCK)
		page_add(page, SECTION_SENTENCE,
			 "Times are estimated from the sampling rate; time off the CPU is unseen.");
	else
		page_add(page, SECTION_SENTENCE,
			 "All figures are estimates from samples; time off the CPU is unseen.");
	if (idling_is_notable(study))
		page_add(page, SECTION_SENTENCE,
			 "Shares and order leave out Idle: waiting that did not lengthen %s.",
			 study->waits->goal == GOAL_REQUESTS ? "a request" : "the run");
	if (preempted_ns > CROWDED_SHARE * busy_ns)
		page_add(page, SECTION_NOTE,
			 "Threads waited %s for a free CPU, which is part of Off CPU.",
			 format_ns(preempted_ns).text);
}

struct ranked_call {
	const struct edge *edge;
	double ns; /* without idling */
	size_t place;
};

static int longer_call(const void *first, const void *second)
{
	const struct ranked_call *a = first, *b = second;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->place, b->place);
}

static void add_calls(struct page *page, const struct study *study)
{
	struct table *table = page_calls(page, "calls");
	VEC(struct ranked_call) calls = { 0 };

	table->more = "--calls";
	for (size_t i = 0; i < study->profile->edges.n; i++) {
		const struct edge *edge = study->profile->edges.at[i];

		*vec_add(&calls) =
			(struct ranked_call){ edge,
					      or_zero(edge->figures.total_ns) -
						      study->waits->edge_unweighed_ns[edge->index],
					      i };
	}
	vec_sort(&calls, longer_call);
	vec_each(call, &calls)
		table_call(table, study->profile, call->edge);
	vec_free(&calls);
}

static const struct component *leader_of(const struct study *study)
{
	const struct component *leader = study->profile->components.at[0];

	profile_each(component, &study->profile->components)
		if (share_of_time(study, component) > share_of_time(study, leader))
			leader = component;
	return leader;
}

/* Components too small to matter leave their lines to the calls. */
static size_t count_notable(const struct study *study)
{
	size_t count = 0;

	profile_each(component, &study->profile->components)
		count += share_of_time(study, component) >= NOTABLE_SHARE;
	return count;
}

static bool names_a_function(const struct profile *profile)
{
	profile_each(function, &profile->functions)
		if (function->sampled && function != function->component->unknown)
			return true;
	return false;
}

/* By samples, since a runtime's idle threads put libc first by time. */
static bool mostly_runs_jit_code(const struct profile *profile)
{
	const struct component *jit = profile_find_component(profile, COMPONENT_JIT);

	return jit && 2 * jit->tally.of[PERF_MEANS_CLOCK].samples >
			      profile->tally.of[PERF_MEANS_CLOCK].samples;
}

/* Threads that were waiting for a lock when the run was ended from outside, or last seen. */
static double left_at_locks(const struct profile *profile)
{
	double waiters = 0;
	bool cut_off = false;

	profile_each(run, &profile->runs)
		cut_off |= run->selected &&
			   (!run->complete || run->end.ending || WIFSIGNALED(run->end.status));
	profile_each(edge, &profile->edges)
		if (edge->wait_kind == WAIT_LOCK && edge->figures.max_ns > INTERVAL_NS)
			waiters += edge->figures.open;
	return cut_off ? waiters : 0;
}

static bool threads_mostly_wait(const struct study *study)
{
	const struct profile *profile = study->profile;
	double waiting_ns = -study->waits->idle_ns;

	profile_each(component, &profile->components)
		waiting_ns += or_zero(component->waiting_ns);
	return profile->threads.n > profile->selected_runs &&
	       2 * waiting_ns > profile->thread_ns - study->waits->idle_ns;
}

/* No table of the summary has a device's time, or says whom a rank waits for. */
static void add_distant_wait(struct page *page, const struct study *study)
{
	const struct wait_group *first = study->waits->groups.n ? study->waits->groups.at[0] : NULL;
	double share = first ? first->wall_ns / recorded_ns(study->profile) : 0;

	if (first && share > EFFECT_MIN &&
	    (first->kind == WAIT_DEVICE ||
	     (first->kind == WAIT_MESSAGE && first->blame.component))) {
		CLEANUP(freep) char *words = wait_words(first);

		page_add(page, SECTION_SENTENCE, "%s: %s of the run.", words,
			 format_share(share).text);
	}
}

/* A job's threads matter less than its ranks. NULL if it has neither messages nor tasks. */
static const char *flow_view_of(const struct profile *profile)
{
	const char *view = NULL;

	profile_each(run, &profile->selected) {
		vec_each(operation, &run->timeline->operations) {
			if (kind_is_of_mpi(operation->sum.kind))
				return "messages";
			view = kind_is_of_tasks(operation->sum.kind) ? "tasks" : view;
		}
	}
	return view;
}

static const char *next_view(const struct study *study)
{
	const struct profile *profile = study->profile;

	if (left_at_locks(profile) > 0)
		return "freezes";
	if (profile_find_component(profile, COMPONENT_DEVICE) ||
	    profile_find_component(profile, COMPONENT_COPY))
		return "devices";
	if (flow_view_of(profile))
		return flow_view_of(profile);
	if (profile->job.parts.n > 1)
		return "overview";
	if (mostly_runs_jit_code(profile))
		return "jit";
	if (threads_mostly_wait(study))
		return "waits";
	return profile->has_calls && profile->has_time ? "vs-perf" : NULL;
}

static void add_stat(struct page *page, const struct study *study)
{
	const struct profile *profile = study->profile;

	page_introduce(page, profile);
	add_run(page, study);
	page_components(page, study, NULL);
	page_calls(page, "calls");
	page_stat_counts(page, profile);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct study study = { 0 };
	int rc = request_study(request, &study, err);
	const struct profile *profile = study.profile;

	if (rc < 0)
		return rc;
	if (profile->source == SOURCE_PERF_STAT) {
		add_stat(page, &study);
		return 0;
	}
	page->one_screen = true;
	page_introduce(page, profile);
	if (left_at_locks(profile) > 0)
		page_add(page, SECTION_WARNING, "%s thread%s never got a lock, as in a deadlock.",
			 format_count(left_at_locks(profile)).text, plural(left_at_locks(profile)));

	page_service(page, &study);
	add_distant_wait(page, &study);
	const char *hottest = page_hot_paths(page, &study);

	page_runtime(page, &study);
	add_trust(page, &study);
	page_notes(page, profile, NOTE_INFO);
	add_run(page, &study);
	page_components(page, &study, NULL)->shown = count_notable(&study);
	add_calls(page, &study);
	if (!profile->edges.n && names_a_function(profile))
		page_functions(page, profile, NULL)->more = "--functions";
	page_events(page, profile)->json_only = true;
	page_uncounted(page, profile)->json_only = true;
	page_reading(page, profile);
	CLEANUP(freep) char *name = hottest ? shorten_name(hottest) : NULL;

	if (name)
		request_suggest(request, page, "annotate", name);
	else if (profile->components.n)
		request_suggest(request, page, "component", leader_of(&study)->name);
	if (next_view(&study))
		request_suggest(request, page, next_view(&study), NULL);
	return 0;
}

const struct view summary_view = {
	.flag = { .name = "summary", .help = "components and the top calls, on one screen" },
	.build = build,
};
