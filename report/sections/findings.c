#include "report/sections/findings.h"

#include <stdio.h>

#include "lib/base/util.h"
#include "report/page/names.h"
#include "report/reasons/sections.h"
#include "report/reasons/words.h"
#include "report/sections/finding_words.h"
#include "report/sections/paths.h"

const struct column finding_columns[] = {
	{ .key = "wall_ns", .title = "Effect", .unit = UNIT_NS, .error_key = "wall_error_ns" },
	{ .key = "cause", .title = "Cause", .unit = UNIT_WORD },
	{ .key = "reason", .title = "Reason", .unit = UNIT_WORD },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME, .spare = 1 },
	{ .key = "where", .title = "Line", .unit = UNIT_NAME, .spare = 2 },
	{ .key = "source", .unit = UNIT_TABLE },
	{ .key = "stack", .unit = UNIT_TABLE },
	{ .key = "blame.component", .unit = UNIT_NAME },
	{ .key = "blame.function", .unit = UNIT_SYMBOL },
	{ .key = "tentative", .unit = UNIT_FLAG },
	{ .key = "text", .unit = UNIT_NAME },
	{ .key = "evidence", .unit = UNIT_NAME },
	{ .key = "remedy", .unit = UNIT_NAME },
	{ .key = "runtime", .unit = UNIT_TABLE },
	{ .key = "before.calls", .unit = UNIT_COUNT },
	{ .key = "after.calls", .unit = UNIT_COUNT },
	{ .key = "before.time_ns", .unit = UNIT_NS },
	{ .key = "after.time_ns", .unit = UNIT_NS },
	{ .key = "before.faults", .unit = UNIT_COUNT },
	{ .key = "after.faults", .unit = UNIT_COUNT },
	{ .key = "before.ipc", .unit = UNIT_RATIO },
	{ .key = "after.ipc", .unit = UNIT_RATIO },
	{ .key = "before.ghz", .unit = UNIT_RATIO },
	{ .key = "after.ghz", .unit = UNIT_RATIO },
	{ .key = "instructions_factor", .unit = UNIT_RATIO },
	{ .key = "within", .unit = UNIT_SYMBOL },
	{ .key = "under", .unit = UNIT_SYMBOL },
	{ .key = "next", .unit = UNIT_NAME },
	{ .key = "focus", .unit = UNIT_NAME },
	{ 0 },
};

static char *next_command(const struct finding *finding, const struct request *request)
{
	if (finding->counters.preset)
		return mem_format("scaler-record -e %s -- COMMAND", finding->counters.preset);
	if (reason_is_of_tiers(finding->reason))
		return request_command(request, "jit", NULL);
	if (finding->reason == REASON_DEVICE_SYNC)
		return request_command(request, "devices", NULL);
	switch (finding->cause) {
	case CAUSE_LOCK_WAIT:
	case CAUSE_IO_WAIT:
	case CAUSE_SLEEP:
		return request_command(request, "waits", NULL);
	case CAUSE_SERIAL_PHASE:
	case CAUSE_IMBALANCE:
		return request_command(request, "scaling", NULL);
	case CAUSE_CPU_CONTENTION:
	case CAUSE_QUEUEING:
		return request_command(request, "threads", NULL);
	default:
		return request_command(request, finding->component ? "component" : "counters",
				       finding->component);
	}
}

/* Writes a name as a glob that matches only itself. */
static void write_literal(FILE *out, const char *name)
{
	for (; *name; name++)
		fprintf(out, strchr("*?[", *name) ? "[%c]" : "%c", *name == ':' ? '?' : *name);
}

/* The recording that looks at each of a finding's calls; NULL if it names no call. */
static char *focus_command(const struct finding *finding, const char *command)
{
	CLEANUP(freep) char *pattern = NULL;
	size_t size;

	if (!finding->caller || !finding->component || !finding->function ||
	    finding->reason == REASON_GIL)
		return NULL;

	FILE *out = open_memstream(&pattern, &size);

	if (!out)
		abort();
	write_literal(out, finding->component);
	fputc(':', out);
	write_literal(out, finding->function);
	fclose(out);

	CLEANUP(freep) char *quoted = name_quoted(pattern);

	return mem_format("scaler-record --focus %s -- %s", quoted, command ? command : "COMMAND");
}

