#include "report/sections/present.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/wait_kinds.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/sections/paths.h"

#define FRAME_INDENT "    "

static const struct column columns[] = {
	{ .key = "pid", .title = "PID", .unit = UNIT_ID, .spare = 3 },
	{ .key = "tid", .title = "TID", .unit = UNIT_ID },
	{ .key = "name", .title = "Thread", .unit = UNIT_NAME },
	{ .key = "cpu_share", .title = "CPU", .unit = UNIT_SHARE },
	{ .key = "state", .unit = UNIT_WORD },
	{ .key = "waits_for", .unit = UNIT_WORD },
	{ .key = "status", .title = "State", .unit = UNIT_WORD },
	{ .key = "waited_ns", .title = "For", .unit = UNIT_NS, .flags = COLUMN_BLANK },
	{ .key = "began_before", .unit = UNIT_FLAG },
	{ .key = "function", .title = "In", .unit = UNIT_SYMBOL, .flags = COLUMN_BLANK },
	{ .key = "called_from", .title = "From", .unit = UNIT_SYMBOL, .flags = COLUMN_BLANK },
	{ .key = "holder_tid", .title = "Holder", .unit = UNIT_ID, .flags = COLUMN_BLANK },
	{ .key = "descriptor",
	  .title = "On",
	  .unit = UNIT_NAME,
	  .flags = COLUMN_BLANK,
	  .spare = 4 },
	{ .key = "lock", .unit = UNIT_WORD },
	{ .key = "cycle", .unit = UNIT_ID },
	{ .key = "deadlock", .unit = UNIT_FLAG },
	{ 0 },
};

static const struct column verdict_columns[] = {
	{ .key = "deadlock", .unit = UNIT_FLAG },
	{ 0 },
};

const char *doing_name(enum doing doing)
{
	static const char *const names[DOINGS] = { "running", "runnable", "blocked", "stopped" };

	return names[doing];
}

static bool is_deadlocked(const struct presence *presence)
{
	return presence->cycle || presence->hung;
}

/* NULL if it is in none that is known. */
static const char *call_of(const struct presence *presence)
{
	return presence->doing >= DOING_BLOCKED && presence->site && presence->site->edge
		       ? presence->site->edge->symbol
		       : NULL;
}

static void table_place(struct table *table, const struct presence *presence, const spot_list *path)
{
	const struct spot *own = path_own_spot(path);
	const char *function = call_of(presence);

	if (!function && path->n)
		function = path->at->function ?: path->at->component->name;
	table_text(table, "function", function);
	table_text(table, "called_from", own && own->function != function ? own->function : NULL);
}

static void table_wait(struct table *table, const struct presence *presence)
{
	CLEANUP(freep) char *lock = mem_format("%#" PRIx64, (uint64_t)presence->object);

	table_text(table, "waits_for", wait_kind_name(presence->kind));
	table_guess(table, "waited_ns", presence->waited_ns, presence->began_before);
	table_number(table, "began_before", presence->began_before);
	table_number(table, "holder_tid",
		     presence->holder_tid ? (double)presence->holder_tid : NAN);
	table_text(table, "descriptor", presence->name);
	table_text(table, "lock", presence->object ? lock : NULL);
	table_number(table, "cycle", presence->cycle ? (double)presence->cycle : NAN);
}

struct table *page_presences(struct page *page, const struct profile *profile,
			     const struct present *present, bool stacks)
{
	struct table *table = page_table(page, "threads", columns);
	bool one_process = true;
	spot_list path = { 0 };

	if (stacks)
		table_extend(table, path_columns);
	vec_each(presence, &present->threads) {
		const struct thread *thread = presence->thread;
		double on_cpu_ns = thread->time_ns - thread->blocked_ns - thread->preempted_ns;

		one_process &= thread->pid == present->threads.at->thread->pid;
		presence_path(presence, &path);
		table_row(table);
		table_number(table, "pid", (double)thread->pid);
		table_number(table, "tid", (double)thread->tid);
		table_text(table, "name", thread->name);
		table_number(table, "cpu_share",
			     (on_cpu_ns < 0 ? 0 : on_cpu_ns) / recorded_ns(profile));
		table_text(table, "state", doing_name(presence->doing));
		table_text(table, "status",
			   is_deadlocked(presence)            ? "deadlock"
			   : presence->doing == DOING_BLOCKED ? wait_kind_name(presence->kind)
							      : doing_name(presence->doing));
		table_number(table, "deadlock", is_deadlocked(presence));
		table_place(table, presence, &path);
		if (presence->doing >= DOING_BLOCKED)
			table_wait(table, presence);
		if (stacks && path.n)
			table_path(table, &path);
		else if (stacks)
			table_nest(table, "stack", (const struct column[]){ { 0 } });
	}
	if (one_process)
		table_hide(table, "pid");
	vec_free(&path);
	return table;
}

