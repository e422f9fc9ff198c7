/* The aggregation against brute force: every partition of a small grid, valued from its cells.
 */
#include "lib/analysis/overview/aggregate.h"
#include "lib/analysis/overview/builder.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "tests/unit/support.h"

#define CASES 60
#define SLICE_NS 1000.0
#define CLOSE 1e-6

struct score {
	double gain, loss;
};

typedef VEC(struct score) score_list;

static double entropy_term(double v)
{
	return v > 0 ? v * log2(v) : 0;
}

/* In time only, a cell is a slice of all rows together. */
static struct score score_block(const struct grid *t, enum aggregation_form form, size_t node,
				size_t first, size_t end)
{
	const struct grid_node *at = &t->nodes.at[node];
	double cells = (double)((end - first) * (form == AGGREGATE_TIME ? 1 : at->rows));
	struct score score = { 0 };

	for (size_t state = 0; state < t->states.n; state++) {
		double sum = 0, terms = 0;

		for (size_t slice = first; slice < end; slice++) {
			double column = 0;

			for (size_t row = at->first_row; row < at->first_row + at->rows; row++) {
				double v = grid_cell(t, row, slice)[state] / SLICE_NS;

				column += v;
				terms += form == AGGREGATE_TIME ? 0 : entropy_term(v);
			}
			sum += column;
			terms += form == AGGREGATE_TIME ? entropy_term(column) : 0;
		}
		score.gain += entropy_term(sum) - terms;
		score.loss += sum * log2(cells) - (entropy_term(sum) - terms);
	}
	return score;
}

/* Adds every sum of one from each. */
static void add_sums(score_list *to, const score_list *left, const score_list *right)
{
	vec_each(a, left)
		vec_each(b, right)
			*vec_add(to) = (struct score){ a->gain + b->gain, a->loss + b->loss };
}

static score_list all_partitions(const struct grid *t, enum aggregation_form form, size_t node,
				 size_t first, size_t end);

/* With no cut through all of the node's rows: one block, or each child on its own. */
static score_list uncut_partitions(const struct grid *t, enum aggregation_form form, size_t node,
				   size_t first, size_t end)
{
	score_list all = { 0 };

	for (size_t child = node + 1; form != AGGREGATE_TIME && child < t->nodes.at[node].end;
	     child = t->nodes.at[child].end) {
		score_list own = all_partitions(t, form, child, first, end), before = all;

		if (!before.n) {
			all = own;
			continue;
		}
		all = (score_list){ 0 };
		add_sums(&all, &before, &own);
		vec_free(&before);
		vec_free(&own);
	}
	*vec_add(&all) = score_block(t, form, node, first, end);
	return all;
}

static score_list all_partitions(const struct grid *t, enum aggregation_form form, size_t node,
				 size_t first, size_t end)
{
	score_list all = uncut_partitions(t, form, node, first, end);

	for (size_t cut = first + 1; cut < end; cut++) {
		score_list left = uncut_partitions(t, form, node, first, cut);
		score_list right = all_partitions(t, form, node, cut, end);

		add_sums(&all, &left, &right);
		vec_free(&left);
		vec_free(&right);
	}
	return all;
}

static double value_at(struct score score, double p)
{
	return p * score.gain - (1 - p) * score.loss;
}

static double best_value(const score_list *all, double p)
{
	double best = -INFINITY;

	vec_each(score, all)
		best = fmax(best, value_at(*score, p));
	return best;
}

/* Also checks that its blocks cover each cell once. */
static struct score score_partition(const struct grid *t, enum aggregation_form form,
				    const struct partition *partition)
{
	CLEANUP(freep) int *covers = mem_zeroed(t->rows * t->slices, sizeof(int));
	struct score sum = { 0 };

	vec_each(block, &partition->blocks) {
		const struct grid_node *node = &t->nodes.at[block->node];
		struct score score = score_block(t, form, block->node, block->first, block->end);

		sum.gain += score.gain;
		sum.loss += score.loss;
		for (size_t row = node->first_row; row < node->first_row + node->rows; row++)
			for (size_t slice = block->first; slice < block->end; slice++)
				covers[row * t->slices + slice]++;
	}
	for (size_t i = 0; i < t->rows * t->slices; i++)
		ck_assert_int_eq(covers[i], 1);
	return sum;
}

