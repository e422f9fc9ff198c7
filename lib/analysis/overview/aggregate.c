/*
 * A partition's value is a line in p, and the distinct partitions form the upper envelope of those
 * lines. Where the lines of two of them cross, either a third is better or they are neighbours. So
 * each one costs two solutions, and none is missed however narrow its range of p.
 */
#include "lib/analysis/overview/aggregate.h"

#include "lib/analysis/overview/solver.h"
#include "lib/base/util.h"

#define PARTITIONS_MAX 64
#define BLOCKS_MAX 5000
/* A large grid gets as many solutions as this much work allows, but never fewer than these. */
#define WORK_MAX 6e8
#define SOLUTIONS_MIN 24
/* Gaps beside the best partition so far are searched until they are this many times narrower. */
#define BEST_FOCUS 8

struct point {
	struct solution solution;
	size_t blocks; /* of more than BLOCKS_MAX, only this count is kept */
	bool settled;  /* no partition lies between it and the next */
};

struct search {
	struct solver *solver;
	VEC(struct point) points; /* finest first */
	double gain, loss;        /* of the single block */
};

static double value_at(const struct solution *solution, double p)
{
	return p * solution->gain - (1 - p) * solution->loss;
}

static double crossing(const struct point *finer)
{
	double loss = finer[1].solution.loss - finer->solution.loss;
	double gain = finer[1].solution.gain - finer->solution.gain;

	return loss + gain > 0 ? fmin(fmax(loss / (loss + gain), 0), 1) : 0;
}

static double gain_share(const struct search *search, const struct point *point)
{
	if (search->gain <= solver_tolerance(search->solver))
		return point->blocks == 1;
	return fmin(fmax(point->solution.gain / search->gain, 0), 1);
}

static double loss_share(const struct search *search, const struct point *point)
{
	if (search->loss <= solver_tolerance(search->solver) ||
	    point->solution.loss <= solver_tolerance(search->solver))
		return 0;
	return fmin(point->solution.loss / search->loss, 1);
}

static const struct point *best_point(const struct search *search)
{
	const struct point *best = NULL;
	double least = INFINITY;

	vec_each(point, &search->points) {
		double distance = hypot(1 - gain_share(search, point), loss_share(search, point));

		if (point->blocks <= BLOCKS_MAX && distance <= least) {
			least = distance;
			best = point;
		}
	}
	return best;
}

/* The point that begins the widest gap still worth a search, or NULL. */
static struct point *widest_gap(const struct search *search)
{
	const struct point *best = best_point(search);
	struct point *widest = NULL;
	double most = -1;

	for (size_t i = 0; i + 1 < search->points.n; i++) {
		struct point *point = &search->points.at[i], *next = point + 1;
		double width = hypot(gain_share(search, next) - gain_share(search, point),
				     loss_share(search, next) - loss_share(search, point));

		width *= point == best || next == best ? BEST_FOCUS : 1;
		if (!point->settled && next->blocks <= BLOCKS_MAX && width > most) {
			most = width;
			widest = point;
		}
	}
	return widest;
}

static void insert(struct search *search, size_t at, struct solution solution)
{
	vec_add(&search->points);

	struct point *point = &search->points.at[at];

	memmove(point + 1, point, (search->points.n - 1 - at) * sizeof(*point));
	*point = (struct point){ solution, solution.blocks.n, false };
	if (point->blocks > BLOCKS_MAX)
		vec_free(&point->solution.blocks);
}

/* Adds the best partition at p after a point, unless that point is as good there. */
static bool try_after(struct search *search, const struct point *point, double p)
{
	struct solution found = solver_solve(search->solver, p);

	if (value_at(&found, p) <=
	    value_at(&point->solution, p) + solver_tolerance(search->solver)) {
		vec_free(&found.blocks);
		return false;
	}
	insert(search, (size_t)(point - search->points.at) + 1, found);
	return true;
}

/* If one block loses nothing, it is the only partition. */
static void find_ends(struct search *search)
{
	struct solution coarsest = solver_solve(search->solver, 1);
	struct solution finest = solver_solve(search->solver, 0);

	search->gain = coarsest.gain;
	search->loss = coarsest.loss;
	insert(search, 0, coarsest);
	if (finest.blocks.n > 1)
		insert(search, 0, finest);
	else
		vec_free(&finest.blocks);
}

static void describe(const struct grid *grid, struct block *block)
{
	double time_ns[GRID_STATES_MAX], total_ns;

	grid_sum(grid, block->node, block->first, block->end, time_ns);
	block->state = (uint32_t)grid_dominant(time_ns, &total_ns);
	block->dominance = total_ns > 0 ? (float)(time_ns[block->state] / total_ns) : 0;
}

static void list_partitions(const struct search *search, const struct grid *grid,
			    struct aggregation *out)
{
	const struct point *best = best_point(search);

	*out = (struct aggregation){ .complete = !widest_gap(search) };
	vec_each(point, &search->points) {
		if (point->blocks > BLOCKS_MAX) {
			out->complete = false;
			continue;
		}
		if (point == best)
			out->best = out->partitions.n;

		struct partition *partition = vec_add(&out->partitions);

		partition->p = point > search->points.at ? crossing(point - 1) : 0;
		partition->gain = gain_share(search, point);
		partition->loss = loss_share(search, point);
		partition->blocks.at = point->solution.blocks.at;
		partition->blocks.n = partition->blocks.cap = point->blocks;
		vec_each(block, &partition->blocks)
			describe(grid, block);
	}
}

void aggregate(const struct grid *grid, enum aggregation_form form, struct aggregation *out)
{
	struct search search = { .solver = solver_new(grid, form) };
	size_t solutions = (size_t)fmax(WORK_MAX / solver_work(search.solver), SOLUTIONS_MIN);

	find_ends(&search);
	for (size_t i = 2; i < solutions && search.points.n < PARTITIONS_MAX; i++) {
		struct point *gap = widest_gap(&search);

		if (!gap)
			break;
		if (!try_after(&search, gap, crossing(gap)))
			gap->settled = true;
	}
	list_partitions(&search, grid, out);
	vec_free(&search.points);
	solver_free(search.solver);
}

void aggregation_release(struct aggregation *aggregation)
{
	vec_each(partition, &aggregation->partitions)
		vec_free(&partition->blocks);
	vec_free(&aggregation->partitions);
}
