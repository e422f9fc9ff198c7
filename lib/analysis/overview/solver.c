/*
 * The best partition of an area over a run of slices is a row of pieces, each either one block or
 * the best partitions of the area's children. So areas are solved from the leaves up, each for
 * every run of slices.
 */
#include "lib/analysis/overview/solver.h"

#include <sys/param.h>

#include "lib/base/util.h"

#define ROUNDING 1e-11

/* A node with its chain of only children, which cover the same rows. */
struct area {
	size_t node;
	size_t end;          /* its descendants are the areas after it and before this one */
	double log_size;     /* log2 of its threads */
	double *time;        /* summed up to each slice */
	double *gain, *best; /* for each run of slices; see run_at */
};

struct solver {
	const struct grid *grid;
	size_t slices;
	VEC(struct area) areas;
	double log_length[GRID_SLICES_MAX + 1];
	double p, tolerance;
};

/* An area's cells, summed up to each slice. */
struct sums {
	double time[GRID_SLICES_MAX + 1][GRID_STATES_MAX];
	double information[GRID_SLICES_MAX + 1]; /* v log2 v */
};

/* Runs with the same first slice are neighbours. */
static size_t run_at(const struct solver *solver, size_t first, size_t end)
{
	return first * solver->slices - first * (first + 1) / 2 + end - 1;
}

static double information(double time, double threads)
{
	return time > 0 ? time * log2(time / threads) : 0;
}

/* All of a node's rows count as one, of `threads` threads that are taken to be alike. */
static void sum_leaf(const struct grid *grid, size_t node, double threads, struct sums *sums)
{
	for (size_t slice = 0; slice < grid->slices; slice++) {
		double time_ns[GRID_STATES_MAX];

		grid_sum(grid, node, slice, slice + 1, time_ns);
		sums->information[slice + 1] = sums->information[slice];
		for (size_t state = 0; state < grid->states.n; state++) {
			double time = time_ns[state] / grid->slice_ns;

			sums->time[slice + 1][state] = sums->time[slice][state] + time;
			sums->information[slice + 1] += information(time, threads);
		}
	}
}

static void fill_area(const struct solver *solver, struct area *area, const struct sums *sums)
{
	size_t slices = solver->slices, states = solver->grid->states.n;

	area->time = mem_zeroed(slices + 1, sizeof(double));
	area->gain = mem_zeroed(slices * (slices + 1) / 2, sizeof(double));
	area->best = mem_zeroed(slices * (slices + 1) / 2, sizeof(double));
	for (size_t end = 1; end <= slices; end++) {
		for (size_t state = 0; state < states; state++)
			area->time[end] += sums->time[end][state];
		for (size_t first = 0; first < end; first++) {
			double gain = sums->information[first] - sums->information[end];

			for (size_t state = 0; state < states; state++)
				gain += information(
					sums->time[end][state] - sums->time[first][state], 1);
			area->gain[run_at(solver, first, end)] = gain;
		}
	}
}

/* Adds a node's area and those below it, and its sums to those of its parent. */
static void add_area(struct solver *solver, size_t node, bool descend, struct sums *parent)
{
	const struct grid_node *nodes = solver->grid->nodes.at;
	CLEANUP(freep) struct sums *sums = NEW(struct sums);
	size_t number = solver->areas.n, fork = node;
	double threads = descend ? (double)MAX(nodes[node].threads, 1) : 1;

	*vec_add(&solver->areas) = (struct area){ .node = node, .log_size = log2(threads) };
	while (fork + 1 < nodes[fork].end && nodes[fork + 1].end == nodes[fork].end)
		fork++;
	for (size_t child = fork + 1; descend && child < nodes[fork].end; child = nodes[child].end)
		add_area(solver, child, true, sums);
	if (solver->areas.n == number + 1)
		sum_leaf(solver->grid, node, threads, sums);
	solver->areas.at[number].end = solver->areas.n;
	fill_area(solver, &solver->areas.at[number], sums);
	for (size_t slice = 0; parent && slice <= solver->slices; slice++) {
		parent->information[slice] += sums->information[slice];
		for (size_t state = 0; state < GRID_STATES_MAX; state++)
			parent->time[slice][state] += sums->time[slice][state];
	}
}

/* A block's gain and loss together: S log2 n. */
static inline double stake(const struct solver *solver, const struct area *area, size_t first,
			   size_t end)
{
	return (area->time[end] - area->time[first]) *
	       (area->log_size + solver->log_length[end - first]);
}

struct solver *solver_new(const struct grid *grid, enum aggregation_form form)
{
	struct solver *solver = NEW(struct solver);

