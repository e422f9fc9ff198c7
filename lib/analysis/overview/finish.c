/* Turns a builder's branches into a grid: few states, few enough rows, and no empty ones. */
#include <errno.h>
#include <sys/param.h>

#include "lib/analysis/overview/peers.h"
#include "lib/base/error.h"
#include "lib/base/util.h"

/* At the default number of slices. The aggregation's work grows with rows and the cube of those. */
#define ROWS_MAX 2048
#define ROWS_MAX_LEAST 32
/* Less of a slice than this is what rounding leaves where time was taken back. */
#define RESIDUE 1e-9

struct finisher {
	struct builder *builder;
	struct grid *grid;
	size_t *state_of; /* by the builder's numbers */
	size_t first_slice;
};

static void clean_series(const struct builder *builder, double *series)
{
	for (size_t i = 0; i < builder->slices; i++)
		if (series[i] < RESIDUE * builder->slice_ns)
			series[i] = 0;
}

static double sum_series(const struct builder *builder, const double *series)
{
	double time_ns = 0;

	for (size_t i = 0; series && i < builder->slices; i++)
		time_ns += series[i];
	return time_ns;
}

static int by_order_and_name(const void *first, const void *second)
{
	const struct branch *a = *(struct branch *const *)first;
	const struct branch *b = *(struct branch *const *)second;

	return COMPARE(a->order, b->order) ?: strverscmp(a->name, b->name);
}

static bool add_own_time(struct builder *builder, struct branch *branch)
{
	for (size_t state = 0; state < branch->series.n; state++) {
		if (!branch->series.at[state])
			continue;
		clean_series(builder, branch->series.at[state]);

		double time_ns = sum_series(builder, branch->series.at[state]);

		builder->states.at[state].time_ns += time_ns;
		branch->longest_ns += time_ns;
	}
	return branch->longest_ns > 0;
}

/* Only rows have time, so a branch that has both time and children gets a row for its own. */
static void give_own_row(struct builder *builder, struct branch *branch)
{
	struct branch *row = builder_branch(builder, branch, NODE_CONTAINER, branch->name);

	row->series = branch->series;
	row->longest_ns = branch->longest_ns;
	row->order = INT64_MIN;
	memset(&branch->series, 0, sizeof(branch->series));
	*vec_add(&branch->children) = row;
}

/* Returns 1 if there is time in or under a branch, 0 if not, and -1 if the tree is too deep. */
static int prune(struct builder *builder, struct branch *branch, size_t depth)
{
	size_t kept = 0;

	if (branch->omitted)
		return 0;
	if (depth > BUILDER_DEPTH_MAX)
		return -1;
	for (size_t i = 0; i < branch->children.n; i++) {
		int rc = prune(builder, branch->children.at[i], depth + 1);

		if (rc < 0)
			return rc;
		if (rc)
			branch->children.at[kept++] = branch->children.at[i];
	}
	branch->children.n = kept;
	if (add_own_time(builder, branch) && (kept || !depth))
		give_own_row(builder, branch);
	vec_sort(&branch->children, by_order_and_name);
	return kept || branch->longest_ns > 0;
}

static int longest_first(const void *first, const void *second)
{
	const struct grid_state *a = *(struct grid_state *const *)first;
	const struct grid_state *b = *(struct grid_state *const *)second;

	return COMPARE(b->time_ns, a->time_ns) ?: strcmp(a->name, b->name);
}

static bool is_other(const struct grid_state *state)
{
	return !strcmp(state->name, STATE_OTHER_NAME);
}

static void choose_states(struct finisher *finisher)
{
	struct builder *builder = finisher->builder;
	struct grid *grid = finisher->grid;
	VEC(struct grid_state *) ranked = { 0 };
	struct grid_state other = { 0 };
	size_t named = GRID_STATES_MAX;

	vec_each(state, &builder->states) {
		if (state->time_ns > 0)
			*vec_add(&ranked) = state;
		if (ranked.n > GRID_STATES_MAX || is_other(state))
			named = GRID_STATES_MAX - 1;
	}
	vec_sort(&ranked, longest_first);
	profile_each(state, &ranked) {
		if (grid->states.n == named || is_other(state))
			continue;
		finisher->state_of[state - builder->states.at] = grid->states.n;
		*vec_add(&grid->states) = *state;
		state->name = NULL;
	}
	profile_each(state, &ranked) {
		if (!state->name)
			continue;
		finisher->state_of[state - builder->states.at] = grid->states.n;
		other.kind =
			!other.time_ns || other.kind == state->kind ? state->kind : STATE_UNKNOWN;
		other.time_ns += state->time_ns;
	}
	if (other.time_ns > 0) {
		other.name = mem_string(STATE_OTHER_NAME);
		*vec_add(&grid->states) = other;
	}
	vec_free(&ranked);
}

static void sum_tree(const struct finisher *finisher, struct branch *branch)
{
	profile_each(child, &branch->children)
		sum_tree(finisher, child);
	branch_sum(branch);
	if (branch->children.n || !(branch->longest_ns > 0))
		return;
	branch->threads = 1;
	for (size_t state = 0; state < branch->series.n; state++)
		branch->time_ns[finisher->state_of[state]] +=
			sum_series(finisher->builder, branch->series.at[state]);
}

/* The end of the run of children that fit one bundle. An odd one is never bundled with others. */
static size_t bundle_end(const struct branch *branch, size_t first, size_t size)
{
	struct branch *const *at = branch->children.at;
	size_t end = first + 1, threads = at[first]->threads;

	while (end < branch->children.n && !at[first]->odd && !at[end]->odd &&
	       (threads += at[end]->threads) <= size)
		end++;
	return end;
}

