#include "lib/analysis/sql/database.h"

#include <errno.h>
#include <sqlite3.h>

#include "lib/analysis/sql/descriptor_vfs.h"
#include "lib/analysis/sql/schema.h"
#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/utf8.h"
#include "lib/base/util.h"

static void note(struct database *database, int code)
{
	if (code != SQLITE_OK && code != SQLITE_DONE && !database->failure)
		database->failure = code;
}

static void run(struct database *database, const char *statement)
{
	note(database, sqlite3_exec(database->handle, statement, NULL, NULL, NULL));
}

static int outcome(const struct database *database, struct error *err)
{
	if (database->failure == SQLITE_NOMEM)
		return error_set(err, -ENOMEM,
				 "the input is too large to query in memory; choose a part with "
				 "--from and --to, or query the file of --export sqlite");
	return database->failure ? error_set(err, -EIO, "cannot write the database: %s",
					     sqlite3_errstr(database->failure))
				 : 0;
}

int database_open(struct database *database, int fd, struct error *err)
{
	CLEANUP(freep) char *name = fd < 0 ? mem_string(":memory:") : mem_format("%d", fd);
	CLEANUP(freep) char *version = mem_format("PRAGMA user_version = %d", SQL_SCHEMA_VERSION);

	*database = (struct database){ 0 };
	note(database,
	     sqlite3_open_v2(name, &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			     fd < 0 ? NULL : descriptor_vfs()));
	run(database, "PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY; BEGIN");
	run(database, version);
	for (const char *const *statement = sql_schema; *statement; statement++)
		run(database, *statement);
	return outcome(database, err);
}

static int count_columns(struct database *database, const char *table)
{
	CLEANUP(freep) char *all = mem_format("SELECT * FROM %s", table);
	sqlite3_stmt *statement = NULL;

	note(database, sqlite3_prepare_v2(database->handle, all, -1, &statement, NULL));

	int count = sqlite3_column_count(statement);

	sqlite3_finalize(statement);
	return count;
}

void database_fill(struct database *database, const char *table)
{
	sqlite3_str *text = sqlite3_str_new(database->handle);

	sqlite3_str_appendf(text, "INSERT INTO %s VALUES (?", table);
	for (int i = count_columns(database, table); i > 1; i--)
		sqlite3_str_appendall(text, ", ?");
	sqlite3_str_appendall(text, ")");
	sqlite3_finalize(database->insert);
	note(database, sqlite3_prepare_v2(database->handle, sqlite3_str_value(text), -1,
					  &database->insert, NULL));
	sqlite3_free(sqlite3_str_finish(text));
}

void database_put(struct database *database, const struct value *row)
{
	sqlite3_stmt *insert = database->insert;

	if (database->failure)
		return;
	for (int i = 0; i < sqlite3_bind_parameter_count(insert); i++)
		note(database, row[i].text ? sqlite3_bind_text(insert, i + 1,
							       name_utf8(row[i].text), -1, free)
					   : sqlite3_bind_double(insert, i + 1, row[i].number));
	note(database, sqlite3_step(insert));
	sqlite3_reset(insert);
}

int database_commit(struct database *database, struct error *err)
{
	sqlite3_finalize(TAKE(database->insert));
	run(database, "COMMIT");
	return outcome(database, err);
}

void database_close(struct database *database)
{
	sqlite3_finalize(database->insert);
	sqlite3_close(database->handle);
	*database = (struct database){ 0 };
}
