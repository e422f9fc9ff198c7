/* A user's query. It may only read, and all that it needs is held in memory. */
#pragma once

#include "lib/analysis/sql/database.h"

/* Past these, the answer is to export: the first is of the database and the query's work together.
 */
#define QUERY_BYTES_MAX (1LL << 30)
#define QUERY_ROWS_MAX 1000000

/* All zeroes is a closed one. */
struct query {
	struct database database;
	struct sqlite3_stmt *statement;
	size_t rows;
};

/* Checks it, and opens a database for the caller to fill. A mistake is -EINVAL. */
int query_open(struct query *query, const char *text, struct error *err);

size_t query_columns(const struct query *query);
const char *query_column_name(const struct query *query, size_t column);

/* Once the database is committed: 1 if there is another row, 0 at the end, or -errno. */
int query_step(struct query *query, struct error *err);

/* Of that row. Text lasts until the next step. */
struct value query_value(const struct query *query, size_t column);

void query_close(struct query *query);
