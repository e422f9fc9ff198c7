#include "report/page/arrange.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <strings.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/symbols/demangle.h"

struct order {
	size_t column;
	int direction;
};

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct order *order = context;
	const struct cell *a = *(struct cell *const *)first + order->column;
	const struct cell *b = *(struct cell *const *)second + order->column;
	bool a_null = !a->text && isnan(a->number), b_null = !b->text && isnan(b->number);

	if (a_null || b_null)
		return a_null - b_null;
	if (a->text && b->text)
		return order->direction * COMPARE(strcmp(a->text, b->text), 0);
	return order->direction * COMPARE(b->number, a->number);
}

/* "self" names self_ns, and "off-cpu" names off_cpu_ns. */
static bool names_column(const char *word, const struct column *column)
{
	const char *key = column->key;

	if (column->title && !strcasecmp(word, column->title))
		return true;
	while (*word && (*word == *key || (*word == '-' && *key == '_'))) {
		word++;
		key++;
	}
	return !*word && (!*key || !strcmp(key, "_ns"));
}

static bool sort_by(struct table *table, const char *word, bool reverse)
{
	for (size_t i = 0; i < table->columns.n; i++) {
		const struct column *column = &table->columns.at[i];
		struct order order = { i, reverse ? -1 : 1 };

		if (!names_column(word, column))
			continue;
		if (table->rows.n > 1)
			qsort_r(table->rows.at, table->rows.n, sizeof(struct cell *), compare_rows,
				&order);
		return true;
	}
	return false;
}

void table_sort(struct table *table, const char *key)
{
	sort_by(table, key, false);
}

static bool text_matches(const char *pattern, const char *text, bool in_part)
{
	if (!fnmatch(pattern, text, 0))
		return true;
	return in_part ? !!strstr(text, pattern) : !strcmp(text, pattern);
}

static bool cell_matches(const struct column *column, const struct cell *cell, const char *pattern,
			 bool in_part)
{
	if (!cell->text || column->unit == UNIT_WORD)
		return false;
	if (text_matches(pattern, cell->text, in_part))
		return true;
	if (column->unit != UNIT_SYMBOL)
		return false;

	CLEANUP(freep) char *readable = demangle(cell->text, DEMANGLE_SHORT);

	return text_matches(pattern, readable, in_part);
}

static bool row_matches(const struct table *table, const struct cell *row, const char *filter)
{
	const char *colon = strchrnul(filter, ':');
	CLEANUP(freep) char *object = mem_format("%.*s", (int)(colon - filter), filter);
	bool owner_matches = false, has_symbol = false, symbol_matches = false;

	for (size_t i = 0; i < table->columns.n; i++) {
		const struct column *column = &table->columns.at[i];

		if (cell_matches(column, &row[i], filter, true))
			return true;
		if (!*colon)
			continue;
		if (column->flags & COLUMN_OWNER)
			owner_matches |= cell_matches(column, &row[i], object, false);
		if (column->unit == UNIT_SYMBOL) {
			has_symbol = true;
			symbol_matches |= cell_matches(column, &row[i], colon + 1, false);
		}
	}
	return owner_matches && (symbol_matches || !has_symbol);
}

static void filter_rows(struct table *table, const char *filter)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->rows.n; i++) {
		struct cell *row = table->rows.at[i];

		if (row_matches(table, row, filter)) {
			table->rows.at[i] = table->rows.at[kept];
			table->rows.at[kept++] = row;
		}
	}
	table_truncate(table, kept);
}

static void reverse_rows(struct table *table)
{
	for (size_t i = 0, j = table->rows.n; i + 1 < j; i++) {
		struct cell *row = table->rows.at[i];

		table->rows.at[i] = table->rows.at[--j];
		table->rows.at[j] = row;
	}
}

static bool is_list(const struct section *section)
{
	return section->table && !section->table->figures && !section->table->fixed;
}

static int refuse_sort(struct page *page, const char *word, struct error *err)
{
	CLEANUP(freep) char *known = mem_string(",");

	vec_each(section, &page->sections) {
		for (size_t i = 0; is_list(section) && i < section->table->columns.n; i++) {
			const struct column *column = &section->table->columns.at[i];
			CLEANUP(freep) char *listed = mem_format(" %s,", column->key);
			CLEANUP(freep) char *before = NULL;

			if (column->title && !strstr(known, listed)) {
				before = known;
				known = mem_format("%s%s", before, listed);
			}
		}
	}
	known[strlen(known) - 1] = '\0';
	return error_set(err, -EINVAL, "this view has no column '%s' to sort by; it has%s", word,
			 *known ? known + 1 : " none");
}

int page_arrange(struct page *page, const struct arrangement *how, struct error *err)
{
	bool sorted = false, matched = false;

	vec_each(section, &page->sections) {
		struct table *table = section->table;

		if (!is_list(section))
			continue;
		if (how->filter)
			filter_rows(table, how->filter);
		matched |= table->rows.n > 0;
		if (how->sort)
			sorted |= sort_by(table, how->sort, how->reverse);
		else if (how->reverse)
			reverse_rows(table);
		if (how->limited) {
			table->shown = table->limit = how->limit;
			page->one_screen = false;
		}
	}
	if (how->filter && !matched)
		page_add(page, SECTION_NOTE, "No row matches %s.", how->filter);
	return how->sort && !sorted ? refuse_sort(page, how->sort, err) : 0;
}
