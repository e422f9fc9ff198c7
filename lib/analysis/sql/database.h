/* An SQLite database with the schema, while it is filled. The first failure is kept for the end. */
#pragma once

#include <math.h>
#include <stddef.h>

struct error;
struct sqlite3;
struct sqlite3_stmt;

/* All zeroes is a closed one. */
struct database {
	struct sqlite3 *handle;
	struct sqlite3_stmt *insert;
	int failure; /* SQLite's code */
};

/* In an empty file, which must be open for reading and writing; or in memory if `fd` is -1. */
int database_open(struct database *database, int fd, struct error *err);

/* Rows go to this table from now on. */
void database_fill(struct database *database, const char *table);

/* NULL text and a NAN are both null. */
struct value {
	double number;
	const char *text;
};

#define NUMBER(figure) ((struct value){ (double)(figure), NULL })
#define WHOLE(figure) NUMBER(round((double)(figure)))
#define TEXT(string) ((struct value){ NAN, (string) })
/* Of anything that has an index, or of NULL. */
#define ID_OF(thing) NUMBER((thing) ? (double)(thing)->index + 1 : NAN)

/* One value for each of the table's columns. */
void database_put(struct database *database, const struct value *row);
#define PUT(database, ...) database_put(database, (const struct value[]){ __VA_ARGS__ })

/* Ends the filling. */
int database_commit(struct database *database, struct error *err);

void database_close(struct database *database);
