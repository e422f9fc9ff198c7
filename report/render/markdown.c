/* A view as GitHub's Markdown: what text would show, for a pull request or an issue. */
#include <ctype.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "report/exports/export.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/render/render.h"

/* Names come from the input, so nothing in them may become markup, a link or a mention. */
static void write_text(const char *raw, FILE *out)
{
	CLEANUP(freep) char *text = name_inert(raw);

	for (const char *at = text; *at; at++) {
		bool in_word = at > text && isalnum((unsigned char)at[-1]) &&
			       isalnum((unsigned char)at[1]);
		bool breaks_link = strchr("@#", *at) || !strncmp(at, ":/", 2) ||
				   (*at == '.' && at - text >= 3 && !strncmp(at - 3, "www", 3));

		if (*at == '\\')
			fputs("\\\\", out);
		else if (breaks_link)
			fprintf(out, "\\%c&#8203;", *at);
		else if (strchr("`*[]<>|&~$", *at) || (*at == '_' && !in_word) ||
			 (at == text && strchr("-+= ", *at)))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}

static void write_block(const char *lead, const char *text, const char *tail, FILE *out)
{
	fputs(lead, out);
	write_text(text, out);
	fprintf(out, "%s\n\n", tail);
}

static bool is_shown(const struct table *table, size_t column)
{
	profile_each(row, &table->rows)
		if (cell_has_content(&table->columns.at[column], &row[column]))
			return table->columns.at[column].title;
	return false;
}

static void write_cell(const struct column *column, const struct cell *cell, FILE *out)
{
	if (cell->text && column->unit == UNIT_SYMBOL) {
		CLEANUP(freep) char *name = symbol_in_sentence(cell->text);

		write_text(name, out);
	} else if (cell->text) {
		write_text(cell->text, out);
	} else if (!unit_is_text(column->unit)) {
		fprintf(out, "%s%s", cell->estimated ? "\\~" : "",
			format_number(column->unit, cell->number).text);
		if (!isnan(cell->error))
			fprintf(out, " ± %s", format_number(column->unit, cell->error).text);
	}
}

/* With no `row`, the titles or else the rule below them. */
static void write_row(const struct table *table, const struct cell *row, bool rule, FILE *out)
{
	for (size_t i = 0; i < table->columns.n; i++) {
		const struct column *column = &table->columns.at[i];

		if (!is_shown(table, i))
			continue;
		fputs("| ", out);
		if (row)
			write_cell(column, &row[i], out);
		else
			fputs(!rule                        ? column->title
			      : unit_is_text(column->unit) ? "---"
							   : "--:",
			      out);
		fputc(' ', out);
	}
	fputs("|\n", out);
}

static void write_table(const struct table *table, FILE *out)
{
	size_t rows = MIN(table->rows.n, table->shown   ? table->shown
					 : table->limit ? table->limit
							: SIZE_MAX);

	if (table->json_only || !rows)
		return;
	if (table->title)
		write_block("**", table->title, "**", out);
	write_row(table, NULL, false, out);
	write_row(table, NULL, true, out);
	for (size_t i = 0; i < rows; i++)
		write_row(table, table->rows.at[i], false, out);
	if (rows < table->rows.n)
		fprintf(out, "\n(%zu more)\n", table->rows.n - rows);
	fputc('\n', out);
}

/* An indented block, which no character within can end. */
static void write_code(const char *raw, FILE *out)
{
	CLEANUP(freep) char *text = name_printable(raw);

	fprintf(out, "    %s\n", text);
}

static int write_markdown(const struct export_job *job, struct error *err)
{
	const struct page *page = job->page;
	FILE *out = job->out;

	(void)err;
	vec_each(section, &page->sections) {
		bool first = section == page->sections.at;

		if (section->table) {
			write_table(section->table, out);
		} else if (section->kind == SECTION_NEXT) {
			if (first || section[-1].kind != SECTION_NEXT)
				fputs("Next:\n\n", out);
			write_code(section->text, out);
		} else if (section->kind == SECTION_HEADING || first) {
			write_block("### ", section->text, "", out);
		} else {
			write_block(section->kind == SECTION_WARNING ? "> **Warning:** "
				    : section->kind == SECTION_NOTE  ? "> "
								     : "",
				    section->text, "", out);
		}
	}
	return 0;
}

const struct export_format markdown_export = {
	.name = "markdown",
	.of_page = true,
	.write = write_markdown,
};
