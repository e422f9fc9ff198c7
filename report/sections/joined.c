#include "report/sections/joined.h"

#include <math.h>

#include "lib/analysis/diff/match.h"
#include "lib/base/hashmap.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

enum {
	BASE,
	NEW_SIDE,
	BOTH
};

static const struct column figure_columns[] = {
	{ .key = "base_ns", .title = "Base", .unit = UNIT_NS },
	{ .key = "new_ns", .title = "New", .unit = UNIT_NS },
	{ .key = "change_ns", .title = "Change", .unit = UNIT_SIGNED_NS },
	{ .key = "base_calls", .title = "Base calls", .unit = UNIT_COUNT },
	{ .key = "new_calls", .title = "New calls", .unit = UNIT_COUNT },
	{ 0 },
};

struct joined_row {
	const struct cell *names; /* the new side's, if that has the row */
	double ns[BOTH], calls[BOTH];
	bool estimated[BOTH];
	size_t place;
};

struct joining {
	const struct column *time, *calls; /* the second may be NULL */
	struct index *index;
	VEC(struct joined_row *) rows;
};

/* Whom a row blames may be what changed. Numbers that begin it, such as ranks, name it too. */
static bool is_name(const struct table *table, const struct column *column)
{
	const struct column *figure = table->columns.at;

	while (figure < column && figure->unit == UNIT_ID)
		figure++;
	if (!column->title || strstr(column->key, "blame."))
		return false;
	return column->unit == UNIT_NAME || column->unit == UNIT_SYMBOL ||
	       (column->unit == UNIT_ID && figure == column);
}

static char *key_of(const struct table *table, const struct cell *row, const char *program)
{
	char *key = mem_string("");

	for (size_t i = 0; i < table->columns.n; i++) {
		const struct column *column = &table->columns.at[i];
		const char *text = row[i].text ?: "";

		if (!is_name(table, column))
			continue;
		CLEANUP(freep) char *before = key;
		CLEANUP(freep)
		char *part = column->unit == UNIT_ID             ? mem_format("%.0f", row[i].number)
			     : column->unit == UNIT_SYMBOL       ? match_symbol(text)
			     : program && !strcmp(text, program) ? mem_string("/")
								 : match_component(text);

		key = mem_format("%s\n%s", before, part);
	}
	return key;
}

static void add_side(struct joining *joining, const struct table *table, const char *program,
		     int side)
{
	profile_each(cells, &table->rows) {
		CLEANUP(freep) char *key = key_of(table, cells, program);
		void **slot = index_slot(&joining->index, key, strlen(key));

		if (!*slot)
			*slot = *vec_add(&joining->rows) = NEW(struct joined_row);
		struct joined_row *row = *slot;

		row->names = cells;
		row->place = row->place ?: joining->rows.n;
		for (size_t i = 0; i < table->columns.n; i++) {
			const char *name = table->columns.at[i].key;

			if (!strcmp(name, joining->time->key)) {
				row->ns[side] += cells[i].number;
				row->estimated[side] |= cells[i].estimated;
			} else if (joining->calls && !strcmp(name, joining->calls->key)) {
				row->calls[side] += cells[i].number;
			}
		}
	}
}

static int larger_change(const void *first, const void *second)
{
	const struct joined_row *a = *(void *const *)first, *b = *(void *const *)second;

	return COMPARE(fabs(or_zero(b->ns[NEW_SIDE] - b->ns[BASE])),
		       fabs(or_zero(a->ns[NEW_SIDE] - a->ns[BASE])))
		       ?: COMPARE(a->place, b->place);
}

