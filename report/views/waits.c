/* What threads waited for, who made them wait, and whether it mattered. */
#include <inttypes.h>

#include "lib/analysis/hot/path_finder.h"
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/reasons/sections.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"
#include "report/sections/waits.h"

#define LINKS_MAX 1000
#define OBJECTS_MAX 1000

static const struct column wait_columns[] = {
	{ .key = "wall_ns", .title = "Effect", .unit = UNIT_NS },
	{ .key = "request_ns", .title = "A request", .unit = UNIT_NS },
	{ .key = "blocked_ns", .title = "Waited", .unit = UNIT_NS },
	{ .key = "count", .title = "Count", .unit = UNIT_COUNT, .spare = 3 },
	{ .key = "max_ns", .title = "Longest", .unit = UNIT_NS, .spare = 5 },
	{ .key = "spinning_ns",
	  .title = "Spinning",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE,
	  .spare = 6 },
	{ .key = "kind", .unit = UNIT_WORD },
	{ .key = "waits_for", .title = "Kind", .unit = UNIT_WORD },
	{ .key = "reason", .title = "Reason", .unit = UNIT_WORD },
	{ .key = "function", .title = "Call", .unit = UNIT_SYMBOL },
	{ .key = "component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME },
	{ .key = "calling_function", .title = "In", .unit = UNIT_SYMBOL, .spare = 2 },
	{ .key = "where", .title = "Line", .unit = UNIT_NAME, .spare = 2 },
	{ .key = "via", .title = "Via", .unit = UNIT_SYMBOL, .spare = 1 },
	{ .key = "blame.component", .title = "Blame", .unit = UNIT_NAME },
	{ .key = "blame.function", .title = "Its function", .unit = UNIT_SYMBOL, .spare = 4 },
	{ .key = "blame.guessed", .unit = UNIT_FLAG },
	{ .key = "meanwhile.component", .unit = UNIT_NAME },
	{ .key = "meanwhile.function", .unit = UNIT_SYMBOL },
	{ .key = "descriptor", .title = "Descriptor", .unit = UNIT_NAME, .spare = 1 },
	{ .key = "threads", .unit = UNIT_COUNT },
	{ .key = "in_progress", .unit = UNIT_FLAG },
	{ 0 },
};

static const struct column object_columns[] = {
	{ .key = "pid", .unit = UNIT_ID },
	{ .key = "address", .title = "Object", .unit = UNIT_WORD, .spare = 1 },
	{ .key = "waits_for", .title = "Kind", .unit = UNIT_WORD },
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ .key = "wall_ns", .unit = UNIT_NS },
	{ .key = "count", .title = "Waits", .unit = UNIT_COUNT, .spare = 4 },
	{ .key = "blocked_ns", .title = "Waited", .unit = UNIT_NS },
	{ .key = "waiters", .title = "Waiters", .unit = UNIT_COUNT },
	{ .key = "most_at_once", .title = "At once", .unit = UNIT_COUNT, .spare = 5 },
	{ .key = "held_ns", .title = "Held", .unit = UNIT_NS },
	{ .key = "longest_hold_ns", .title = "Longest", .unit = UNIT_NS, .spare = 2 },
	{ .key = "blame.function", .title = "Released by", .unit = UNIT_SYMBOL },
	{ .key = "blame.component", .title = "Of", .unit = UNIT_NAME, .spare = 3 },
	{ 0 },
};

static const struct column link_columns[] = {
	{ .key = "waiter.tid", .unit = UNIT_ID },
	{ .key = "waiter.name", .unit = UNIT_NAME },
	{ .key = "waker.tid", .unit = UNIT_ID },
	{ .key = "waker.name", .unit = UNIT_NAME },
	{ .key = "waits_for", .unit = UNIT_WORD },
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ .key = "caller", .unit = UNIT_NAME },
	{ .key = "count", .unit = UNIT_COUNT },
	{ .key = "blocked_ns", .unit = UNIT_NS },
	{ .key = "wall_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column cycle_columns[] = {
	{ .key = "blocked_ns", .unit = UNIT_NS },
	{ .key = "wall_ns", .unit = UNIT_NS },
	{ .key = "links", .unit = UNIT_TABLE },
	{ 0 },
};

