/* The rows of the user's own query. */
#include <errno.h>
#include <fnmatch.h>

#include "lib/analysis/sql/query.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/names.h"
#include "report/sections/database.h"
#include "report/sections/parts.h"

/* Text shows a column as the schema's own of that name. */
static enum unit unit_of(const char *name)
{
	if (!fnmatch("*_ns", name, 0))
		return UNIT_NS;
	if (!fnmatch("@(?(*_)@(id|tid|pid)|line|number|object)", name, FNM_EXTMATCH))
		return UNIT_ID;
	return !fnmatch("@(?(*_)function|symbol)", name, FNM_EXTMATCH) ? UNIT_SYMBOL : UNIT_COUNT;
}

static int add_columns(struct table *table, const struct query *query, struct error *err)
{
	for (size_t i = 0; i < query_columns(query); i++) {
		CLEANUP(freep) char *name = name_inert(query_column_name(query, i));

		vec_each(earlier, &table->columns)
			if (!strcmp(earlier->key, name))
				return error_set(
					err, -EINVAL,
					"the query has two columns named %s; rename one with AS",
					name);
		table_add_column(table, name, unit_of(name));
	}
	return 0;
}

/* A column's type is known only from what it holds. */
static void add_row(struct table *table, const struct query *query)
{
	table_row(table);
	for (size_t i = 0; i < table->columns.n; i++) {
		struct column *column = &table->columns.at[i];
		struct value value = query_value(query, i);

		if (value.text)
			table_text(table, column->key, value.text);
		else
			table_number(table, column->key, isinf(value.number) ? NAN : value.number);
		if (column->unit == UNIT_COUNT && value.text)
			column->unit = UNIT_NAME;
		else if (column->unit == UNIT_COUNT && fabs(fmod(value.number, 1)) > 0)
			column->unit = UNIT_RATIO;
	}
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(query_close) struct query query = { 0 };
	struct profile *profile = NULL;
	int rc = query_open(&query, request_flag(request, "sql"), err)
			 ?: database_load(&query.database, request, &profile, err);

	if (rc < 0)
		return rc;
	if (profile)
		page_notes(page, profile, NOTE_WARNING);

	struct table *table = page_table(page, "rows", &(struct column){ 0 });

	rc = add_columns(table, &query, err);
	while (rc >= 0 && (rc = query_step(&query, err)) > 0)
		add_row(table, &query);
	if (!table->rows.n)
		page_add(page, SECTION_SENTENCE, "No rows.");
	return rc;
}

const struct view sql_view = {
	.flag = { .name = "sql", .argument = "QUERY", .help = "the rows of an SQL query" },
	.build = build,
};