static void add_rows(struct table *table, const struct table *model, const struct joining *joining)
{
	profile_each(row, &joining->rows) {
		table_row(table);
		for (size_t i = 0; i < model->columns.n; i++) {
			const struct column *column = &model->columns.at[i];

			if (is_name(model, column) && column->unit == UNIT_ID)
				table_number(table, column->key, row->names[i].number);
			else if (is_name(model, column))
				table_text(table, column->key, row->names[i].text);
		}
		table_guess(table, "base_ns", row->ns[BASE], row->estimated[BASE]);
		table_guess(table, "new_ns", row->ns[NEW_SIDE], row->estimated[NEW_SIDE]);
		table_guess(table, "change_ns", row->ns[NEW_SIDE] - row->ns[BASE],
			    row->estimated[BASE] || row->estimated[NEW_SIDE]);
		table_number(table, "base_calls", joining->calls ? row->calls[BASE] : NAN);
		table_number(table, "new_calls", joining->calls ? row->calls[NEW_SIDE] : NAN);
	}
}

/* A list is compared by the first time that it shows. */
static void join(struct page *page, const struct table *const tables[BOTH],
		 const struct joined_side sides[BOTH])
{
	const struct table *model = tables[NEW_SIDE];
	struct joining joining = { 0 };

	vec_each(column, &model->columns) {
		if (!joining.time && column->title && column->unit == UNIT_NS)
			joining.time = column;
		if (!strcmp(column->key, "count"))
			joining.calls = column;
	}
	if (!joining.time)
		return;
	struct table *table = page_table(page, model->key, &(struct column){ 0 });

	vec_each(column, &model->columns)
		if (is_name(model, column))
			*vec_add(&table->columns) = *column;
	table_extend(table, figure_columns);
	table_title(table, "%s%s%s time, by its change", model->title ?: "",
		    model->title ? ": " : "", joining.time->title);
	for (int side = BASE; side < BOTH; side++)
		add_side(&joining, tables[side], sides[side].program, side);
	vec_sort(&joining.rows, larger_change);
	add_rows(table, model, &joining);
	table->shown = ROWS_SOME;
	table->json_only = !table->rows.n;
	index_free(&joining.index, free);
	vec_free(&joining.rows);
}

static bool same_text(const char *a, const char *b)
{
	return !strcmp(a ?: "", b ?: "");
}

static const struct table *find_like(const struct page *page, const struct table *model)
{
	vec_each(section, &page->sections)
		if (section->table && same_text(section->table->key, model->key) &&
		    !section->table->figures && section->table->columns.n == model->columns.n)
			return section->table;
	return NULL;
}

/* A flag that names the new program means the old one on the other side. */
static int build_side(const struct request *request, const struct joined_side sides[BOTH], int side,
		      struct page *page, struct error *err)
{
	struct request own = *request;
	const char *path = sides[side].path;

	own.inputs.at = &path;
	own.inputs.n = 1;
	own.operands.n = 0;
	own.flags.at = NULL;
	own.flags.n = own.flags.cap = 0;
	vec_each(given, &request->flags) {
		bool names_program = sides[side].program && *given->value &&
				     same_text(given->value, sides[!side].program);

		*vec_add(&own.flags) =
			(struct given_flag){ given->flag,
					     names_program ? sides[side].program : given->value };
	}
	int rc = request->compared->build(&own, page, err);

	vec_free(&own.flags);
	return rc;
}

int page_joined(struct page *page, const struct request *request, struct joined_side base,
		struct joined_side new, struct error *err)
{
	const struct joined_side sides[BOTH] = { base, new };
	CLEANUP(page_release) struct page before = { 0 };
	CLEANUP(page_release) struct page after = { 0 };
	int rc = build_side(request, sides, NEW_SIDE, &after, err);

	if (rc >= 0)
		rc = build_side(request, sides, BASE, &before, err);
	if (rc < 0)
		return rc;
	vec_each(section, &after.sections) {
		const struct table *model = section->table;
		const struct table *like =
			model && !model->figures ? find_like(&before, model) : NULL;

		if (like && !(model->json_only && like->json_only))
			join(page, (const struct table *[]){ like, model }, sides);
	}
	return 0;
}