/* What effects are a share of. */
static double whole_ns(const struct study *study)
{
	const struct waits *waits = study->waits;

	return waits->goal == GOAL_RUN ? recorded_ns(study->profile)
				       : waits->requests * waits->latency_ns / waits->overlap;
}

static void table_group(struct table *table, const struct wait_group *group)
{
	const struct site *site = group->site;

	table_row(table);
	table_text(table, "waits_for", wait_kind_name(group->kind));
	table_text(table, "function", site->edge ? site->edge->symbol : NULL);
	table_text(table, "component", site->callee->name);
	table_text(table, "caller", (site->edge ? site->edge->caller : site->callee)->name);
}

static void table_blame(struct table *table, struct blame blame)
{
	table_text(table, "blame.component", blame.component ? blame.component->name : NULL);
	table_text(table, "blame.function", blame.function);
}

static void add_waits(struct page *page, const struct study *study)
{
	CLEANUP(path_finder_release) struct path_finder finder;
	struct table *table = page_table(page, "waits", wait_columns);
	spot_list path = { 0 };

	table_extend(table, path_columns);
	table->shown = ROWS_SOME;
	if (study->waits->goal == GOAL_REQUESTS)
		table_hide(table, "wall_ns");
	path_finder_init(&finder, study->profile);
	profile_each(group, &study->waits->groups) {
		const struct function *in = group->kind == WAIT_PREEMPTED ? NULL : group->waiter;

		table_group(table, group);
		table_guess(table, "wall_ns", group->wall_ns, group->guessed);
		table_number(table, "request_ns", waits_per_request(study->waits, group->wall_ns));
		table_number(table, "blocked_ns", group->blocked_ns);
		table_number(table, "count", group->count);
		table_number(table, "max_ns", group->max_ns);
		table_guess(table, "spinning_ns",
			    study->profile->has_time ? group->spinning_ns : NAN,
			    group->spinning_ns > 0);
		table_text(table, "kind", cause_name(group->cause));
		table_text(table, "reason", reason_name(group->reason));
		table_text(table, "calling_function", in ? in->name : NULL);
		table_text(table, "via", wait_purpose(group));
		table_blame(table, group->blame);
		table_number(table, "blame.guessed", group->guessed);
		if (group->meanwhile) {
			table_text(table, "meanwhile.component", group->meanwhile->component->name);
			table_text(table, "meanwhile.function", group->meanwhile->function);
		}
		table_text(table, "descriptor", group->object);
		table_number(table, "threads", (double)group->threads);
		table_number(table, "in_progress", group->in_progress);
		wait_path(&finder, group, &path);
		table_path(table, &path);
	}
	vec_free(&path);
}

static void add_objects(struct page *page, const struct waits *waits)
{
	struct table *table = page_table(page, "objects", object_columns);

	table->shown = ROWS_FEW;
	table->json_only = !waits->objects.n;
	for (size_t i = 0; i < waits->objects.n && i < OBJECTS_MAX; i++) {
		const struct wait_object *object = waits->objects.at[i];
		CLEANUP(freep) char *address = mem_format("0x%" PRIx64, (uint64_t)object->address);

		table_group(table, object->group);
		table_number(table, "pid", (double)object->pid);
		table_text(table, "address", address);
		table_number(table, "wall_ns", object->wall_ns);
		table_number(table, "count", object->count);
		table_number(table, "blocked_ns", object->blocked_ns);
		table_number(table, "waiters", (double)object->threads);
		table_number(table, "most_at_once", (double)object->most_at_once);
		table_number(table, "held_ns", object->held_ns);
		table_number(table, "longest_hold_ns", object->longest_hold_ns);
		table_blame(table, object->blame);
	}
}

