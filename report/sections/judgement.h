/* What a comparison was made by, and the exact counts that changed. */
#pragma once

#include "lib/analysis/diff/bases.h"
#include "report/page/page.h"

/* The first sentence. To be freed. */
char *judgement_headline(const struct judgement *judgement, double min_effect);

/* The calls that lead to the first finding's line, if it has any. */
void page_cause_path(struct page *page, const finding_list *findings);

/* "bases": wall time, latency and cost, as far as each was compared. */
void page_bases(struct page *page, const struct judgement *judgement);

/* "counts". `scaled`: they stand for more than was recorded. */
void page_count_changes(struct page *page, const struct judgement *judgement, bool scaled);
