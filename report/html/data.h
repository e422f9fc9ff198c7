/* What the page is drawn from, as JSON. report/web/types.d.ts describes each shape. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "lib/analysis/hot/flames.h"
#include "lib/analysis/overview/aggregate.h"
#include "report/html/sheet.h"
#include "report/page/page.h"

/* These take NULL and NAN for null. */
json_t *data_text(const char *text);
json_t *data_symbol(const char *symbol);
json_t *data_number(double number);

/* The whole, and then the number and the amount of each slice that has some. */
json_t *data_amount(double whole, const series *when, size_t slices);

json_t *data_sections(const struct page *page);

/* `flames` is of the spread's profile. The inverted tree has the innermost frames on top. */
json_t *data_flames(const struct flames *flames, const struct spread *spread, bool compared);
json_t *data_inverted(const struct flames *flames, const struct spread *spread);

/* Each adds its sheets to `data`. */
void data_add_tables(json_t *data, struct sheet_names *names, const struct spread *spread,
		     const struct waits *waits);
void data_add_code(json_t *data, struct sheet_names *names, const struct spread *spread,
		   const struct waits *waits);

json_t *data_overview(const struct grid *grid, const struct aggregation *in_time,
		      const struct aggregation *in_space);

/* Writes the whole page around its data. */
void document_write(const json_t *data, FILE *out);