static FILE *text_open(char **text)
{
	static size_t size;
	FILE *out = open_memstream(text, &size);

	if (!out)
		abort();
	return out;
}

/* " in pthread_mutex_lock for lock 0x1000, held by thread 12" */
static void write_wait(FILE *out, const struct presence *presence)
{
	CLEANUP(freep)
	char *call = call_of(presence) ? symbol_in_sentence(call_of(presence)) : NULL;

	if (call)
		fprintf(out, " in %s", call);
	else if (presence->kind != WAIT_UNKNOWN)
		fprintf(out, " (%s)", wait_kind_name(presence->kind));
	if (presence->name)
		fprintf(out, " on %s", presence->name);
	if (presence->object && presence->kind != WAIT_JOIN)
		fprintf(out, " for %s %#" PRIx64 "%s",
			presence->kind == WAIT_LOCK ? "lock" : "futex", (uint64_t)presence->object,
			presence->holder_tid ? ", held by" : "");
	else if (presence->holder_tid)
		fputs(" for", out);
	if (presence->holder_tid)
		fprintf(out, " thread %" PRId64 "%s", presence->holder_tid,
			presence->holder ? "" : ", which has ended or is not recorded");
}

static void tell_cycle(struct page *page, const struct presence *first)
{
	CLEANUP(freep) char *text = NULL;
	FILE *out = text_open(&text);
	const struct presence *at = first;
	size_t links = 0;

	do {
		fputs(links ? ", which waits" : "waits", out);
		write_wait(out, at);
		at = at->holder;
	} while (at != first && ++links < ROWS_SOME);
	fclose(out);
	page_add(page, SECTION_SENTENCE, "Deadlock: thread %" PRId64 " %s%s.", first->thread->tid,
		 text, at == first ? "" : ", and so on");
}

void page_deadlocks(struct page *page, const struct present *present)
{
	struct index *told = NULL; /* by pid */
	size_t cycles = 0;

	for (size_t cycle = 1; cycle <= present->cycles && cycle <= ROWS_SOME; cycle++)
		vec_each(presence, &present->threads)
			if (presence->cycle == cycle && cycles < cycle) {
				cycles++;
				tell_cycle(page, presence);
			}
	vec_each(presence, &present->threads)
		if (presence->cycle)
			*index_slot(&told, &presence->thread->pid, sizeof(int64_t)) = page;
	vec_each(presence, &present->threads) {
		int64_t pid = presence->thread->pid;

		if (!presence->hung || index_find(told, &pid, sizeof(pid)))
			continue;
		*index_slot(&told, &pid, sizeof(pid)) = page;
		page_add(page, SECTION_SENTENCE,
			 "Deadlock: every thread of process %" PRId64 " waits, with no time limit, "
			 "for another to wake it. Only a signal can end that.",
			 pid);
	}

	struct table *verdict = page_figures(page, NULL, verdict_columns);

	verdict->json_only = true;
	table_number(verdict, "deadlock", told != NULL);
	index_free(&told, NULL);
}

/* Without how long, so that it is the same for threads that wait alike. */
static char *state_words(const struct presence *presence)
{
	static const char *const verbs[DOINGS] = { "Running", "Waiting for a CPU", "Waiting",
						   "Stopped by a signal or a debugger" };
	char *text = NULL;
	FILE *out = text_open(&text);

	fputs(verbs[presence->doing], out);
	if (presence->doing == DOING_BLOCKED)
		write_wait(out, presence);
	fclose(out);
	return text;
}

