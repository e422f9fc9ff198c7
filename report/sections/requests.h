/* What the views of requests and of focused calls share. */
#pragma once

#include "lib/analysis/requests/distribution.h"
#include "lib/profile/span.h"
#include "report/page/view.h"

/* The columns that table_histogram fills. */
extern const struct column histogram_columns[];

/* A row for each step of 1, 2, 5, 10... from the least duration to the greatest. */
void table_histogram(struct table *table, struct distribution *durations);

/* How long into its run a span began. */
double span_offset_ns(const struct profile *profile, const struct thread *thread, int64_t time_ns);

/* One request's calls, waits and samples, in order. Of many, text shows the longest. */
void page_request_timeline(struct page *page, const struct profile *profile,
			   const struct span *span);
