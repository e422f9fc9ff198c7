/* Rows of figures, each with when it arose, so that the page can sum them for any range. */
#pragma once

#include <jansson.h>

#include "lib/analysis/overview/spread.h"

#define SHEET_KEY_MAX 6
#define SHEET_FIGURES_MAX 6

struct figure {
	double whole;
	series when;
};

/* A key's parts are numbers, or pointers to text that outlasts the sheet. The rest are 0. */
struct sheet_key {
	uintptr_t parts[SHEET_KEY_MAX];
};

struct sheet_row {
	struct sheet_key key;
	const struct charge *last; /* so that recursion counts once */
	double rank;
	struct figure figures[SHEET_FIGURES_MAX];
};

struct sheet {
	const char
		*key_format; /* for each part: s for a symbol, t for other text, i for a number */
	const char *figure_names[SHEET_FIGURES_MAX]; /* the first one ranks the rows */
	size_t rows_max;
	VEC(struct sheet_row *) rows;
	struct index *index;
};

/* The parts of all keys, each once. All zeroes is an empty one. */
struct sheet_names {
	json_t *list;
	struct index *index;
};

/* Adds the row if it is new. */
struct sheet_row *sheet_find(struct sheet *sheet, struct sheet_key key);

/* Adds a charge, so many times. */
void figure_add(struct figure *figure, const struct spread *spread, const struct charge *charge,
		double times);

/* Ranks the rows and drops those past `rows_max`, keeping what leads in the run or in a slice. */
void sheet_trim(struct sheet *sheet, size_t slices);

json_t *sheet_write(const struct sheet *sheet, struct sheet_names *names, size_t slices);
void sheet_release(struct sheet *sheet);
void sheet_names_release(struct sheet_names *names);
