/* Source lines and call paths, in tables and in words. Each text is the caller's to free. */
#pragma once

#include "lib/analysis/hot/lines.h"
#include "lib/analysis/scaling/scaling.h"
#include "report/page/page.h"

/* "source" and "stack", for table_extend. */
extern const struct column path_columns[];

/* Fills them. An empty path leaves both null. */
void table_path(struct table *table, const spot_list *path);

/* Fills "function", "component", "file", "line" and "where", as far as the table has them. */
void table_spot(struct table *table, const struct spot *spot);

/* Likewise, with its times, faults and counters. */
void table_line(struct table *table, const struct profile *profile, const struct line *line);

/* "rank.cc:41"; NULL without a line. */
char *spot_place(const struct spot *spot);

/* "score (rank.cc:41)", or without a line "score (libsearch.so)". */
char *spot_words(const struct spot *spot);

/* The user's own frame and its nearest callers: "wait (q.c:9) <- take (q.c:30)". */
char *path_words(const spot_list *path);

/* "hot_paths", and a sentence for each that takes a real share of the time. Returns the first's
 * function. */
const char *page_hot_paths(struct page *page, const struct study *study);

/* Says what to do if nothing in the profile has a line. Returns whether something has. */
bool page_needs_lines(struct page *page, const struct profile *profile);
