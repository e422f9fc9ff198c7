/* The ways to write a page. */
#pragma once

#include <stdio.h>

#include "report/page/page.h"

struct text_style {
	size_t width;
	bool colour;
	bool wide; /* no name is shortened and no column dropped */
};

void render_text(const struct page *page, const struct text_style *style, FILE *out);
void render_json(const struct page *page, FILE *out);

/* For render_text: the first `rows` rows of a table, with its header. */
void render_table(const struct table *table, size_t rows, const struct text_style *style,
		  FILE *out);
void render_figures(const struct table *table, const struct text_style *style, FILE *out);

/* A column is shown only if some cell of it has. */
bool cell_has_content(const struct column *column, const struct cell *cell);