static void tell_state(struct page *page, const struct presence *presence)
{
	CLEANUP(freep) char *state = state_words(presence);
	spot_list path = { 0 };

	presence_path(presence, &path);
	if (presence->doing < DOING_BLOCKED)
		page_add(page, SECTION_SENTENCE, "%s; %s", state,
			 path.n ? "as last sampled:" : "it has had no sample.");
	else if (isnan(presence->waited_ns))
		page_add(page, SECTION_SENTENCE, "%s, briefly and often.", state);
	else if (presence->began_before)
		page_add(page, SECTION_SENTENCE, "%s, since before the recording.", state);
	else
		page_add(page, SECTION_SENTENCE, "%s, for %s so far.", state,
			 format_ns(presence->waited_ns).text);
	vec_each(spot, &path) {
		CLEANUP(freep) char *words = spot_words(spot);

		page_add(page, SECTION_SENTENCE, FRAME_INDENT "%s", words);
	}
	if (presence->doing >= DOING_BLOCKED && !presence->stack)
		page_add(page, SECTION_SENTENCE, FRAME_INDENT "(its stack was not read)");
	else if (presence->stack && presence->stack->reach == REACH_CUT)
		page_add(page, SECTION_SENTENCE, FRAME_INDENT "(the outer frames are missing)");
	else if (presence->stack && presence->stack->reach == REACH_STITCHED)
		page_add(page, SECTION_SENTENCE,
			 FRAME_INDENT "(some frames are from another moment)");
	vec_free(&path);
}

static void tell_name(struct page *page, const struct presence *presence, size_t others)
{
	const struct thread *thread = presence->thread;
	CLEANUP(freep) char *more = mem_format(" and %zu more", others);

	page_add(page, SECTION_HEADING, "Thread %" PRId64 " (%s) of process %" PRId64 "%s%s",
		 thread->tid, thread->name, thread->pid, others ? more : "",
		 is_deadlocked(presence) ? ": deadlocked" : "");
}

void page_stack(struct page *page, const struct presence *presence)
{
	tell_name(page, presence, 0);
	tell_state(page, presence);
}

/* Threads that wait alike. */
struct party {
	VEC(const struct presence *) members;
};

/* What is told of it holds for each. */
static void tell_party(struct page *page, const struct party *party)
{
	struct presence all = *party->members.at[0];
	CLEANUP(freep) char *others = NULL;
	FILE *out = text_open(&others);

	for (size_t i = 1; i < party->members.n; i++) {
		const struct presence *member = party->members.at[i];

		if (i <= ROWS_MANY)
			fprintf(out, "%s %" PRId64, i > 1 ? "," : "", member->thread->tid);
		all.waited_ns = fmin(all.waited_ns, member->waited_ns);
		all.object = member->object == all.object ? all.object : 0;
	}
	fclose(out);
	tell_name(page, &all, party->members.n - 1);
	if (*others)
		page_add(page, SECTION_SENTENCE, "Also%s%s.", others,
			 party->members.n > ROWS_MANY + 1 ? ", and others that --json lists" : "");
	tell_state(page, &all);
}

static int most_telling(const void *left, const void *right)
{
	const struct presence *a = (*(struct party *const *)left)->members.at[0];
	const struct presence *b = (*(struct party *const *)right)->members.at[0];

	return COMPARE(!a->cycle, !b->cycle)
		       ?: COMPARE(a->cycle, b->cycle) ?: COMPARE(a->thread->index, b->thread->index);
}

void page_stacks(struct page *page, const struct present *present)
{
	VEC(struct party *) parties = { 0 };
	struct index *alike = NULL;

	vec_each(presence, &present->threads) {
		struct presence roughly = *presence;

		/* In a pool each thread may have a futex of its own. */
		roughly.object = presence->kind == WAIT_LOCK ? presence->object : 0;

		CLEANUP(freep) char *state = state_words(&roughly);
		CLEANUP(freep)
		char *key =
			mem_format("%p %zu %d %d %s", (const void *)presence->stack,
				   presence->cycle, presence->hung, presence->began_before, state);
		struct party **party = (struct party **)index_slot(&alike, key, strlen(key));

		if (!*party)
			*party = *vec_add(&parties) = NEW(struct party);
		*vec_add(&(*party)->members) = presence;
	}
	vec_sort(&parties, most_telling);
	profile_each(party, &parties) {
		tell_party(page, party);
		vec_free(&party->members);
	}
	index_free(&alike, free);
	vec_free(&parties);
}
