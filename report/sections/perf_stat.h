/* The pieces of a page for perf stat's output. */
#pragma once

#include "lib/profile/profile.h"
#include "report/page/page.h"

/* Adds "ratios", and "events" with their counts, and then the reading. */
void page_stat_counts(struct page *page, const struct profile *profile);

/* A sentence on the IPC, and what limits it. */
void page_stat_reading(struct page *page, const struct profile *profile);
