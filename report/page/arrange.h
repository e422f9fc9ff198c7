/* --sort, --filter and --limit, which work alike on the tables of every view. */
#pragma once

#include "report/page/page.h"

struct error;

struct arrangement {
	const char *sort;   /* a column's key or title; may be NULL */
	const char *filter; /* a word, a glob, or OBJECT:SYMBOL; may be NULL */
	bool reverse;
	bool limited;
	size_t limit; /* if limited; 0 is all */
};

/* Fails with -EINVAL if no table has the column to sort by. */
int page_arrange(struct page *page, const struct arrangement *how, struct error *err);

/* Sorts by a column that the table has: names rise, numbers fall, and nulls come last. */
void table_sort(struct table *table, const char *key);
