/* Each slice of a row is set against the median of those around it, which follows lasting changes.
 */
#include "lib/analysis/overview/disturbances.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/stats/compare.h"

/* A disturbance lasts at most this share of the run, and has calm slices on both sides. */
#define LENGTH_SHARE_MAX 0.12
#define CALM_SLICES 3
/* A slice strays if this share of it is spent otherwise, and that is far beyond the row's noise. */
#define STRAY_SHARE_MIN 0.25
#define STRAY_SPREADS 5

struct row {
	const struct grid *grid;
	size_t node, first, end; /* its life, in slices */
	size_t length_max;
	double stray_ns[GRID_SLICES_MAX];
	double excess_ns[GRID_SLICES_MAX][GRID_STATES_MAX];
	double limit_ns;
};

static const double *cell_of(const struct row *row, size_t slice)
{
	return grid_cell(row->grid, row->grid->nodes.at[row->node].first_row, slice);
}

static bool is_empty(const struct row *row, size_t slice)
{
	for (size_t state = 0; state < row->grid->states.n; state++)
		if (cell_of(row, slice)[state] > 0)
			return false;
	return true;
}

static double least_stray(const struct row *row)
{
	return STRAY_SHARE_MIN * row->grid->slice_ns *
	       (double)row->grid->nodes.at[row->node].threads;
}

/* No slice can stray further than its states vary over the whole row. */
static bool is_steady(const struct row *row)
{
	double range_ns = 0;

	for (size_t state = 0; state < row->grid->states.n; state++) {
		double low = INFINITY, high = 0;

		for (size_t slice = row->first; slice < row->end; slice++) {
			low = MIN(low, cell_of(row, slice)[state]);
			high = MAX(high, cell_of(row, slice)[state]);
		}
		range_ns += high - low;
	}
	return range_ns <= least_stray(row);
}

static void compare_slice(struct row *row, size_t slice)
{
	size_t first = slice - MIN(slice - row->first, row->length_max);
	size_t end = MIN(slice + row->length_max + 1, row->end);
	double around[GRID_SLICES_MAX], more_ns = 0, less_ns = 0;

	for (size_t state = 0; state < row->grid->states.n; state++) {
		for (size_t i = first; i < end; i++)
			around[i - first] = cell_of(row, i)[state];

		double excess_ns = cell_of(row, slice)[state] -
				   stats_median((struct values){ around, end - first });

		row->excess_ns[slice][state] = excess_ns;
		more_ns += fmax(excess_ns, 0);
		less_ns += fmax(-excess_ns, 0);
	}
	row->stray_ns[slice] = fmax(more_ns, less_ns);
}

static void compare_row(struct row *row)
{
	const struct values life = { row->stray_ns + row->first, row->end - row->first };

	for (size_t slice = row->first; slice < row->end; slice++)
		compare_slice(row, slice);
	row->limit_ns = fmax(STRAY_SPREADS * stats_median(life), least_stray(row));
}

static bool strays(const struct row *row, size_t slice)
{
	return row->stray_ns[slice] > row->limit_ns;
}

static bool is_set_in_calm(const struct row *row, size_t first, size_t end)
{
	if (end - first > row->length_max || first < row->first + CALM_SLICES ||
	    end + CALM_SLICES > row->end)
		return false;
	for (size_t i = 0; i < CALM_SLICES; i++)
		if (strays(row, first - 1 - i) || strays(row, end + i))
			return false;
	return true;
}

static struct disturbance describe(const struct row *row, size_t first, size_t end)
{
	struct disturbance found = { first, end, row->grid->nodes.at[row->node].threads,
				     .node = row->node };
	double excess_ns[GRID_STATES_MAX] = { 0 }, unused;

	for (size_t slice = first; slice < end; slice++) {
		found.time_ns += row->stray_ns[slice];
		for (size_t state = 0; state < row->grid->states.n; state++)
			excess_ns[state] += row->excess_ns[slice][state];
	}
	found.state = grid_dominant(excess_ns, &unused);
	if (excess_ns[found.state] < found.time_ns / GRID_STATES_MAX)
		found.state = DISTURBANCE_NO_STATE;
	return found;
}

static void search_row(struct row *row, disturbance_list *found)
{
	for (row->first = 0, row->end = row->grid->slices;
	     row->first < row->end && is_empty(row, row->first);)
		row->first++;
	while (row->end > row->first && is_empty(row, row->end - 1))
		row->end--;
	if (row->end - row->first <= 2 * (size_t)CALM_SLICES || is_steady(row))
		return;
	compare_row(row);
	for (size_t first = row->first, end; first < row->end; first = end + 1) {
		for (end = first; end < row->end && strays(row, end);)
			end++;
		if (end > first && is_set_in_calm(row, first, end))
			*vec_add(found) = describe(row, first, end);
	}
}

static int largest_first(const void *first, const void *second)
{
	const struct disturbance *a = first, *b = second;

	return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->node, b->node)
		       ?: COMPARE(a->first, b->first);
}

/* What strays at the same time as a larger one is taken for a part of it. */
static void join(disturbance_list *all, const struct disturbance *part)
{
	vec_each(whole, all) {
		if (part->first < whole->end && whole->first < part->end) {
			whole->threads += part->threads;
			whole->time_ns += part->time_ns;
			return;
		}
	}
	*vec_add(all) = *part;
}

void disturbances_find(const struct grid *grid, disturbance_list *out)
{
	CLEANUP(freep) struct row *row = NEW(struct row);
	disturbance_list parts = { 0 };

	row->grid = grid;
	row->length_max = (size_t)ceil(LENGTH_SHARE_MAX * (double)grid->slices);
	for (row->node = 0; row->node < grid->nodes.n; row->node++)
		if (grid->nodes.at[row->node].rows &&
		    grid->nodes.at[row->node].end == row->node + 1)
			search_row(row, &parts);
	vec_sort(&parts, largest_first);
	vec_each(part, &parts)
		join(out, part);
	vec_sort(out, largest_first);
	vec_free(&parts);
}