static void table_shift(struct table *table, const char *key, struct shift shift)
{
	CLEANUP(freep) char *before = mem_format("before.%s", key);
	CLEANUP(freep) char *after = mem_format("after.%s", key);

	table_number(table, before, shift.before);
	table_number(table, after, shift.after);
}

void table_findings(struct table *table, const finding_list *findings,
		    const struct request *request)
{
	vec_each(finding, findings) {
		CLEANUP(freep) char *clause = finding_clause(finding);
		CLEANUP(freep) char *evidence = finding_evidence(finding);
		CLEANUP(freep) char *next = next_command(finding, request);
		CLEANUP(freep) char *focus = focus_command(finding, NULL);

		table_row(table);
		table_estimate(table, "wall_ns",
			       (struct estimate){ finding->wall_ns, finding->error_ns });
		table_guess(table, "wall_ns", finding->wall_ns, finding->tentative);
		table_text(table, "cause", cause_name(finding->cause));
		table_reason(table, finding);
		table_text(table, "function", finding->function);
		table_text(table, "component", finding->component);
		table_text(table, "caller", finding->caller);
		table_path(table, &finding->path);
		table_text(table, "blame.component", finding->blame_component);
		table_text(table, "blame.function", finding->blame_function);
		table_number(table, "tentative", finding->tentative);
		table_text(table, "text", clause);
		table_text(table, "evidence", evidence);
		table_shift(table, "calls", finding->calls);
		table_shift(table, "time_ns", finding->time_ns);
		table_shift(table, "faults", finding->faults);
		table_shift(table, "ipc", finding->counters.ratios[PERF_MEANS_INSTRUCTIONS]);
		table_shift(table, "ghz", finding->counters.ratios[PERF_MEANS_CYCLES]);
		table_number(table, "instructions_factor", finding->counters.instructions);
		table_text(table, "within", finding->within);
		table_text(table, "under", finding->under);
		table_text(table, "next", next);
		table_text(table, "focus", focus);
	}
}

void page_evidence(struct page *page, const char *lead, const struct finding *finding)
{
	CLEANUP(freep) char *clause = finding_clause(finding);
	CLEANUP(freep) char *evidence = finding_evidence(finding);
	/* This clause is the beginning of its own evidence. */
	bool repeats = finding->cause == CAUSE_LOWER_IPC && evidence;
	const char *remedy = finding_remedy(finding);

	page_add(page, SECTION_SENTENCE, "%s%s%s%s%s.%s%s", lead, repeats ? "" : clause,
		 evidence && !repeats ? ": " : "", evidence ? evidence : "",
		 finding->tentative ? " (noise could account for it)" : "", remedy ? " " : "",
		 remedy ?: "");
}

void page_grounds(struct page *page, const char *lead, const struct finding *finding)
{
	CLEANUP(freep) char *evidence = finding_evidence(finding);
	const char *remedy = finding_remedy(finding);

	if (evidence)
		page_add(page, SECTION_SENTENCE, "%s%s.%s%s", lead, evidence, remedy ? " " : "",
			 remedy ?: "");
}

struct table *page_findings(struct page *page, const finding_list *findings,
			    const struct request *request)
{
	struct table *table = page_table(page, "findings", finding_columns);

	table->shown = ROWS_FEW;
	table_findings(table, findings, request);
	for (size_t i = 0; i < findings->n && i < NAMED_IN_TEXT; i++) {
		CLEANUP(freep) char *lead = mem_format("%zu. ", i + 1);

		page_evidence(page, lead, &findings->at[i]);
	}
	return table;
}

void page_second_pass(struct page *page, const struct finding *finding)
{
	CLEANUP(freep) char *command = focus_command(finding, page->command);

	if (command)
		page_add(page, SECTION_NEXT, "%s", command);
}

void page_follow_up(struct page *page, const struct finding *finding, const struct request *request)
{
	CLEANUP(freep) char *command = next_command(finding, request);

	page_add(page, SECTION_NEXT, "%s", command);
	page_second_pass(page, finding);
}
