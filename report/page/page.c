#include "report/page/page.h"

#include "lib/base/util.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static char *format_list(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		abort();
	return text;
}

static struct table *table_new(const char *key, const struct column *columns)
{
	struct table *table = NEW(struct table);

	table->key = key;
	table_extend(table, columns);
	return table;
}

static void table_free(struct table *table)
{
	if (!table)
		return;
	table_truncate(table, 0);
	vec_free(&table->rows);
	vec_each(column, &table->columns)
		if (column->flags & COLUMN_OWN)
			free((char *)column->key);
	vec_free(&table->columns);
	free(table->title);
	free(table);
}

void table_truncate(struct table *table, size_t count)
{
	while (table->rows.n > count) {
		struct cell *row = table->rows.at[--table->rows.n];

		for (size_t i = 0; i < table->columns.n; i++) {
			free(row[i].text);
			table_free(row[i].table);
		}
		free(row);
	}
}

void page_release(struct page *page)
{
	free(TAKE(page->command));
	free(TAKE(page->complaint));
	vec_each(section, &page->sections) {
		free(section->text);
		table_free(section->table);
	}
	vec_free(&page->sections);
}

void page_add(struct page *page, enum section_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*vec_add(&page->sections) =
		(struct section){ .kind = kind, .text = format_list(format, args) };
	va_end(args);
}

struct table *page_table(struct page *page, const char *key, const struct column *columns)
{
	struct section *section = vec_add(&page->sections);

	section->kind = SECTION_TABLE;
	section->table = table_new(key, columns);
	return section->table;
}

struct table *page_figures(struct page *page, const char *key, const struct column *columns)
{
	struct table *table = page_table(page, key, columns);

	table->figures = true;
	return table;
}

void table_extend(struct table *table, const struct column *columns)
{
	for (; columns->key; columns++)
		*vec_add(&table->columns) = *columns;
}

void table_add_column(struct table *table, const char *name, enum unit unit)
{
	const char *copy = mem_string(name);

	*vec_add(&table->columns) = (struct column){ copy, copy, unit, .flags = COLUMN_OWN };
}

void table_hide(struct table *table, const char *key)
{
	vec_each(column, &table->columns)
		if (!strcmp(column->key, key))
			column->title = NULL;
}

void table_title(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	free(table->title);
	table->title = format_list(format, args);
	va_end(args);
}

void table_row(struct table *table)
{
	struct cell *row = mem_zeroed(table->columns.n, sizeof(*row));

	for (size_t i = 0; i < table->columns.n; i++)
		row[i].number = row[i].error = NAN;
	*vec_add(&table->rows) = row;
}

/* NULL if the table has no such column. Cells are mostly set in order, which makes this quick. */
static struct cell *find_cell(struct table *table, const char *key)
{
	if (!table->rows.n)
		table_row(table);
	for (size_t tried = 0; tried < table->columns.n; tried++) {
		size_t i = (table->next_column + tried) % table->columns.n;

		if (!strcmp(table->columns.at[i].key, key)) {
			table->next_column = i + 1;
			return &table->rows.at[table->rows.n - 1][i];
		}
	}
	return NULL;
}

void table_number(struct table *table, const char *key, double number)
{
	table_estimate(table, key, (struct estimate){ number, NAN });
}

void table_guess(struct table *table, const char *key, double number, bool estimated)
{
	struct cell *cell = find_cell(table, key);

	if (cell) {
		cell->number = isfinite(number) ? number : NAN;
		cell->estimated = estimated;
	}
}

void table_estimate(struct table *table, const char *key, struct estimate estimate)
{
	struct cell *cell = find_cell(table, key);

	if (cell && isfinite(estimate.value)) {
		cell->number = estimate.value;
		cell->error = isfinite(estimate.error) ? estimate.error : NAN;
	}
}

void table_text(struct table *table, const char *key, const char *text)
{
	struct cell *cell = find_cell(table, key);

	if (cell && text) {
		free(cell->text);
		cell->text = mem_string(text);
	}
}

void table_indent(struct table *table, const char *key, int levels)
{
	struct cell *cell = find_cell(table, key);

	if (cell)
		cell->indent = levels;
}

struct table *table_nest(struct table *table, const char *key, const struct column *columns)
{
	struct cell *cell = find_cell(table, key);

	if (!cell)
		abort();
	table_free(cell->table);
	cell->table = table_new(key, columns);
	return cell->table;
}
