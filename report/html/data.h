/* What the page is drawn from, as JSON. report/web/types.d.ts describes each shape. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "lib/analysis/hot/flames.h"
#include "lib/analysis/hot/spread.h"
#include "lib/analysis/overview/aggregate.h"
#include "report/page/page.h"

/* These take NULL and NAN for null. */
json_t *data_text(const char *text);
json_t *data_symbol(const char *symbol);
json_t *data_number(double number);

/* Null if the series is empty. */
json_t *data_series(const series *amounts, size_t slices);

json_t *data_sections(const struct page *page);
json_t *data_flames(const struct flames *flames);
json_t *data_spreads(const struct spreads *spreads, const struct profile *profile);
json_t *data_overview(const struct grid *grid, const struct aggregation *in_time,
		      const struct aggregation *in_space);

/* Writes the whole page around its data. */
void document_write(const json_t *data, FILE *out);
