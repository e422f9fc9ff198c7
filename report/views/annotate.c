/* One function's source, beside its time, waiting and counters. */
#include <errno.h>
#include <sys/param.h>

#include "lib/analysis/hot/lines.h"
#include "lib/analysis/hot/source.h"
#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/page/view.h"
#include "report/sections/counters.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"

#define CONTEXT_LINES 3
#define TAB_WIDTH 4

static const struct column columns[] = {
	{ .key = "self_ns", .title = "Self", .unit = UNIT_NS, .flags = COLUMN_BLANK },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS, .flags = COLUMN_BLANK },
	{ .key = "off_cpu_ns",
	  .title = "Off CPU",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE | COLUMN_BLANK,
	  .spare = 1 },
	{ .key = "page_faults",
	  .title = "Faults",
	  .unit = UNIT_COUNT,
	  .flags = COLUMN_SPARSE | COLUMN_BLANK,
	  .spare = 2 },
	{ 0 },
};

static const struct column text_columns[] = {
	{ .key = "file", .unit = UNIT_NAME },
	{ .key = "line", .title = "Line", .unit = UNIT_ID },
	{ .key = "text",
	  .title = "Source",
	  .unit = UNIT_NAME,
	  .flags = COLUMN_PROSE | COLUMN_BLANK },
	{ 0 },
};

static int earlier_line(const void *first, const void *second)
{
	const struct line *a = first, *b = second;

	return strcmp(a->spot.file->path, b->spot.file->path)
		       ?: COMPARE(a->spot.line, b->spot.line);
}

typedef VEC(struct line) summed_lines;

static void summed_release(summed_lines *lines)
{
	vec_each(line, lines)
		free(line->tally);
	vec_free(lines);
}

/* The lines of the functions with that name, by file and number, with a template's instances
 * summed. */
static void choose_lines(line_list *all, const char *wanted, summed_lines *chosen)
{
	struct index *verdicts = NULL;
	size_t kept = 0;

	profile_each(line, all) {
		void **verdict = index_pair_slot(&verdicts, line->spot.function, NULL);

		*verdict = *verdict
				   ?: function_is_named(line->spot.function, wanted)
				      ? (void *)chosen
				      : all;
		if (*verdict == chosen) {
			*vec_add(chosen) = *line;
			line->tally = NULL;
		}
	}
	index_free(&verdicts, NULL);
	vec_sort(chosen, earlier_line);
	vec_each(line, chosen) {
		struct line *sum = kept ? &chosen->at[kept - 1] : NULL;

		if (!sum || earlier_line(sum, line)) {
			chosen->at[kept++] = *line;
			continue;
		}
		sum->self_ns += line->self_ns;
		sum->total_ns += line->total_ns;
		sum->off_cpu_ns += line->off_cpu_ns;
		sum->faults += line->faults;
		if (line->tally)
			tally_merge(tally_needed(&sum->tally), line->tally);
		free(line->tally);
	}
	chosen->n = kept;
}

static char *without_tabs(const char *text)
{
	char *spaced = mem_zeroed(strlen(text) + 1, TAB_WIDTH), *end = spaced;

	for (; *text; text++)
		do
			*end++ = (char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && (end - spaced) % TAB_WIDTH);
	return spaced;
}

static void add_text(struct table *table, const struct source_file *file,
		     const struct source_text *source, int number)
{
	CLEANUP(freep)
	char *text = source_line(source, number) ? without_tabs(source_line(source, number)) : NULL;

	table_text(table, "file", file->path);
	table_number(table, "line", number);
	table_text(table, "text", text);
}

/* Lines `first` to `end` are of one file. */
static void add_file(struct table *table, const struct profile *profile, const struct line *first,
		     const struct line *end, const struct source_text *source)
{
	const struct source_file *file = first->spot.file;
	int64_t next = 1;

	for (const struct line *line = first; line < end; line++) {
		int64_t number = line->spot.line;
		int64_t last = MIN(number + CONTEXT_LINES,
				   line + 1 < end ? line[1].spot.line - 1 : INT32_MAX);

		for (next = MAX(next, number - CONTEXT_LINES); next <= last; next++) {
			if (next != number && !source_line(source, (int)next))
				continue;
			table_row(table);
			if (next == number)
				table_line(table, profile, line);
			add_text(table, file, source, (int)next);
		}
	}
}

static void say_state(struct page *page, const struct source_file *file, enum source_match state)
{
	if (state == SOURCE_MISSING)
		page_add(page, SECTION_WARNING,
			 "%s cannot be read here, so only its lines' numbers are shown.",
			 file->path);
	else if (state == SOURCE_CHANGED)
		page_add(page, SECTION_WARNING,
			 "%s has changed since %s, so its text may not match the lines.",
			 file->path, file->newer ? "the program was built" : "the recording");
	else
		page_add(page, SECTION_SENTENCE, "Source: %s%s.", file->path,
			 state == SOURCE_UNCHECKED ? ", as it is now" : "");
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(lines_release) line_list all = { 0 };
	CLEANUP(summed_release) summed_lines lines = { 0 };
	const char *wanted = request_flag(request, "annotate");
	struct study study = { 0 };
	int rc = request_study(request, &study, err);

	if (rc < 0)
		return rc;
	lines_init(&all, study.profile, study.waits);
	choose_lines(&all, wanted, &lines);
	if (!lines.n)
		return error_set(
			err, -ENOENT,
			"no function named '%s' has lines with time; --lines lists those that do",
			wanted);
	page_introduce(page, study.profile);

	struct table *table = page_table(page, "annotation", columns);

	table->fixed = true;
	table_extend(table, counter_columns);
	table_extend(table, text_columns);
	for (const struct line *first = lines.at, *end = first; first < lines.at + lines.n;
	     first = end) {
		CLEANUP(source_release) struct source_text source;

		while (end < lines.at + lines.n && end->spot.file == first->spot.file)
			end++;
		source_read(first->spot.file, &source);
		/* A page is made to be shared: it holds no text but that which was profiled. */
		bool withheld = request->canvas && (source.state == SOURCE_CHANGED ||
						    source.state == SOURCE_UNCHECKED);

		if (withheld)
			source.lines.n = 0;
		add_file(table, study.profile, first, end, &source);
		if (withheld)
			page_add(page, SECTION_WARNING,
				 "%s may not be what was profiled, so its text is left out.",
				 first->spot.file->path);
		else
			say_state(page, first->spot.file, source.state);
	}
	request_suggest(request, page, "callers", wanted);
	return 0;
}

const struct view annotate_view = {
	.flag = { .name = "annotate",
		  .argument = "FUNC",
		  .help = "a function's source, beside its time and waiting" },
	.build = build,
};
