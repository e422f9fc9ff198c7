/* One table of a view, as RFC 4180 has it. The header holds the table's JSON keys. */
#include <errno.h>
#include <math.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/exports/export.h"
#include "report/page/names.h"

/* A spreadsheet takes a cell for a formula by its first character, even between quotes. */
static bool reads_as_formula(const char *text)
{
	char first = text[strspn(text, " ")];

	return first && strchr("=+-@\t\r\n", first);
}

static void write_text(const char *text, FILE *out)
{
	CLEANUP(freep) char *valid = name_utf8(text);
	bool formula = reads_as_formula(valid);

	if (*valid && !formula && !strpbrk(valid, "\",;\t\r\n")) {
		fputs(valid, out);
		return;
	}
	fputs(formula ? "\"'" : "\"", out);
	for (const char *at = valid; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

static void write_number(enum unit unit, double number, FILE *out)
{
	bool is_time = unit == UNIT_NS || unit == UNIT_SIGNED_NS;

	if (isnan(number))
		return;
	if (unit == UNIT_FLAG)
		fputs(number != 0 ? "true" : "false", out);
	else if (number == round(number) || (is_time && fabs(number) >= 1000))
		fprintf(out, "%.0f", round(number));
	else
		fprintf(out, "%.12g", number);
}

/* The header if `row` is NULL. Nested tables have no place in a row, and are left out. */
static void write_row(const struct table *table, const struct cell *row, FILE *out)
{
	const char *separator = "";

	for (size_t i = 0; i < table->columns.n; i++) {
		const struct column *column = &table->columns.at[i];

		if (column->unit == UNIT_TABLE)
			continue;
		fputs(separator, out);
		separator = ",";
		if (!row)
			write_text(column->key, out);
		else if (row[i].text)
			write_text(row[i].text, out);
		else
			write_number(column->unit, row[i].number, out);
		if (!column->error_key)
			continue;
		fputc(',', out);
		if (row)
			write_number(column->unit, row[i].error, out);
		else
			write_text(column->error_key, out);
	}
	fputs("\r\n", out);
}

/* Without a name, the first table of rows that text would show, or else the first of any kind. */
static const struct table *choose_table(const struct page *page, const char *name)
{
	const struct table *first = NULL;

	vec_each(section, &page->sections) {
		const struct table *table = section->table;

		if (!table || !table->key)
			continue;
		if (*name ? !strcmp(table->key, name) : !table->figures && !table->json_only)
			return table;
		first = first ? first : table;
	}
	return *name ? NULL : first;
}

static int refuse_table(const struct page *page, const char *name, struct error *err)
{
	CLEANUP(freep) char *names = mem_string("");

	vec_each(section, &page->sections) {
		if (section->table && section->table->key) {
			CLEANUP(freep) char *before = names;

			names = mem_format("%s%s%s", before, *before ? ", " : "",
					   section->table->key);
		}
	}
	if (!*names)
		return error_set(err, -EINVAL, "this view has no table to export");
	return error_set(err, -EINVAL, "this view has no table '%s'; it has %s", name, names);
}

static int write_csv(const struct export_job *job, struct error *err)
{
	const struct table *table = choose_table(job->page, job->variant);

	if (!table)
		return refuse_table(job->page, job->variant, err);
	write_row(table, NULL, job->out);
	for (size_t i = 0; i < table->rows.n && (!table->limit || i < table->limit); i++)
		write_row(table, table->rows.at[i], job->out);
	return 0;
}

const struct export_format csv_export = {
	.name = "csv",
	.of_page = true,
	.has_variants = true,
	.write = write_csv,
};
