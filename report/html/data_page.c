/* A view's page, with the titles and units that --json leaves out. */
#include "lib/base/util.h"
#include "report/html/data.h"

#define ROWS_MAX 2000

static json_t *of_table(const struct table *table);

static json_t *of_column(const struct column *column)
{
	static const char *const units[] = {
		[UNIT_NS] = "ns",         [UNIT_SIGNED_NS] = "signed_ns", [UNIT_COUNT] = "count",
		[UNIT_ID] = "id",         [UNIT_SHARE] = "share",         [UNIT_RATIO] = "ratio",
		[UNIT_FLAG] = "flag",     [UNIT_WORD] = "word",           [UNIT_NAME] = "name",
		[UNIT_SYMBOL] = "symbol", [UNIT_TABLE] = "table",
	};

	return json_pack("{s:s, s:s?, s:s, s:b, s:b, s:b}", "key", column->key, "title",
			 column->title, "unit", units[column->unit], "sparse",
			 column->flags & COLUMN_SPARSE, "blank", column->flags & COLUMN_BLANK,
			 "code", column->flags & COLUMN_PROSE);
}

static json_t *of_value(const struct column *column, const struct cell *cell)
{
	if (cell->table)
		return of_table(cell->table);
	if (!cell->text)
		return data_number(cell->number);
	return column->unit == UNIT_SYMBOL ? data_symbol(cell->text) : data_text(cell->text);
}

/* Most cells are just their value. */
static json_t *of_cell(const struct column *column, const struct cell *cell)
{
	json_t *value = of_value(column, cell);

	if (json_is_null(value) ||
	    !(cell->table || cell->error > 0 || cell->estimated || cell->indent))
		return value;
	return json_pack("{s:o, s:o*, s:o*, s:o*}", "value", value, "error",
			 cell->error > 0 ? data_number(cell->error) : NULL, "estimated",
			 cell->estimated ? json_true() : NULL, "indent",
			 cell->indent ? json_integer(cell->indent) : NULL);
}

static json_t *of_table(const struct table *table)
{
	json_t *columns = json_array(), *rows = json_array();
	size_t kept = table->limit && table->limit < ROWS_MAX ? table->limit : ROWS_MAX;

	vec_each(column, &table->columns)
		json_array_append_new(columns, of_column(column));
	for (size_t i = 0; i < table->rows.n && i < kept; i++) {
		json_t *row = json_array();

		for (size_t j = 0; j < table->columns.n; j++)
			json_array_append_new(
				row, of_cell(&table->columns.at[j], &table->rows.at[i][j]));
		json_array_append_new(rows, row);
	}
	return json_pack("{s:s?, s:o, s:b, s:b, s:b, s:I, s:I, s:o, s:o}", "key", table->key,
			 "title", data_text(table->title), "figures", table->figures, "hidden",
			 table->json_only, "fixed", table->fixed, "shown", (json_int_t)table->shown,
			 "count", (json_int_t)table->rows.n, "columns", columns, "rows", rows);
}

json_t *data_sections(const struct page *page)
{
	static const char *const kinds[] = {
		[SECTION_HEADING] = "heading", [SECTION_SENTENCE] = "sentence",
		[SECTION_NOTE] = "note",       [SECTION_WARNING] = "warning",
		[SECTION_TABLE] = "table",     [SECTION_NEXT] = "next",
	};
	json_t *sections = json_array();

	vec_each(section, &page->sections)
		json_array_append_new(sections,
				      json_pack("{s:s, s:o, s:o?}", "kind", kinds[section->kind],
						"text", data_text(section->text), "table",
						section->table ? of_table(section->table) : NULL));
	return sections;
}
