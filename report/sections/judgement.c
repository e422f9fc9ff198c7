#include "report/sections/judgement.h"

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/symbols/shorten.h"
#include "report/page/format.h"
#include "report/sections/comparison.h"
#include "report/sections/paths.h"

char *judgement_headline(const struct judgement *judgement, double min_effect)
{
	const struct count_change *work = judgement->timed_work;

	if (!work)
		return comparison_headline(judgement->chosen, min_effect);
	CLEANUP(freep) char *name = shorten_name(work->entry->function);

	return mem_format(
		"Unsure: the runs took the same time, but called %s %s times and then %s. "
		"If a time limit ends them, record with --request or --progress, to "
		"compare each unit of work.",
		name, format_count(work->calls.before).text, format_count(work->calls.after).text);
}

void page_cause_path(struct page *page, const finding_list *findings)
{
	const struct spot *own = findings->n ? path_own_spot(&findings->at->path) : NULL;

	if (!own)
		return;

	CLEANUP(freep) char *place = spot_words(own);
	CLEANUP(freep) char *path = path_words(&findings->at->path);

	if (strcmp(path, place) != 0)
		page_add(page, SECTION_SENTENCE, "Path: %s.", path);
}

static const struct column basis_columns[] = {
	{ .key = "basis", .unit = UNIT_WORD },
	{ .key = "what", .title = "Compared", .unit = UNIT_WORD },
	{ .key = "base_ns", .title = "Base", .unit = UNIT_NS },
	{ .key = "new_ns", .title = "New", .unit = UNIT_NS },
	{ .key = "change", .unit = UNIT_RATIO },
	{ .key = "change_low", .unit = UNIT_RATIO },
	{ .key = "change_high", .unit = UNIT_RATIO },
	{ .key = "verdict", .title = "Verdict", .unit = UNIT_WORD },
	{ 0 },
};

void page_bases(struct page *page, const struct judgement *judgement)
{
	static const char *const words[BASES] = { "wall time", "mean latency",
						  "CPU time a request" };
	struct table *table = page_table(page, "bases", basis_columns);

	table->fixed = true;
	table->json_only = !judgement->compared[BASIS_LATENCY];
	if (!table->json_only)
		table_title(table, "%s %s, then %s%s",
			    format_count(judgement->requests.before).text,
			    judgement->kind == ITERATION_PROGRESS ? "iterations" : "requests",
			    format_count(judgement->requests.after).text,
			    judgement->kind == ITERATION_INFERRED
				    ? ", inferred from reads and replies on sockets"
				    : "");
	for (int i = 0; i < BASES; i++) {
		const struct comparison *c = &judgement->by[i];

		if (!judgement->compared[i])
			continue;
		table_row(table);
		table_text(table, "basis", basis_name(i));
		table_text(table, "what", words[i]);
		table_number(table, "base_ns", c->wall_ns.before);
		table_number(table, "new_ns", c->wall_ns.after);
		table_number(table, "change", c->change);
		table_number(table, "change_low", c->low);
		table_number(table, "change_high", c->high);
		table_text(table, "verdict", verdict_name(c->verdict));
	}
}

static const struct column count_columns[] = {
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component",
	  .title = "Component",
	  .unit = UNIT_NAME,
	  .flags = COLUMN_OWNER,
	  .spare = 1 },
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME },
	{ .key = "base_calls", .title = "Base calls", .unit = UNIT_COUNT },
	{ .key = "new_calls", .title = "New calls", .unit = UNIT_COUNT },
	{ 0 },
};

void page_count_changes(struct page *page, const struct judgement *judgement, bool scaled)
{
	struct table *table = page_table(page, "counts", count_columns);

	const count_list *counts = &judgement->counts;

	table_title(table, "Calls whose number changed%s",
		    judgement->requests.after > 0 && !judgement->compared[BASIS_WALL]
			    ? ", for each request"
			    : "");
	table->shown = ROWS_FEW;
	table->json_only = !counts->n;
	vec_each(count, counts) {
		table_row(table);
		table_text(table, "function", count->entry->function);
		table_text(table, "component", count->entry->component);
		table_text(table, "caller", count->entry->caller);
		table_guess(table, "base_calls", count->calls.before, scaled);
		table_guess(table, "new_calls", count->calls.after, scaled);
	}
}
