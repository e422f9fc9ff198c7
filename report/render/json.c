#include <jansson.h>
#include <math.h>

#include "lib/base/util.h"
#include "report/page/names.h"
#include "report/render/render.h"

#define SCHEMA 1

static json_t *of_table(const struct table *table);

static json_t *of_text(const char *text)
{
	CLEANUP(freep) char *valid = name_utf8(text);

	return json_string(valid);
}

static json_t *of_number(enum unit unit, double number)
{
	bool is_time = unit == UNIT_NS || unit == UNIT_SIGNED_NS;

	if (isnan(number))
		return json_null();
	if (unit == UNIT_FLAG)
		return json_boolean(number != 0);
	if (is_time && fabs(number) >= 1000)
		number = round(number);
	if (unit == UNIT_SHARE || unit == UNIT_RATIO || number != round(number) ||
	    fabs(number) > 9e18)
		return json_real(number);
	return json_integer((json_int_t)number);
}

static json_t *of_cell(const struct column *column, const struct cell *cell)
{
	if (cell->table)
		return of_table(cell->table);
	return cell->text ? of_text(cell->text) : of_number(column->unit, cell->number);
}

/* The member of an object, made if it is missing. */
static json_t *member(json_t *object, const char *key, size_t length, json_t *(*make)(void))
{
	if (!json_object_getn(object, key, length))
		json_object_setn_new(object, key, length, make());
	return json_object_getn(object, key, length);
}

static void set_nested(json_t *object, const char *key, json_t *value)
{
	for (const char *dot; (dot = strchr(key, '.')); key = dot + 1)
		object = member(object, key, (size_t)(dot - key), json_object);
	json_object_set_new(object, key, value);
}

static json_t *fill_row(json_t *object, const struct table *table, const struct cell *row)
{
	for (size_t i = 0; i < table->columns.n; i++) {
		const struct column *column = &table->columns.at[i];

		if (column->flags & COLUMN_OWN)
			json_object_set_new(object, column->key, of_cell(column, &row[i]));
		else
			set_nested(object, column->key, of_cell(column, &row[i]));
		if (column->error_key)
			set_nested(object, column->error_key,
				   of_number(column->unit, row[i].error));
	}
	return object;
}

static json_t *of_table(const struct table *table)
{
	if (table->figures)
		return table->rows.n ? fill_row(json_object(), table, table->rows.at[0])
				     : json_null();

	json_t *rows = json_array();

	for (size_t i = 0; i < table->rows.n && (!table->limit || i < table->limit); i++)
		json_array_append_new(rows, fill_row(json_object(), table, table->rows.at[i]));
	return rows;
}

static void add_section(json_t *root, const struct section *section)
{
	static const char *const lists[] = {
		[SECTION_HEADING] = "text", [SECTION_SENTENCE] = "text",
		[SECTION_NOTE] = "notes",   [SECTION_WARNING] = "warnings",
		[SECTION_NEXT] = "next",
	};
	const struct table *table = section->table;

	if (!table) {
		const char *key = lists[section->kind];

		json_array_append_new(member(root, key, strlen(key), json_array),
				      of_text(section->text));
	} else if (table->key) {
		set_nested(root, table->key, of_table(table));
	} else if (table->figures && table->rows.n) {
		fill_row(root, table, table->rows.at[0]);
	}
}

void render_json(const struct page *page, FILE *out)
{
	json_auto_t *root =
		json_pack("{s:i, s:[], s:[], s:[]}", "schema", SCHEMA, "warnings", "notes", "next");

	for (size_t i = 0; i < page->sections.n; i++)
		add_section(root, &page->sections.at[i]);
	json_dumpf(root, out, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
	fputc('\n', out);
}
