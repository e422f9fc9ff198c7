/* Findings in words. Each result is the caller's to free, and has no full stop. */
#pragma once

#include "lib/analysis/finding.h"
#include "report/page/format.h"

/* "libmodel.so calls store_query 40 times as often" */
char *finding_clause(const struct finding *finding);

/* "15,000 to 600,000 calls; 12.1 us to 410 ns each"; NULL if it has none. */
char *finding_evidence(const struct finding *finding);

/* "IPC fell 10% (1.21 to 1.09); the clock and cache misses do not explain it"; or NULL. */
char *counters_evidence(const struct counter_shift *counters);

/* A share as a whole percentage, or with a decimal if it is small; without its sign. */
struct formatted format_percent(double share);

/* Adds a part to a text, which may be NULL, after a separator. */
void words_append(char **text, const char *separator, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
