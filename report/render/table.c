/* A table as text: chooses the columns and name lengths that fit, and libsmartcols aligns them. */
#include <libsmartcols.h>
#include <math.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/render/render.h"

#define GAP "  "
/* A spare column is dropped before names get shorter than these. */
#define NAME_WIDTH_WANTED 16
#define SYMBOL_WIDTH_WANTED 24
#define PROSE_WIDTH_WANTED 56
#define NAME_WIDTH_MIN 8
#define INDENT_MAX 12

struct laid_column {
	const struct column *column;
	char **texts; /* one for each row */
	size_t width;
	bool shown;
};

struct layout {
	struct laid_column *columns;
	size_t n_columns, n_rows;
};

#define each_shown(laid, layout)                                         \
	for (struct laid_column * (laid) = (layout)->columns;            \
	     (laid) < (layout)->columns + (layout)->n_columns; (laid)++) \
		if ((laid)->shown)

static char *cell_text(const struct column *column, const struct cell *cell, bool wide)
{
	if (cell->text && column->unit == UNIT_SYMBOL) {
		CLEANUP(freep)
		char *readable = demangle(cell->text, wide ? DEMANGLE_FULL : DEMANGLE_SHORT);
		CLEANUP(freep) char *printable = name_printable(readable);

		return mem_format("%*s%s", MIN(cell->indent, INDENT_MAX), "", printable);
	}
	if (cell->text) {
		CLEANUP(freep) char *printable = name_printable(cell->text);

		return mem_format("%*s%s", MIN(cell->indent, INDENT_MAX), "", printable);
	}

	if (column->flags & COLUMN_BLANK && isnan(cell->number))
		return mem_string("");

	const char *mark = cell->estimated && !isnan(cell->number) ? "~" : "";

	if (cell->error > 0)
		return mem_format("%s%s +-%s", mark, format_number(column->unit, cell->number).text,
				  format_number(column->unit, cell->error).text);
	return mem_format("%s%s", mark, format_number(column->unit, cell->number).text);
}

bool cell_has_content(const struct column *column, const struct cell *cell)
{
	if (cell->text)
		return true;
	return !isnan(cell->number) && (cell->number != 0 || !(column->flags & COLUMN_SPARSE));
}

static struct layout lay_out(const struct table *table, size_t rows, bool wide)
{
	struct layout layout = { mem_zeroed(table->columns.n, sizeof(struct laid_column)),
				 table->columns.n, rows };

	for (size_t i = 0; i < table->columns.n; i++) {
		struct laid_column *laid = &layout.columns[i];

		laid->column = &table->columns.at[i];
		laid->texts = mem_zeroed(rows, sizeof(char *));
		if (!laid->column->title)
			continue;
		laid->width = strlen(laid->column->title);
		for (size_t row = 0; row < rows; row++) {
			const struct cell *cell = &table->rows.at[row][i];

			laid->texts[row] = cell_text(laid->column, cell, wide);
			laid->shown |= cell_has_content(laid->column, cell);
			laid->width = MAX(laid->width, name_width(laid->texts[row]));
		}
	}
	return layout;
}

static void layout_release(struct layout *layout)
{
	for (size_t i = 0; i < layout->n_columns; i++) {
		for (size_t row = 0; row < layout->n_rows; row++)
			free(layout->columns[i].texts[row]);
		free(layout->columns[i].texts);
	}
	free(layout->columns);
}

/* The width that a column keeps while there is a spare one to drop; 0 if it cannot shrink. */
static size_t wanted_width(const struct laid_column *laid)
{
	if (laid->column->flags & COLUMN_PROSE)
		return PROSE_WIDTH_WANTED;
	if (laid->column->unit == UNIT_SYMBOL)
		return SYMBOL_WIDTH_WANTED;
	return laid->column->unit == UNIT_NAME ? NAME_WIDTH_WANTED : 0;
}

static size_t total_width(const struct layout *layout)
{
	size_t width = 0;

	each_shown(laid, layout)
		width += laid->width + (width ? strlen(GAP) : 0);
	return width;
}