/* One that is best at both ends of its range of p is best throughout, so none can be missing. */
static void check_against_brute_force(const struct grid *t, enum aggregation_form form)
{
	CLEANUP(aggregation_release) struct aggregation found;
	score_list all = all_partitions(t, form, 0, 0, t->slices);
	struct score whole = score_block(t, form, 0, 0, t->slices);

	aggregate(t, form, &found);
	ck_assert(found.complete);
	ck_assert_double_eq(found.partitions.at[0].p, 0);
	ck_assert_uint_eq(found.partitions.at[found.partitions.n - 1].blocks.n, 1);

	const struct partition *best = &found.partitions.at[found.best];

	for (size_t i = 0; i < found.partitions.n; i++) {
		const struct partition *partition = &found.partitions.at[i];
		struct score score = score_partition(t, form, partition);
		double next_p = i + 1 < found.partitions.n ? partition[1].p : 1;

		ck_assert_double_le(partition->p, next_p + CLOSE);
		ck_assert_double_eq_tol(value_at(score, partition->p),
					best_value(&all, partition->p), CLOSE);
		ck_assert_double_eq_tol(value_at(score, next_p), best_value(&all, next_p), CLOSE);
		ck_assert_double_eq_tol(partition->gain * whole.gain, score.gain, CLOSE);
		ck_assert_double_eq_tol(partition->loss * whole.loss, score.loss, CLOSE);
		ck_assert_double_le(hypot(1 - best->gain, best->loss),
				    hypot(1 - partition->gain, partition->loss));
	}
	vec_free(&all);
}

/* Coarse values make ties, equal rows and empty cells. */
static void fill_at_random(struct builder *builder, struct branch *row, unsigned *seed, int steps)
{
	static const char names[] = "abc";

	for (size_t slice = 0; slice < builder->slices; slice++) {
		for (size_t i = 0; i < strlen(names); i++) {
			double start_ns = (double)slice * SLICE_NS;
			double share = (double)(rand_r(seed) % (steps + 1)) / steps;

			builder_add(builder, row,
				    builder_state(builder, names + i, 1, STATE_UNKNOWN), start_ns,
				    start_ns + SLICE_NS * (slice + i ? share * share : 1), 1);
		}
	}
}

/* `shape` has a digit for each branch of the root: its rows, or 0 to be a row itself. */
static struct grid *random_grid(unsigned seed, const char *shape, size_t slices)
{
	CLEANUP(builder_release) struct builder builder;
	int steps = seed % 3 ? 1000 : 1;
	struct grid *grid;
	struct error err;

	builder_init(&builder, slices, 0, 0);
	builder_expect(&builder, 0, (double)slices * SLICE_NS);
	for (; *shape; shape++) {
		struct branch *branch = builder_branch(&builder, builder.root, NODE_CONTAINER, "");

		if (*shape == '0')
			fill_at_random(&builder, branch, &seed, steps);
		for (int i = 0; i < *shape - '0'; i++)
			fill_at_random(&builder,
				       builder_branch(&builder, branch, NODE_CONTAINER, ""), &seed,
				       steps);
	}
	ck_assert_int_eq(builder_finish(&builder, &grid, &err), 0);
	return grid;
}

START_TEST(temporal_equals_brute_force)
{
	CLEANUP(grid_freep) struct grid *grid = random_grid(_i, "20", 1 + _i % 12);

	check_against_brute_force(grid, AGGREGATE_TIME);
}
END_TEST

START_TEST(spatiotemporal_equals_brute_force)
{
	static const struct {
		const char *shape;
		size_t slices;
	} cases[] = { { "00", 5 }, { "20", 4 }, { "22", 3 }, { "000", 4 },
		      { "31", 2 }, { "1", 5 },  { "32", 1 } };
	size_t chosen = _i % ARRAY_SIZE(cases);
	CLEANUP(grid_freep)
	struct grid *grid = random_grid(_i, cases[chosen].shape, cases[chosen].slices);

	check_against_brute_force(grid, AGGREGATE_SPACE_TIME);
}
END_TEST

START_TEST(a_large_grid_lists_a_spread_of_partitions)
{
	CLEANUP(grid_freep) struct grid *grid = random_grid(1, "9999", 40);
	CLEANUP(aggregation_release) struct aggregation found;

	aggregate(grid, AGGREGATE_SPACE_TIME, &found);
	ck_assert(!found.complete);
	ck_assert_uint_gt(found.partitions.n, 2);
	vec_each(partition, &found.partitions) {
		score_partition(grid, AGGREGATE_SPACE_TIME, partition);
		if (partition > found.partitions.at) {
			ck_assert_double_gt(partition->gain, partition[-1].gain);
			ck_assert_double_gt(partition->loss, partition[-1].loss);
		}
	}
}
END_TEST

START_TEST(an_empty_grid_is_one_block)
{
	CLEANUP(grid_freep) struct grid *grid = random_grid(1, "", 10);
	CLEANUP(aggregation_release) struct aggregation found;

	aggregate(grid, AGGREGATE_SPACE_TIME, &found);
	ck_assert_uint_eq(found.partitions.n, 1);
	ck_assert_uint_eq(found.partitions.at[0].blocks.n, 1);
	ck_assert_float_eq(found.partitions.at[0].blocks.at[0].dominance, 0);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("aggregate");
	TCase *tests = tcase_create("aggregate");

	tcase_set_timeout(tests, 60);
	tcase_add_loop_test(tests, temporal_equals_brute_force, 0, CASES);
	tcase_add_loop_test(tests, spatiotemporal_equals_brute_force, 0, CASES);
	tcase_add_test(tests, a_large_grid_lists_a_spread_of_partitions);
	tcase_add_test(tests, an_empty_grid_is_one_block);
	suite_add_tcase(suite, tests);
	return suite;
}
