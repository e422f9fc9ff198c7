/* What a runtime did, in tables and sentences. */
#pragma once

#include "lib/analysis/scaling/scaling.h"
#include "report/page/page.h"

/* Fills a finding's "reason", "remedy" and "runtime". */
void table_reason(struct table *table, const struct finding *finding);

/* The evidence in one recording, and the remedy. Nothing for REASON_NONE. */
void page_reason(struct page *page, enum reason reason, const struct conduct *conduct);

void page_cache_full(struct page *page, double since_ns);

/* For the summary: a sentence on each thing that a runtime cost much of the run by. */
void page_runtime(struct page *page, const struct study *study);
