/* What the views that compare two profiles share. */
#pragma once

#include "lib/analysis/diff/weigh.h"
#include "report/page/view.h"

#define MIN_EFFECT_FLAG                                                             \
	{                                                                           \
		.name = "min-effect", .argument = "PERCENT",                        \
		.help = "with --diff or --phases: the smallest change that matters" \
	}

/* Reads a flag's percentage as a share. Leaves `share` alone if the flag was not given. */
int request_percent(const struct request *request, const char *flag, double *share,
		    struct error *err);

/* "libmodel.so calls store_query 40 times as often"; NULL if no cause is known. To be freed. */
char *comparison_reason(const struct comparison *comparison);

/* "18% slower (15 to 21%): " and that reason, as whole sentences. To be freed. */
char *comparison_headline(const struct comparison *comparison, double min_effect);

/* What the counters of the whole say, unless a finding has said it. */
void page_whole_counters(struct page *page, const struct comparison *comparison);