static bool drop_spare_column(struct layout *layout, size_t width)
{
	struct laid_column *sparest = NULL;
	size_t needed = total_width(layout);

	each_shown(laid, layout) {
		if (wanted_width(laid) && laid->width > wanted_width(laid))
			needed -= laid->width - wanted_width(laid);
		if (laid->column->spare > (sparest ? sparest->column->spare : 0))
			sparest = laid;
	}
	if (needed <= width || !sparest)
		return false;
	sparest->shown = false;
	return true;
}

static bool narrow_widest_name(struct layout *layout)
{
	struct laid_column *widest = NULL;

	each_shown(laid, layout) {
		if (!wanted_width(laid) ||
		    laid->width <= MAX(NAME_WIDTH_MIN, strlen(laid->column->title)))
			continue;
		if (!widest ||
		    laid->width * wanted_width(widest) > widest->width * wanted_width(laid))
			widest = laid;
	}
	if (widest)
		widest->width--;
	return widest;
}

static void fit(struct layout *layout, size_t width)
{
	while (drop_spare_column(layout, width))
		continue;
	while (total_width(layout) > width && narrow_widest_name(layout))
		continue;
}

static char *fitted_text(const struct laid_column *laid, size_t row)
{
	const char *text = laid->texts[row];
	size_t indent = MIN(strspn(text, " "), laid->width / 2);

	if (laid->column->flags & COLUMN_PROSE && name_width(text) > laid->width)
		return mem_format("%.*s..", (int)name_fitting(text, laid->width - strlen("..")),
				  text);
	if (laid->column->unit != UNIT_SYMBOL || name_width(text) <= laid->width)
		return name_shortened(text, laid->width);

	CLEANUP(freep)
	char *name = symbol_shortened(text + strspn(text, " "), laid->width - indent);

	return mem_format("%*s%s", (int)indent, "", name);
}

static struct libscols_table *new_scols(const struct text_style *style, FILE *out)
{
	struct libscols_table *scols = scols_new_table();

	if (!scols)
		abort();
	scols_table_set_stream(scols, out);
	scols_table_set_termforce(scols, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(scols, GAP);
	scols_table_enable_noencoding(scols, 1);
	scols_table_enable_colors(scols, style->colour);
	return scols;
}

void render_table(const struct table *table, size_t rows, const struct text_style *style, FILE *out)
{
	CLEANUP(layout_release) struct layout layout = lay_out(table, rows, style->wide);
	struct libscols_table *scols = new_scols(style, out);

	if (!style->wide)
		fit(&layout, style->width);
	each_shown(laid, &layout) {
		struct libscols_column *column = scols_table_new_column(
			scols, laid->column->title, 0,
			unit_is_text(laid->column->unit) ? 0 : SCOLS_FL_RIGHT);

		scols_cell_set_color(scols_column_get_header(column), "bold");
	}
	for (size_t row = 0; row < rows && total_width(&layout); row++) {
		struct libscols_line *line = scols_table_new_line(scols, NULL);
		size_t at = 0;

		each_shown(laid, &layout)
			scols_line_refer_data(line, at++, fitted_text(laid, row));
	}
	scols_print_table(scols);
	scols_unref_table(scols);
}

void render_figures(const struct table *table, const struct text_style *style, FILE *out)
{
	CLEANUP(layout_release) struct layout layout = lay_out(table, 1, style->wide);
	struct libscols_table *scols = new_scols(style, out);

	scols_table_enable_noheadings(scols, 1);
	scols_table_new_column(scols, "label", 0, 0);
	scols_table_new_column(scols, "value", 0, 0);
	each_shown(laid, &layout) {
		struct libscols_line *line = scols_table_new_line(scols, NULL);

		scols_line_set_data(line, 0, laid->column->title);
		scols_line_set_data(line, 1, laid->texts[0]);
	}
	scols_print_table(scols);
	scols_unref_table(scols);
}