static void table_link(struct table *table, const struct wait_link *link)
{
	table_group(table, link->group);
	table_number(table, "waiter.tid", (double)link->waiter->tid);
	table_text(table, "waiter.name", link->waiter->name);
	table_number(table, "waker.tid", link->waker ? (double)link->waker->tid : NAN);
	table_text(table, "waker.name", link->waker ? link->waker->name : NULL);
	table_number(table, "count", link->count);
	table_number(table, "blocked_ns", link->blocked_ns);
	table_number(table, "wall_ns", link->wall_ns);
}

static void say_cycle(struct page *page, const struct wait_cycle *cycle)
{
	const struct thread *first = cycle->links.at[0]->waiter;
	CLEANUP(freep) char *text = mem_format("%s (%" PRId64 ")", first->name, first->tid);

	profile_each(link, &cycle->links) {
		const struct edge *edge = link->group->site->edge;
		CLEANUP(freep)
		char *call = edge ? symbol_in_sentence(edge->symbol) : mem_string("its own code");
		CLEANUP(freep) char *before = text;

		text = mem_format("%s%s waits %s in %s for %s (%" PRId64 ")", before,
				  link->waiter == first ? "" : ", which",
				  format_ns(link->blocked_ns).text, call, link->waker->name,
				  link->waker->tid);
	}
	page_add(page, SECTION_SENTENCE, "Cycle: %s.", text);
}

static void add_graph(struct page *page, const struct study *study)
{
	const struct waits *waits = study->waits;
	struct table *graph = page_table(page, "wait_graph", link_columns);
	struct table *cycles = page_table(page, "cycles", cycle_columns);

	graph->json_only = cycles->json_only = true;
	for (size_t i = 0; i < waits->links.n && i < LINKS_MAX; i++)
		table_link(graph, waits->links.at[i]);
	vec_each(cycle, &waits->cycles) {
		table_row(cycles);
		table_number(cycles, "blocked_ns", cycle->blocked_ns);
		table_number(cycles, "wall_ns", cycle->wall_ns);

		struct table *links = table_nest(cycles, "links", link_columns);

		profile_each(link, &cycle->links)
			table_link(links, link);
		if (cycle == waits->cycles.at && cycle->wall_ns > EFFECT_MIN * whole_ns(study))
			say_cycle(page, cycle);
	}
}

/* What the thread that is waited for does, unless the blame has said it. */
static void say_meanwhile(struct page *page, const struct wait_group *group)
{
	const struct activity *work = group->meanwhile;
	CLEANUP(freep) char *words = NULL;

	if (group->behind) {
		words = wait_words(group->behind);
		page_add(page, SECTION_SENTENCE, "In turn, %s.", words);
	} else if (work && (work->component != group->blame.component ||
			    strcmp(work->function ?: "", group->blame.function ?: "") != 0)) {
		words = code_words(work->component->name, work->function);
		page_add(page, SECTION_SENTENCE, "Meanwhile that thread mostly runs %s.", words);
	}
}

/* The path follows whichever thread has the lock, so those that queue for it seem to cost nothing.
 */
static void say_queue(struct page *page, const struct waits *waits, const struct wait_group *first)
{
	const struct wait_group *holder = first->behind ?: first;

	profile_each(group, &waits->groups)
		if (group->exclusive && group->behind == holder && !first->exclusive &&
		    group->blocked_ns > holder->blocked_ns) {
			CLEANUP(freep) char *words = wait_words(group);

			page_add(page, SECTION_SENTENCE, "Others queue behind that: %s.", words);
			return;
		}
}

static void say_unexplained(struct page *page, const struct wait_group *group, double wall_ns)
{
	CLEANUP(freep) char *words = wait_words(group);

	page_add(page, SECTION_SENTENCE,
		 "%s, and the run stands still for %s of its time meanwhile. No recorded thread is "
		 "seen to end that, so the recording cannot tell idling from a delay.",
		 words, format_share(group->wall_ns / wall_ns).text);
}

