/* When threads made no progress, what each was in, and who held what. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "lib/analysis/freezes/freezes.h"
#include "lib/base/error.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

#define DEFAULT_LEAST_NS (200 * NS_PER_MS)

static const struct column freeze_columns[] = {
	{ .key = "run", .unit = UNIT_ID },
	{ .key = "at_ns", .title = "At", .unit = UNIT_NS },
	{ .key = "clock", .title = "Clock", .unit = UNIT_WORD, .spare = 2 },
	{ .key = "duration_ns", .title = "Lasted", .unit = UNIT_NS },
	{ .key = "scope", .title = "Froze", .unit = UNIT_WORD, .spare = 1 },
	{ .key = "state", .title = "State", .unit = UNIT_WORD },
	{ .key = "component", .title = "In", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "ongoing", .unit = UNIT_FLAG },
	{ .key = "deadlock", .unit = UNIT_FLAG },
	{ .key = "threads", .unit = UNIT_TABLE },
	{ 0 },
};

static const struct column thread_columns[] = {
	{ .key = "pid", .unit = UNIT_ID },
	{ .key = "tid", .title = "TID", .unit = UNIT_ID },
	{ .key = "name", .title = "Thread", .unit = UNIT_NAME, .spare = 2 },
	{ .key = "frozen", .unit = UNIT_FLAG },
	{ .key = "state", .title = "State", .unit = UNIT_WORD },
	{ .key = "component", .unit = UNIT_NAME },
	{ .key = "function", .title = "In", .unit = UNIT_SYMBOL },
	{ .key = "called_from", .title = "From", .unit = UNIT_SYMBOL, .spare = 1 },
	{ .key = "file", .title = "File", .unit = UNIT_NAME, .spare = 3 },
	{ .key = "lock", .title = "Lock", .unit = UNIT_WORD, .spare = 4 },
	{ .key = "holder_tid", .title = "Waits for", .unit = UNIT_ID },
	{ .key = "released_in", .unit = UNIT_SYMBOL },
	{ .key = "cycle", .unit = UNIT_ID },
	{ 0 },
};

/* A call if the thread was mostly in one, and otherwise the function that was sampled most. */
struct place {
	const char *component, *function, *called_from;
};

static struct place place_of(const struct witness *witness)
{
	const struct site *site = witness->site;
	const struct function *sampled = witness->function;

	if (site && site->edge && (!sampled || 2 * witness->site_ns > witness->time_ns))
		return (struct place){ site->callee->name, site->edge->symbol,
				       site->function ? site->function->name : NULL };
	if (sampled && 2 * witness->blocked_ns < witness->time_ns)
		return (struct place){ sampled->component->name, sampled->name, NULL };
	return (struct place){ site ? site->callee->name : NULL, NULL, NULL };
}

static const char *state_of(const struct witness *witness)
{
	static const char *const waits[] = {
		[WAIT_LOCK] = "lock wait",  [WAIT_CONDITION] = "condition",
		[WAIT_BARRIER] = "barrier", [WAIT_JOIN] = "join",
		[WAIT_FUTEX] = "futex",     [WAIT_IO] = "I/O wait",
		[WAIT_SLEEP] = "sleep",
	};
	const struct edge *edge = witness->site ? witness->site->edge : NULL;

	if (witness->cycle)
		return "deadlock";
	if (edge && edge->wait_kind && 2 * witness->site_ns > witness->time_ns)
		return waits[edge->wait_kind];
	if (2 * witness->blocked_ns > witness->time_ns)
		return "blocked";
	/* On a crowded machine any long computation is preempted much of the time. */
	return witness->preempted_ns > 0.9 * witness->time_ns ? "preempted" : "running";
}

static void add_threads(struct table *table, const struct freeze *freeze)
{
	profile_each(witness, &freeze->witnesses) {
		struct place place = place_of(witness);
		const struct site *release = witness->holder_site;
		int64_t holder = witness->holder ? witness->holder->tid : witness->holder_tid;
		CLEANUP(freep) char *lock = mem_format("%#" PRIx64, (uint64_t)witness->object);

		table_row(table);
		table_number(table, "pid", (double)witness->thread->pid);
		table_number(table, "tid", (double)witness->thread->tid);
		table_text(table, "name", witness->thread->name);
		table_number(table, "frozen", witness->frozen);
		table_text(table, "state", state_of(witness));
		table_text(table, "component", place.component);
		table_text(table, "function", place.function);
		table_text(table, "called_from", place.called_from);
		table_text(table, "file", witness->file);
		table_text(table, "lock", witness->object ? lock : NULL);
		table_number(table, "holder_tid", holder ? (double)holder : NAN);
		table_text(table, "released_in",
			   release && release->function ? release->function->name : NULL);
		table_number(table, "cycle", witness->cycle ? (double)witness->cycle : NAN);
	}
}

static double offset_of(const struct profile *profile, const struct freeze *freeze)
{
	return (double)freeze->start_ns - (double)profile->runs.at[freeze->run]->start.start_ns;
}

static double length_of(const struct freeze *freeze)
{
	return (double)freeze->end_ns - (double)freeze->start_ns;
}

