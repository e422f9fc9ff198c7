/* When each row's figures arose, so that the page can cut its tables to a range. */
#include "lib/base/util.h"
#include "report/html/data.h"

/* Of each kind, the dearest. */
#define ROWS_MAX 500

struct ranked {
	double size;
	const struct spread *spread;
	json_t *key;
};

typedef VEC(struct ranked) ranking;

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct ranked *)b)->size, ((const struct ranked *)a)->size);
}

/* Takes `key`. */
static void rank(ranking *rows, const spread_list *list, size_t index, double size, json_t *key)
{
	static const struct spread empty;

	*vec_add(rows) =
		(struct ranked){ or_zero(size), index < list->n ? &list->at[index] : &empty, key };
}

static json_t *of_row(const struct ranked *row, size_t slices)
{
	const series *of = row->spread->of;

	return json_pack("{s:O, s:o, s:o, s:o, s:o}", "key", row->key, "time",
			 data_series(&of[SPREAD_TIME], slices), "off",
			 data_series(&of[SPREAD_OFF_CPU], slices), "calls",
			 data_series(&of[SPREAD_CALLS], slices), "samples",
			 data_series(&of[SPREAD_SAMPLES], slices));
}

/* Leaves the ranking empty. */
static json_t *take_dearest(ranking *rows, const struct spreads *spreads)
{
	json_t *list = json_array();

	vec_sort(rows, largest_first);
	vec_each(row, rows) {
		if (json_array_size(list) < ROWS_MAX)
			json_array_append_new(list, of_row(row, spreads->slicing.slices));
		json_decref(row->key);
	}
	vec_free(rows);
	return list;
}

json_t *data_spreads(const struct spreads *spreads, const struct profile *profile)
{
	json_t *data = json_object();
	ranking rows = { 0 };

	profile_each(component, &profile->components)
		rank(&rows, &spreads->components, component->index, component->self_ns,
		     json_pack("[o]", data_text(component->name)));
	json_object_set_new(data, "components", take_dearest(&rows, spreads));
	profile_each(edge, &profile->edges)
		rank(&rows, &spreads->edges, edge->index, edge->figures.total_ns,
		     json_pack("[ooo]", data_text(edge->caller->name),
			       data_text(edge->callee->name), data_symbol(edge->symbol)));
	json_object_set_new(data, "calls", take_dearest(&rows, spreads));
	profile_each(function, &profile->functions)
		if (function->tally.of[PERF_MEANS_CLOCK].samples > 0)
			rank(&rows, &spreads->functions, function->index,
			     function->tally.of[PERF_MEANS_CLOCK].sum,
			     json_pack("[oo]", data_text(function->component->name),
				       data_symbol(function->name)));
	json_object_set_new(data, "functions", take_dearest(&rows, spreads));
	profile_each(thread, &profile->threads)
		rank(&rows, &spreads->threads, thread->index, thread->time_ns,
		     json_pack("[II]", (json_int_t)thread->pid, (json_int_t)thread->tid));
	json_object_set_new(data, "threads", take_dearest(&rows, spreads));
	return data;
}
