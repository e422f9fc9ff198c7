/* A page as text: wraps its sentences, and chooses how many rows of each table to show. */
#include <stdint.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/render/render.h"

/* One screen is 24 lines, less one for the prompt. */
#define SCREEN_LINES 23
#define SCREEN_ROWS_MIN 2
#define SCREEN_REMARKS_MAX 3
#define PARAGRAPH_WIDTH_MAX 100

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

struct writer {
	const struct page *page;
	const struct text_style *style;
	size_t *rows; /* to show, for each section; 0 hides it */
	FILE *out;
};

static void write_line(const struct writer *writer, const char *colour, const char *lead,
		       const char *text, size_t length)
{
	bool coloured = writer->style->colour && *colour;

	fprintf(writer->out, "%s%s%.*s%s\n", coloured ? colour : "", lead, (int)length, text,
		coloured ? PLAIN : "");
}

static void write_paragraph(const struct writer *writer, const char *colour, const char *label,
			    const char *raw)
{
	CLEANUP(freep) char *text = name_printable(raw);
	size_t width = MIN(writer->style->width, PARAGRAPH_WIDTH_MAX);

	for (const char *at = text, *lead = label; *at; lead = *label ? "  " : "") {
		size_t length = name_fitting(at, width - strlen(lead));
		const char *space = at[length] ? memrchr(at, ' ', length + 1) : NULL;

		if (space && space > at)
			length = (size_t)(space - at);
		write_line(writer, colour, lead, at, length);
		at += length + strspn(at + length, " ");
	}
}

static void write_heading(const struct writer *writer, const char *raw)
{
	CLEANUP(freep) char *text = name_printable(raw);
	CLEANUP(freep)
	char *fitted = name_shortened(text, writer->style->wide ? SIZE_MAX : writer->style->width);

	write_line(writer, BOLD, "", fitted, strlen(fitted));
}

static void write_table(const struct writer *writer, const struct table *table, size_t rows)
{
	if (table->title)
		write_heading(writer, table->title);
	/* The last row takes no more room than saying that it is missing. */
	if (rows + 1 == table->rows.n && !table->limit)
		rows++;
	if (table->figures) {
		render_figures(table, writer->style, writer->out);
		return;
	}
	render_table(table, rows, writer->style, writer->out);
	if (rows < table->rows.n) {
		CLEANUP(freep)
		char *rest = mem_format("(%s more: %s)",
					format_count((double)(table->rows.n - rows)).text,
					table->more ? table->more : "--limit=0");

		write_paragraph(writer, DIM, "", rest);
	}
}

/* A command is never wrapped, so that it can be copied. */
static void write_command(const struct writer *writer, const char *raw, bool first)
{
	CLEANUP(freep) char *text = name_printable(raw);

	write_line(writer, "", first ? "Next: " : "      ", text, strlen(text));
}

static bool is_remark(const struct section *section)
{
	return section->kind == SECTION_NOTE || section->kind == SECTION_WARNING;
}

static bool needs_blank_line(const struct section *before, const struct section *section)
{
	if (before->table || section->table)
		return true;
	return section->kind == SECTION_HEADING ||
	       (section->kind == SECTION_NEXT && before->kind != SECTION_NEXT);
}

static void write_page(const struct writer *writer)
{
	const struct section *before = NULL;
	size_t hidden_remarks = 0, last_hidden = 0;

	for (size_t i = 0; i < writer->page->sections.n; i++)
		if (!writer->rows[i] && is_remark(&writer->page->sections.at[i])) {
			hidden_remarks++;
			last_hidden = i;
		}
	for (size_t i = 0; i < writer->page->sections.n; i++) {
		const struct section *section = &writer->page->sections.at[i];

		if (!writer->rows[i])
			continue;
		if (hidden_remarks && i > last_hidden && !is_remark(section)) {
			fprintf(writer->out, "(%zu more remark%s: --info)\n", hidden_remarks,
				plural((double)hidden_remarks));
			hidden_remarks = 0;
		}
		if (before && needs_blank_line(before, section))
			fputc('\n', writer->out);
		if (section->table)
			write_table(writer, section->table, writer->rows[i]);
		else if (section->kind == SECTION_HEADING)
			write_heading(writer, section->text);
		else if (section->kind == SECTION_WARNING)
			write_paragraph(writer, YELLOW, "Warning: ", section->text);
		else if (section->kind == SECTION_NOTE)
			write_paragraph(writer, DIM, "Note: ", section->text);
		else if (section->kind == SECTION_NEXT)
			write_command(writer, section->text,
				      !before || before->kind != SECTION_NEXT);
		else
			write_paragraph(writer, "", "", section->text);
		before = section;
	}
}

static size_t count_lines(const struct writer *writer)
{
	CLEANUP(freep) char *text = NULL;
	struct writer trial = *writer;
	size_t size, lines = 0;

	trial.out = open_memstream(&text, &size);
	if (!trial.out)
		abort();
	write_page(&trial);
	fclose(trial.out);
	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n';
	return lines;
}

/* Takes a row from the longest table, or else hides the last remark but the first; or a last few
 * rows. */
static bool give_up_a_line(const struct writer *writer)
{
	size_t *longest = NULL, *last_remark = NULL, remarks = 0;

	for (size_t i = 0; i < writer->page->sections.n; i++) {
		if (writer->rows[i] > 1 && (!longest || writer->rows[i] > *longest))
			longest = &writer->rows[i];
		if (writer->rows[i] && is_remark(&writer->page->sections.at[i]) && remarks++)
			last_remark = &writer->rows[i];
	}

	size_t *victim =
		longest && (*longest > SCREEN_ROWS_MIN || !last_remark) ? longest : last_remark;

	if (victim)
		--*victim;
	return victim;
}

static void fit_one_screen(const struct writer *writer)
{
	size_t remarks = 0;

	for (size_t i = 0; i < writer->page->sections.n; i++) {
		writer->rows[i] = MIN(writer->rows[i], SCREEN_LINES / 2);
		if (is_remark(&writer->page->sections.at[i]) && ++remarks > SCREEN_REMARKS_MAX)
			writer->rows[i] = 0;
	}
	while (count_lines(writer) > SCREEN_LINES && give_up_a_line(writer))
		continue;
}

static size_t rows_to_show(const struct table *table)
{
	if (table->json_only)
		return 0;
	return table->shown ? MIN(table->shown, table->rows.n) : table->rows.n;
}

void render_text(const struct page *page, const struct text_style *style, FILE *out)
{
	CLEANUP(freep) size_t *rows = mem_zeroed(page->sections.n, sizeof(*rows));
	const struct writer writer = { page, style, rows, out };

	for (size_t i = 0; i < page->sections.n; i++)
		rows[i] = page->sections.at[i].table ? rows_to_show(page->sections.at[i].table) : 1;
	if (page->one_screen)
		fit_one_screen(&writer);
	write_page(&writer);
}
