/* What the middle of the screen shows: one table of a view, or some text. */
#pragma once

#include "lib/analysis/freezes/present.h"
#include "report/page/view.h"
#include "report/top/transcript.h"

enum pane_kind {
	PANE_FUNCTIONS,
	PANE_COMPONENTS,
	PANE_CALLS,
	PANE_WAITS,
	PANE_THREADS,
	PANE_OUTPUT,
	PANE_TABS, /* those before it have one; these are opened from them */
	PANE_CALLERS = PANE_TABS,
	PANE_COMPONENT,
	PANE_STACK,
	PANE_HELP,
	PANE_KINDS
};

/* What the user has chosen of one. All zeroes but the kind is a new one. */
struct pane {
	enum pane_kind kind;
	char *subject; /* the function, the component or the thread's id */
	char *filter;
	const char *sort; /* a column's key; NULL for the view's own order */
	bool reverse;
	size_t cursor, first; /* the row that is chosen, and the first in sight */
	char *chosen;         /* names the cursor's row, unless that is the top one */
	bool scrolled;        /* the output: it does not follow the last line */
};

/* What the panes are made from. */
struct scene {
	struct profile *profile; /* NULL until there is one */
	struct present present;
	shelf shelf;
	const struct transcript *transcript;
};

typedef VEC(char *) line_texts;

/* A pane as it is now. */
struct pane_view {
	struct page page;
	struct table *table; /* the page's; NULL if there is only text */
	line_texts lines;    /* then, those: printable */
};

const char *pane_title(enum pane_kind kind);

/* With NULL before the profile changes, and at the end. The profile stays the caller's. */
void scene_set(struct scene *scene, struct profile *profile);

/* Also moves the cursor to where its row has gone. */
void pane_view_make(struct pane_view *view, struct pane *pane, struct scene *scene, size_t width);
void pane_view_release(struct pane_view *view);

/* Adds a page's sentences and headings, wrapped. */
void lines_add_page(line_texts *lines, const struct page *page, size_t width);
void lines_clear(line_texts *lines);

/* Keeps the cursor on the row that it is on now. */
void pane_choose(struct pane *pane, const struct pane_view *view);

/* Sorts by the next column that is shown, or with -1 the one before. */
void pane_sort_next(struct pane *pane, const struct pane_view *view, int step);

/* The title of the column that it is sorted by, or NULL. */
const char *pane_sort_title(const struct pane *pane, const struct pane_view *view);

/* The pane that the cursor's row leads to. False if there is none. */
bool pane_open(const struct pane *pane, const struct pane_view *view, struct pane *out);

void pane_release(struct pane *pane);
