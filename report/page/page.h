/*
 * What a view says, as data. Text and JSON are rendered from the same page, so they cannot
 * disagree. Strings may hold any bytes: making them safe is the renderer's job.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/base/vec.h"
#include "lib/profile/tally.h"

/* How many rows text shows of a table: one of several on a page, a main one, or the only one. */
#define ROWS_FEW 5
#define ROWS_SOME 12
#define ROWS_MANY 40
/* How many things a sentence names, and how many findings get a sentence. */
#define NAMED_IN_TEXT 3

enum unit {
	UNIT_NS,
	UNIT_SIGNED_NS, /* shown with its sign */
	UNIT_COUNT,
	UNIT_ID,    /* a number that is not a quantity: a pid */
	UNIT_SHARE, /* from 0 to 1, shown as a percentage */
	UNIT_RATIO,
	UNIT_FLAG,
	UNIT_WORD,   /* text of ours, never shortened */
	UNIT_NAME,   /* text from the input */
	UNIT_SYMBOL, /* a name as linked, demangled for people */
	UNIT_TABLE,  /* a nested table, in JSON only */
};

enum column_flags {
	COLUMN_SPARSE = 1, /* left out of text also when all that it holds is zero */
	COLUMN_OWNER = 2,  /* the OBJECT of an OBJECT:SYMBOL filter */
	COLUMN_BLANK = 4,  /* text shows a null as nothing */
	COLUMN_PROSE = 8,  /* what does not fit is cut off at the end, not in the middle */
	COLUMN_OWN = 16,   /* of table_add_column() */
};

/* Text leaves out a column that holds only nulls. */
struct column {
	const char *key;   /* "blame.component" nests in JSON */
	const char *title; /* NULL: in JSON only */
	enum unit unit;
	unsigned flags;
	unsigned spare;        /* if not 0, dropped from a narrow screen, highest first */
	const char *error_key; /* if set, cells have an error, under this key in JSON */
};

/* Null unless set. */
struct cell {
	double number, error;
	char *text;
	struct table *table;
	int indent;     /* in text, by this many levels */
	bool estimated; /* shown with a tilde */
};

struct table {
	const char *key; /* NULL: not in JSON, or for figures, at its top level */
	char *title;     /* may be NULL */
	bool figures;    /* one row: an object in JSON, and a list of labelled values in text */
	bool json_only;
	bool fixed;       /* not for --sort, --filter and --limit */
	size_t limit;     /* how many rows JSON holds; 0 is all */
	size_t shown;     /* how many rows text shows unless --limit says; 0 is all */
	const char *more; /* the flag that shows the rest, if not --limit */
	VEC(struct column) columns;
	VEC(struct cell *) rows; /* each has a cell for every column */
	size_t next_column;      /* where the search for a key starts */
};

enum section_kind {
	SECTION_HEADING,
	SECTION_SENTENCE,
	SECTION_NOTE,
	SECTION_WARNING,
	SECTION_TABLE,
	SECTION_NEXT, /* a command to try */
};

struct section {
	enum section_kind kind;
	char *text;
	struct table *table;
};

/* All zeroes is an empty page. */
struct page {
	VEC(struct section) sections;
	char *command;   /* that was recorded, as a shell would take it; may be NULL */
	bool one_screen; /* text shows no more rows than fit 24 lines */
	int status;      /* the exit status */
	char *complaint; /* why that is not 0; may be NULL */
};

void page_release(struct page *page);

void page_add(struct page *page, enum section_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* `columns` ends with an empty one. Its strings and `key` must outlast the page. */
struct table *page_table(struct page *page, const char *key, const struct column *columns);

/* A table of figures. Its one row needs no table_row. */
struct table *page_figures(struct page *page, const char *key, const struct column *columns);

/* Appends more columns. Only before the first row. */
void table_extend(struct table *table, const struct column *columns);

/* Likewise one whose name is a copy of the user's, and so does not nest in JSON. */
void table_add_column(struct table *table, const char *name, enum unit unit);

/* Leaves a column out of text. */
void table_hide(struct table *table, const char *key);

void table_title(struct table *table, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Begins a row. The setters below fill it, and ignore a key that the table does not have. */
void table_row(struct table *table);

void table_number(struct table *table, const char *key, double number); /* NAN is null */
void table_guess(struct table *table, const char *key, double number, bool estimated);
void table_estimate(struct table *table, const char *key, struct estimate estimate);
void table_text(struct table *table, const char *key, const char *text); /* copies; NULL is null */
void table_indent(struct table *table, const char *key, int levels);

/* A new table in a UNIT_TABLE column, which must exist. */
struct table *table_nest(struct table *table, const char *key, const struct column *columns);

/* Drops the rows from `count` on. */
void table_truncate(struct table *table, size_t count);

static inline bool unit_is_text(enum unit unit)
{
	return unit == UNIT_WORD || unit == UNIT_NAME || unit == UNIT_SYMBOL;
}
