/* The verdict on work. */
#pragma once

#include "lib/analysis/diff/work.h"
#include "report/page/page.h"

/* "calls +12%, bytes-read +300%": the measures in a mask of 1 << work. To be freed. */
char *work_changes(const struct work_comparison *work, unsigned measures);

/* Its sentence, if anything was measured. */
void page_work_verdict(struct page *page, const struct work_comparison *work, double min_effect);

/* "work". Text has it only if `shown`. */
void page_work(struct page *page, const struct work_comparison *work, bool shown);