/* To look it up in the program's own log. */
static struct formatted clock_of(const struct profile *profile, const struct freeze *freeze)
{
	double ns = (double)profile->runs.at[freeze->run]->start.realtime_ns;
	time_t seconds = (time_t)((ns + offset_of(profile, freeze)) / NS_PER_S);
	struct formatted clock = { "" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(clock.text, sizeof(clock.text), "%m-%d %H:%M:%S", &local);
	return clock;
}

static void add_freeze(struct table *table, const struct profile *profile,
		       const struct freeze *freeze)
{
	const struct witness *first = freeze->witnesses.at[0];

	table_row(table);
	table_number(table, "run", (double)profile->runs.at[freeze->run]->number);
	table_number(table, "at_ns", offset_of(profile, freeze));
	table_text(table, "clock", clock_of(profile, freeze).text);
	table_number(table, "duration_ns", length_of(freeze));
	table_text(table, "scope", freeze->whole_program ? "program" : "threads");
	table_text(table, "state", state_of(first));
	table_text(table, "component", place_of(first).component);
	table_text(table, "function", place_of(first).function);
	table_number(table, "ongoing", freeze->open);
	table_number(table, "deadlock", freeze->cycles > 0);
	add_threads(table_nest(table, "threads", thread_columns), freeze);
}

static void write_place(FILE *out, const struct witness *witness)
{
	struct place place = place_of(witness);
	CLEANUP(freep)
	char *function = symbol_in_sentence(place.function ?: place.component ?: NAME_UNKNOWN);
	CLEANUP(freep) char *from = symbol_in_sentence(place.called_from ?: "");

	fprintf(out, "in %s%s%s", function, *from ? " from " : "", from);
	if (witness->file)
		fprintf(out, ", on %s", witness->file);
}

/* Follows who waits for whom, to the end of the chain or round its cycle. */
static void tell_chain(struct page *page, const struct freeze *freeze, const struct witness *first)
{
	CLEANUP(freep) char *text = NULL;
	size_t size, links = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	fprintf(out, "%s %" PRId64, first->cycle ? "Deadlock: thread" : "Thread",
		first->thread->tid);
	for (const struct witness *at = first, *next; at && links++ < ROWS_SOME; at = next) {
		int64_t holder = at->holder ? at->holder->tid : at->holder_tid;

		next = freeze_holder(freeze, at);
		fputs(holder ? " waits " : " was ", out);
		write_place(out, at);
		if (holder && at->object)
			fprintf(out, " for lock %#" PRIx64 ", held by", (uint64_t)at->object);
		if (holder)
			fprintf(out, "%s thread %" PRId64, at->object ? "" : " for", holder);
		if (holder && !at->holder)
			fputs(", which has ended", out);
		next = next == first ? NULL : next;
		if (next)
			fputs(links < ROWS_SOME ? ", which" : ", and so on", out);
	}
	fclose(out);
	page_add(page, SECTION_SENTENCE, "%s.", text);
}

static void tell_worst(struct page *page, const struct freezes *freezes, const struct freeze *worst)
{
	size_t told = 0;

	page_add(page, SECTION_SENTENCE, "%zu freeze%s%s. At %s, %s made no progress for %s%s.",
		 freezes->found, plural((double)freezes->found),
		 freezes->found > freezes->list.n ? ", of which the longest are listed" : "",
		 format_ns(offset_of(freezes->profile, worst)).text,
		 worst->whole_program  ? "the whole program"
		 : worst->frozen.n > 1 ? "some threads"
				       : "a thread",
		 format_ns(length_of(worst)).text,
		 worst->open ? ", to the end of the recording" : "");
	if (!worst->cycles)
		tell_chain(page, worst, worst->witnesses.at[0]);
	profile_each(witness, &worst->witnesses)
		if (witness->cycle > told && told++ < ROWS_SOME)
			tell_chain(page, worst, witness);
}

static const struct freeze *worst_of(const struct freezes *freezes)
{
	const struct freeze *worst = freezes->list.at;

	vec_each(freeze, &freezes->list)
		if ((COMPARE(freeze->cycles, worst->cycles)
			     ?: COMPARE(length_of(freeze), length_of(worst))) > 0)
			worst = freeze;
	return worst;
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(freezes_release) struct freezes freezes = { 0 };
	const char *given = request_flag(request, "freezes");
	int64_t least_ns = DEFAULT_LEAST_NS;

	if (given && *given && !(parse_duration(given, &least_ns) && least_ns >= INTERVAL_NS))
		return error_set(err, -EINVAL,
				 "--freezes takes a time of 100ms or more, not '%s'; for shorter "
				 "stalls, use --tail",
				 given);

	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	freezes_find(profile, least_ns, &freezes);
	page_introduce(page, freezes.profile);
	if (freezes.found)
		tell_worst(page, &freezes, worst_of(&freezes));
	else if (page_needs_calls(page, freezes.profile))
		page_add(page, SECTION_SENTENCE, "No freeze of %s or more.",
			 format_ns((double)least_ns).text);

	struct table *table = page_table(page, "freezes", freeze_columns);

	table->json_only = !freezes.found;
	vec_each(freeze, &freezes.list)
		add_freeze(table, freezes.profile, freeze);
	if (!freezes.found)
		return 0;

	const struct freeze *worst = worst_of(&freezes);
	double from = offset_of(freezes.profile, worst) / NS_PER_S;
	CLEANUP(freep) char *command = request_command(request, "functions", NULL);

	table = page_table(page, NULL, thread_columns);
	table->shown = ROWS_SOME;
	table_title(table, "Every thread during the freeze at %s", format_ns(from * NS_PER_S).text);
	add_threads(table, worst);
	if (!worst->cycles)
		page_add(page, SECTION_NEXT, "%s --from=%.3f --to=%.3f", command, fmax(from, 0),
			 from + length_of(worst) / NS_PER_S);
	return 0;
}

const struct view freezes_view = {
	.flag = { .name = "freezes",
		  .argument = "TIME",
		  .optional = true,
		  .help = "stalls of TIME (200ms) or more, and deadlocks" },
	.build = build,
};