static char *effect_words(const struct study *study, double effect_ns)
{
	const struct waits *waits = study->waits;

	if (waits->goal == GOAL_RUN)
		return mem_format("%s, %s of the run", format_ns(effect_ns).text,
				  format_share(effect_ns / whole_ns(study)).text);
	return mem_format("%s of the %s that a request takes on average",
			  format_ns(waits_per_request(waits, effect_ns)).text,
			  format_ns(waits->latency_ns).text);
}

static const struct wait_group *add_headline(struct page *page, const struct study *study)
{
	double wall_ns = whole_ns(study), crowded_ns = 0;
	const struct wait_group *first = NULL, *unexplained = NULL;

	profile_each(group, &study->waits->groups) {
		if (group->kind == WAIT_PREEMPTED)
			crowded_ns += group->wall_ns;
		else if (!first && group->wall_ns > EFFECT_MIN * wall_ns && !group->unexplained)
			first = group;
		else if (!first && group->wall_ns > EFFECT_MIN * wall_ns)
			unexplained = unexplained ?: group;
	}
	if (unexplained && !(first && first->behind == unexplained))
		say_unexplained(page, unexplained, wall_ns);
	if (first) {
		CLEANUP(freep) char *words = wait_words(first);
		CLEANUP(freep) char *effect = effect_words(study, first->wall_ns);

		page_add(page, SECTION_SENTENCE, "%s. That costs %s%s.", words, effect,
			 first->in_progress ? ", and had not ended" : "");
		if (first->reason != REASON_GIL && first->reason != REASON_GC)
			say_meanwhile(page, first);
		page_reason(page, first->reason, &study->conduct);
		say_queue(page, study->waits, first);
	} else if (!unexplained) {
		page_add(page, SECTION_SENTENCE,
			 "No wait for a thread, a device or a timer costs as much as 1%% of %s.",
			 study->waits->goal == GOAL_RUN ? "the run" : "a request");
	}
	if (crowded_ns > CROWDED_SHARE * wall_ns) {
		CLEANUP(freep) char *effect = effect_words(study, crowded_ns);

		page_add(page, SECTION_SENTENCE, "Waiting for a free CPU costs %s.", effect);
	}
	return first;
}

static void add_next(const struct request *request, struct page *page,
		     const struct wait_group *first)
{
	const struct activity *work = first ? first->meanwhile : NULL;

	if (work && work->function && !first->behind && !work->reason &&
	    first->reason != REASON_GIL) {
		CLEANUP(freep)
		char *pattern = mem_format("%s:%s=50", work->component->name, work->function);

		request_suggest(request, page, "what-if", pattern);
	}
	request_suggest(request, page,
			first && first->in_progress && first->exclusive ? "freezes" : "scaling",
			NULL);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct study study = { 0 };
	int rc = request_study(request, &study, err);

	if (rc < 0)
		return rc;
	page_introduce(page, study.profile);

	bool known = page_wait_limits(page, study.profile);
	const struct wait_group *first = known ? add_headline(page, &study) : NULL;

	add_waits(page, &study);
	add_objects(page, study.waits);
	add_graph(page, &study);
	page_allocator(page, &study);
	if (!known)
		return 0;
	page_add(page, SECTION_SENTENCE, "%s: none for an idle worker.%s",
		 study.waits->goal == GOAL_RUN
			 ? "Effect is the wall time that a wait costs"
			 : "The first column is what a wait adds to the mean request",
		 study.waits->objects.n
			 ? " Held is the time for which a lock was held while a thread waited."
			 : "");
	if (!study.profile->has_wakers)
		page_add(page, SECTION_NOTE,
			 "Wakers across pipes, sockets and inline futexes are inferred (~). "
			 "Tracepoints "
			 "would make them exact; see scaler-record --check.");
	add_next(request, page, first);
	return 0;
}

const struct view waits_view = {
	.flag = { .name = "waits",
		  .help = "what threads wait for, who is to blame, and what it costs" },
	.build = build,
};