/* How many rows there are if a bundle holds at most `size` threads. */
static size_t count_rows(const struct branch *branch, size_t size)
{
	size_t rows = 0;

	if (branch->threads <= size)
		return branch->threads > 0;
	for (size_t first = 0, end; first < branch->children.n; first = end) {
		end = bundle_end(branch, first, size);
		rows += end - first > 1 ? 1 : count_rows(branch->children.at[first], size);
	}
	return rows;
}

static void add_to_row(const struct finisher *finisher, const struct branch *branch, size_t row)
{
	const struct grid *grid = finisher->grid;

	profile_each(child, &branch->children)
		add_to_row(finisher, child, row);
	for (size_t state = 0; state < branch->series.n; state++)
		for (size_t slice = 0; branch->series.at[state] && slice < grid->slices; slice++)
			grid_cell(grid, row, slice)[finisher->state_of[state]] +=
				branch->series.at[state][finisher->first_slice + slice];
}

static size_t open_node(struct grid *grid, size_t parent, enum node_kind kind, char *name)
{
	size_t depth = grid->nodes.n ? grid->nodes.at[parent].depth + 1 : 0;
	struct grid_node *node = vec_add(&grid->nodes);

	node->name = name;
	node->kind = kind;
	node->parent = parent;
	node->depth = depth;
	node->first_row = grid->rows;
	return grid->nodes.n - 1;
}

static void close_node(struct grid *grid, size_t number, size_t threads)
{
	struct grid_node *node = &grid->nodes.at[number];

	node->end = grid->nodes.n;
	node->rows = grid->rows - node->first_row;
	node->threads = threads;
}

static void add_bundle(const struct finisher *finisher, size_t parent,
		       struct branch *const *members, size_t count)
{
	struct grid *grid = finisher->grid;
	size_t threads = 0;
	size_t node = open_node(grid, parent, NODE_BUNDLE,
				mem_format("%s to %s", members[0]->name, members[count - 1]->name));

	for (size_t i = 0; i < count; i++) {
		add_to_row(finisher, members[i], grid->rows);
		threads += members[i]->threads;
	}
	grid->rows++;
	close_node(grid, node, threads);
}

static void add_nodes(const struct finisher *finisher, const struct branch *branch, size_t parent,
		      size_t size)
{
	struct grid *grid = finisher->grid;
	size_t node = open_node(grid, parent, branch->kind, mem_string(branch->name));
	bool is_row = branch->threads <= size && (size > 1 || !branch->children.n);

	grid->nodes.at[node].odd = branch->odd;
	if (is_row && branch->threads)
		add_to_row(finisher, branch, grid->rows++);
	for (size_t first = 0, end; !is_row && first < branch->children.n; first = end) {
		end = bundle_end(branch, first, size);
		if (end - first > 1)
			add_bundle(finisher, node, branch->children.at + first, end - first);
		else
			add_nodes(finisher, branch->children.at[first], node, size);
	}
	close_node(grid, node, branch->threads);
}

static size_t choose_bundle_size(const struct builder *builder)
{
	double excess = fmax(1, (double)builder->slices / GRID_SLICES);
	size_t rows_max = MAX((size_t)(ROWS_MAX / pow(excess, 3)), ROWS_MAX_LEAST), size = 1;

	while (count_rows(builder->root, size) > rows_max)
		size += (size + 3) / 4;
	return size;
}

/* Slices that were doubled reach past the time that was added. */
static void choose_slices(struct finisher *finisher)
{
	const struct builder *builder = finisher->builder;
	double first = 0, end = (double)builder->slices;

	if (builder->grown) {
		first = floor((builder->first_ns - builder->start_ns) / builder->slice_ns);
		first = fmin(fmax(first, 0), end - 1);
		end = fmin(end, ceil((builder->last_ns - builder->start_ns) / builder->slice_ns));
	}
	finisher->first_slice = (size_t)first;
	finisher->grid->slices = (size_t)fmax(end - first, 1);
	finisher->grid->slice_ns = builder->slice_ns;
	finisher->grid->start_ns = builder->start_ns + first * builder->slice_ns;
}

int builder_finish(struct builder *builder, struct grid **out, struct error *err)
{
	CLEANUP(freep) size_t *state_of = mem_zeroed(builder->states.n, sizeof(*state_of));
	struct grid *grid = builder->grid;
	struct finisher finisher = { builder, grid, state_of, 0 };

	if (builder_is_full(builder))
		return error_set(err, -E2BIG,
				 "too many threads and states for an overview; lower --slices");
	profile_each(branch, &builder->branches)
		if (branch->parent)
			*vec_add(&branch->parent->children) = branch;
	if (prune(builder, builder->root, 0) < 0)
		return error_set(err, -E2BIG, "containers are nested more than %d deep",
				 BUILDER_DEPTH_MAX);
	choose_states(&finisher);
	choose_slices(&finisher);
	sum_tree(&finisher, builder->root);
	peers_group(builder);

	size_t size = choose_bundle_size(builder);

	grid->time_ns = mem_zeroed(count_rows(builder->root, size) * grid->slices * grid->states.n,
				   sizeof(double));
	add_nodes(&finisher, builder->root, 0, size);
	if (size > 1)
		grid_note(grid, NOTE_INFO,
			  "There are %zu threads, so a row sums up to %zu neighbours.",
			  builder->root->threads, size);
	*out = TAKE(builder->grid);
	return 0;
}
