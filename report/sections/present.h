/* What each thread is doing where a recording stops: scaler-top's threads, and its dump. */
#pragma once

#include "lib/analysis/freezes/present.h"
#include "report/page/page.h"

const char *doing_name(enum doing doing);

/* "threads". With `stacks`, each row has its "stack" and "source" for JSON. */
struct table *page_presences(struct page *page, const struct profile *profile,
			     const struct present *present, bool stacks);

/* "deadlock", and a sentence for each. */
void page_deadlocks(struct page *page, const struct present *present);

/* In words: a heading, what the thread is doing, and a line for each frame. */
void page_stack(struct page *page, const struct presence *presence);

/* Likewise for all, by process. Threads that wait alike are told of together. */
void page_stacks(struct page *page, const struct present *present);
