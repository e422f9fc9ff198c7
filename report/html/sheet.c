#include "report/html/sheet.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/html/data.h"

struct sheet_row *sheet_find(struct sheet *sheet, struct sheet_key key)
{
	void **slot =
		index_slot(&sheet->index, &key, strlen(sheet->key_format) * sizeof(*key.parts));

	if (!*slot) {
		struct sheet_row *row = *slot = *vec_add(&sheet->rows) = NEW(struct sheet_row);

		row->key = key;
	}
	return *slot;
}

void figure_add(struct figure *figure, const struct spread *spread, const struct charge *charge,
		double times)
{
	if (!(times > 0))
		return;
	figure->whole += times * charge->ns;
	series_merge(&figure->when, spread_of(spread, charge), times);
}

static void free_row(struct sheet_row *row)
{
	for (int i = 0; i < SHEET_FIGURES_MAX; i++)
		vec_free(&row->figures[i].when);
	free(row);
}

static int higher_rank(const void *a, const void *b)
{
	return COMPARE((*(struct sheet_row *const *)b)->rank,
		       (*(struct sheet_row *const *)a)->rank);
}

void sheet_trim(struct sheet *sheet, size_t slices)
{
	/* A slice's figure counts as if it went on for some more, so that neither kind crowds out.
	 */
	double stretch = sqrt((double)slices);

	profile_each(row, &sheet->rows) {
		row->rank = or_zero(row->figures->whole);
		vec_each(portion, &row->figures->when)
			row->rank = fmax(row->rank, stretch * portion->amount);
	}
	vec_sort(&sheet->rows, higher_rank);
	index_free(&sheet->index, NULL);
	while (sheet->rows.n > sheet->rows_max)
		free_row(sheet->rows.at[--sheet->rows.n]);
}

static json_t *number_of(struct sheet_names *names, char format, uintptr_t part)
{
	const uintptr_t key[] = { (uintptr_t)format, part };
	void **slot = index_slot(&names->index, key, sizeof(key));
	const char *text = (const char *)part; /* NOLINT(performance-no-int-to-ptr) */

	if (!*slot) {
		*slot = json_integer((json_int_t)json_array_size(names->list));
		json_array_append_new(names->list, format == 'i'   ? json_integer((json_int_t)part)
						   : format == 's' ? data_symbol(text)
								   : data_text(text));
	}
	return *slot;
}

static json_t *of_row(const struct sheet *sheet, const struct sheet_row *row,
		      struct sheet_names *names, size_t slices)
{
	json_t *key = json_array(), *figures = json_object();

	for (size_t i = 0; sheet->key_format[i]; i++)
		json_array_append(key, number_of(names, sheet->key_format[i], row->key.parts[i]));
	for (size_t i = 0; i < SHEET_FIGURES_MAX && sheet->figure_names[i]; i++)
		json_object_set_new(
			figures, sheet->figure_names[i],
			data_amount(row->figures[i].whole, &row->figures[i].when, slices));
	return json_pack("[oo]", key, figures);
}

json_t *sheet_write(const struct sheet *sheet, struct sheet_names *names, size_t slices)
{
	json_t *rows = json_array();

	profile_each(row, &sheet->rows)
		json_array_append_new(rows, of_row(sheet, row, names, slices));
	return rows;
}

void sheet_release(struct sheet *sheet)
{
	profile_each(row, &sheet->rows)
		free_row(row);
	vec_free(&sheet->rows);
	index_free(&sheet->index, NULL);
}

static void drop_number(void *number)
{
	json_decref(number);
}

void sheet_names_release(struct sheet_names *names)
{
	index_free(&names->index, drop_number);
	json_decref(names->list);
}