	solver->grid = grid;
	solver->slices = grid->slices;
	for (size_t length = 1; length <= solver->slices; length++)
		solver->log_length[length] = log2((double)length);
	add_area(solver, 0, form == AGGREGATE_SPACE_TIME, NULL);
	solver->tolerance = ROUNDING * (1 + stake(solver, solver->areas.at, 0, solver->slices));
	return solver;
}

void solver_free(struct solver *solver)
{
	vec_each(area, &solver->areas) {
		free(area->time);
		free(area->gain);
		free(area->best);
	}
	vec_free(&solver->areas);
	free(solver);
}

double solver_tolerance(const struct solver *solver)
{
	return solver->tolerance;
}

double solver_work(const struct solver *solver)
{
	return (double)solver->areas.n * pow((double)solver->slices, 3) / 6;
}

#define each_child(child, area, solver)                                                           \
	for (const struct area *(child) = (area) + 1; (child) < (solver)->areas.at + (area)->end; \
	     (child) = (solver)->areas.at + (child)->end)

static inline double as_block(const struct solver *solver, const struct area *area, size_t first,
			      size_t end)
{
	return area->gain[run_at(solver, first, end)] -
	       (1 - solver->p) * stake(solver, area, first, end);
}

/* The best value of each piece that begins at a slice, by its length less one. */
static void value_pieces(const struct solver *solver, const struct area *area, size_t first,
			 double *pieces)
{
	size_t count = solver->slices - first, base = run_at(solver, first, first + 1);
	bool has_children = false;

	memset(pieces, 0, count * sizeof(*pieces));
	each_child(child, area, solver)
	{
		has_children = true;
		for (size_t i = 0; i < count; i++)
			pieces[i] += child->best[base + i];
	}
	for (size_t i = 0; i < count; i++) {
		double whole = as_block(solver, area, first, first + i + 1);

		pieces[i] = has_children ? MAX(whole, pieces[i]) : whole;
	}
}

/* The innermost loop, in pairs so that the compiler makes vector instructions of it. */
static void raise_to(double *restrict best, double piece, const double *restrict rest, size_t count)
{
	for (; count >= 2; count -= 2, best += 2, rest += 2) {
		best[0] = MAX(piece + rest[0], best[0]);
		best[1] = MAX(piece + rest[1], best[1]);
	}
	if (count)
		best[0] = MAX(piece + rest[0], best[0]);
}

static void solve_area(const struct solver *solver, const struct area *area)
{
	double pieces[GRID_SLICES_MAX];

	for (size_t first = solver->slices; first-- > 0;) {
		double *best = &area->best[run_at(solver, first, first + 1)];
		size_t count = solver->slices - first;

		value_pieces(solver, area, first, pieces);
		memcpy(best, pieces, count * sizeof(*best));
		for (size_t length = 1; length < count; length++) {
			const double *rest =
				&area->best[run_at(solver, first + length, first + length + 1)];
			double piece = pieces[length - 1];

			/* A piece that is better cut in two begins no best partition. */
			if (piece >= best[length - 1])
				raise_to(best + length, piece, rest, count - length);
		}
	}
}

/* The end of the longest piece that can begin the best partition of a run. */
static size_t piece_end(const struct solver *solver, const struct area *area, size_t first,
			size_t end, const double *pieces)
{
	double wanted = area->best[run_at(solver, first, end)] - solver->tolerance;
	size_t cut = end;

	while (cut > first + 1 &&
	       pieces[cut - first - 1] + (cut < end ? area->best[run_at(solver, cut, end)] : 0) <
		       wanted)
		cut--;
	return cut;
}

static void trace_back(const struct solver *solver, const struct area *area, size_t first,
		       size_t end, struct solution *out)
{
	double pieces[GRID_SLICES_MAX];

	for (size_t cut; first < end; first = cut) {
		value_pieces(solver, area, first, pieces);
		cut = piece_end(solver, area, first, end, pieces);
		if (as_block(solver, area, first, cut) <
		    pieces[cut - first - 1] - solver->tolerance) {
			each_child(child, area, solver) trace_back(solver, child, first, cut, out);
			continue;
		}

		double gain = area->gain[run_at(solver, first, cut)];

		out->gain += gain;
		out->loss += stake(solver, area, first, cut) - gain;
		*vec_add(&out->blocks) = (struct block){ .node = (uint32_t)area->node,
							 .first = (uint16_t)first,
							 .end = (uint16_t)cut };
	}
}

struct solution solver_solve(struct solver *solver, double p)
{
	struct solution solution = { 0 };

	solver->p = p;
	for (size_t i = solver->areas.n; i-- > 0;)
		solve_area(solver, &solver->areas.at[i]);
	trace_back(solver, solver->areas.at, 0, solver->slices, &solution);
	return solution;
}
