#include "lib/analysis/sql/query.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdbool.h>

#include "lib/base/error.h"
#include "lib/base/util.h"

static int authorize(void *context, int action, const char *table, const char *column,
		     const char *schema, const char *view)
{
	(void)context, (void)table, (void)column, (void)schema, (void)view;
	return action == SQLITE_READ || action == SQLITE_SELECT || action == SQLITE_FUNCTION ||
			       action == SQLITE_RECURSIVE
		       ? SQLITE_OK
		       : SQLITE_DENY;
}

static int refuse(const struct query *query, int code, struct error *err)
{
	if (code == SQLITE_AUTH)
		return error_set(err, -EINVAL, "a query can only read, as SELECT does");
	if (code == SQLITE_NOMEM)
		return error_set(
			err, -ENOMEM,
			"the query needs more than %lld MB; run it on the file of --export "
			"sqlite",
			QUERY_BYTES_MAX >> 20);
	return error_set(err, -EINVAL, "in the query: %s", sqlite3_errmsg(query->database.handle));
}

static int prepare(struct query *query, const char *text, struct error *err)
{
	sqlite3 *handle = query->database.handle;
	sqlite3_stmt *second = NULL;
	int code = sqlite3_prepare_v2(handle, text, -1, &query->statement, &text);

	if (code != SQLITE_OK)
		return refuse(query, code, err);
	if (!query->statement)
		return error_set(err, -EINVAL, "the query is empty");
	if (!sqlite3_stmt_readonly(query->statement))
		return refuse(query, SQLITE_AUTH, err);
	code = sqlite3_prepare_v2(handle, text, -1, &second, NULL);
	sqlite3_finalize(second);
	return code != SQLITE_OK || second ? error_set(err, -EINVAL, "give one query at a time")
					   : 0;
}

int query_open(struct query *query, const char *text, struct error *err)
{
	struct database *database = &query->database;

	sqlite3_hard_heap_limit64(QUERY_BYTES_MAX);
	*query = (struct query){ 0 };

	int rc = database_open(database, -1, err);

	if (rc < 0)
		return rc;
	/* Debian's build lets SQL load a library, and call an address. */
	sqlite3_enable_load_extension(database->handle, false);
	sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, false, NULL);
	sqlite3_set_authorizer(database->handle, authorize, NULL);
	rc = prepare(query, text, err);
	sqlite3_set_authorizer(database->handle, NULL, NULL);
	return rc;
}

size_t query_columns(const struct query *query)
{
	return (size_t)sqlite3_column_count(query->statement);
}

const char *query_column_name(const struct query *query, size_t column)
{
	return sqlite3_column_name(query->statement, (int)column);
}

int query_step(struct query *query, struct error *err)
{
	int code = sqlite3_step(query->statement);

	if (code != SQLITE_ROW)
		return code == SQLITE_DONE ? 0 : refuse(query, code, err);
	if (++query->rows > QUERY_ROWS_MAX)
		return error_set(err, -EINVAL,
				 "the query gives more than %d rows; add a LIMIT, or run it on the "
				 "file of --export sqlite",
				 QUERY_ROWS_MAX);
	return 1;
}

struct value query_value(const struct query *query, size_t column)
{
	sqlite3_stmt *statement = query->statement;
	int type = sqlite3_column_type(statement, (int)column);

	if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
		return NUMBER(sqlite3_column_double(statement, (int)column));
	return TEXT((const char *)sqlite3_column_text(statement, (int)column));
}

void query_close(struct query *query)
{
	sqlite3_finalize(TAKE(query->statement));
	database_close(&query->database);
}
