#include "report/sections/overview.h"

#include <errno.h>

#include "lib/analysis/overview/traces/trace.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/format.h"

int request_grid(const struct request *request, enum grid_basis basis, struct grid **grid,
		 struct profile **profile, struct error *err)
{
	struct grid_options options = { .selection = request->selection,
					.basis = basis,
					.progress = request->progress };
	const char *slices = request_flag(request, "slices");

	if (slices && (!parse_count(slices, &options.slices) || options.slices < 2 ||
		       options.slices > GRID_SLICES_MAX))
		return error_set(err, -EINVAL, "--slices takes a number from 2 to %d, not '%s'",
				 GRID_SLICES_MAX, slices);
	if (request->inputs.n == 1 && trace_is_foreign(request->inputs.at[0]))
		return grid_of_trace(request->inputs.at[0], &options, grid, err);
	return request_load(request, profile, err)
		       ?: grid_of_profile(*profile, &options, grid, err);
}

char state_letter(size_t state, double dominance)
{
	return (char)((dominance < DOMINANT_SHARE ? 'a' : 'A') + state);
}

static double slice_time(const struct grid *grid, size_t slice)
{
	return grid->start_ns + (double)slice * grid->slice_ns;
}

static struct table *json_table(struct table *table)
{
	table->json_only = table->fixed = true;
	return table;
}

static void add_nodes(struct page *page, const struct grid *grid)
{
	static const struct column columns[] = {
		{ .key = "name", .unit = UNIT_NAME },
		{ .key = "kind", .unit = UNIT_WORD },
		{ .key = "parent", .unit = UNIT_ID },
		{ .key = "depth", .unit = UNIT_ID },
		{ .key = "first_row", .unit = UNIT_ID },
		{ .key = "rows", .unit = UNIT_COUNT },
		{ .key = "threads", .unit = UNIT_COUNT },
		{ .key = "odd", .unit = UNIT_FLAG },
		{ 0 },
	};
	struct table *table = json_table(page_table(page, "nodes", columns));

	vec_each(node, &grid->nodes) {
		table_row(table);
		table_text(table, "name", node->name);
		table_text(table, "kind", node_kind_name(node->kind));
		table_number(table, "parent", node->depth ? (double)node->parent : NAN);
		table_number(table, "depth", (double)node->depth);
		table_number(table, "first_row", (double)node->first_row);
		table_number(table, "rows", (double)node->rows);
		table_number(table, "threads", (double)node->threads);
		table_number(table, "odd", node->odd);
	}
}

static void nest_states(struct table *table, const double time_ns[GRID_STATES_MAX])
{
	static const struct column columns[] = {
		{ .key = "state", .unit = UNIT_ID },
		{ .key = "time_ns", .unit = UNIT_NS },
		{ 0 },
	};
	struct table *states = table_nest(table, "states", columns);

	for (size_t state = 0; state < GRID_STATES_MAX; state++) {
		if (time_ns[state] <= 0)
			continue;
		table_row(states);
		table_number(states, "state", (double)state);
		table_number(states, "time_ns", time_ns[state]);
	}
}

static void add_slices(struct page *page, const struct grid *grid)
{
	static const struct column columns[] = {
		{ .key = "from_ns", .unit = UNIT_NS },
		{ .key = "to_ns", .unit = UNIT_NS },
		{ .key = "states", .unit = UNIT_TABLE },
		{ 0 },
	};
	struct table *table = json_table(page_table(page, "slices", columns));
	double time_ns[GRID_STATES_MAX];

	for (size_t slice = 0; slice < grid->slices; slice++) {
		grid_sum(grid, 0, slice, slice + 1, time_ns);
		table_row(table);
		table_number(table, "from_ns", slice_time(grid, slice));
		table_number(table, "to_ns", slice_time(grid, slice + 1));
		nest_states(table, time_ns);
	}
}

static void nest_blocks(struct table *table, const struct partition *partition)
{
	static const struct column columns[] = {
		{ .key = "node", .unit = UNIT_ID },         { .key = "first", .unit = UNIT_ID },
		{ .key = "end", .unit = UNIT_ID },          { .key = "state", .unit = UNIT_ID },
		{ .key = "dominance", .unit = UNIT_SHARE }, { 0 },
	};
	struct table *blocks = table_nest(table, "blocks", columns);

	vec_each(block, &partition->blocks) {
		table_row(blocks);
		table_number(blocks, "node", block->node);
		table_number(blocks, "first", block->first);
		table_number(blocks, "end", block->end);
		table_number(blocks, "state", block->dominance > 0 ? (double)block->state : NAN);
		table_number(blocks, "dominance", round(1e3 * block->dominance) / 1e3);
	}
}

static void add_partitions(struct page *page, const char *key, const struct aggregation *all)
{
	static const struct column form_columns[] = {
		{ .key = "best", .unit = UNIT_ID },
		{ .key = "complete", .unit = UNIT_FLAG },
		{ .key = "partitions", .unit = UNIT_TABLE },
		{ 0 },
	};
	static const struct column columns[] = {
		{ .key = "p", .unit = UNIT_RATIO },
		{ .key = "gain", .unit = UNIT_SHARE },
		{ .key = "loss", .unit = UNIT_SHARE },
		{ .key = "blocks", .unit = UNIT_TABLE },
		{ 0 },
	};
	struct table *form = json_table(page_figures(page, key, form_columns));
	struct table *table = table_nest(form, "partitions", columns);

	table_number(form, "best", (double)all->best);
	table_number(form, "complete", all->complete);
	vec_each(partition, &all->partitions) {
		table_row(table);
		table_number(table, "p", partition->p);
		table_number(table, "gain", partition->gain);
		table_number(table, "loss", partition->loss);
		nest_blocks(table, partition);
	}
}

void page_overview(struct page *page, const struct grid *grid, const struct aggregation *time,
		   const struct aggregation *space)
{
	static const struct column columns[] = {
		{ .key = "start_ns", .unit = UNIT_NS },
		{ .key = "slice_ns", .unit = UNIT_NS },
		{ .key = "slices", .unit = UNIT_COUNT },
		{ .key = "rows", .unit = UNIT_COUNT },
		{ 0 },
	};
	struct table *table = json_table(page_figures(page, "overview", columns));

	table_number(table, "start_ns", grid->start_ns);
	table_number(table, "slice_ns", grid->slice_ns);
	table_number(table, "slices", (double)grid->slices);
	table_number(table, "rows", (double)grid->rows);
	add_nodes(page, grid);
	add_slices(page, grid);
	add_partitions(page, "temporal", time);
	add_partitions(page, "spatiotemporal", space);
}

void page_states(struct page *page, const struct grid *grid)
{
	static const struct column columns[] = {
		{ .key = "letter", .title = "Key", .unit = UNIT_WORD },
		{ .key = "name", .title = "State", .unit = UNIT_NAME },
		{ .key = "kind", .unit = UNIT_WORD },
		{ .key = "time_ns", .title = "Time", .unit = UNIT_NS },
		{ .key = "share", .title = "Share", .unit = UNIT_SHARE },
		{ 0 },
	};
	struct table *table = page_table(page, "states", columns);
	double total_ns = 0;

	table->fixed = true;
	vec_each(state, &grid->states)
		total_ns += state->time_ns;
	vec_each(state, &grid->states) {
		table_row(table);
		table_text(table, "letter",
			   (char[]){ state_letter((size_t)(state - grid->states.at), 1), 0 });
		table_text(table, "name", state->name);
		table_text(table, "kind", state_kind_name(state->kind));
		table_number(table, "time_ns", state->time_ns);
		table_number(table, "share", state->time_ns / total_ns);
	}
}

static const struct column mix_columns[] = {
	{ .key = "state", .title = "Mostly", .unit = UNIT_NAME },
	{ .key = "share", .title = "Share", .unit = UNIT_SHARE },
	{ .key = "second_state", .title = "Then", .unit = UNIT_NAME, .spare = 1 },
	{ .key = "second_share", .title = "Its share", .unit = UNIT_SHARE, .spare = 2 },
	{ .key = "states", .unit = UNIT_TABLE },
	{ 0 },
};

/* Fills mix_columns, and returns the time of all states. */
static double set_mix(struct table *table, const struct grid *grid,
		      const double time_ns[GRID_STATES_MAX])
{
	static const char *const keys[][2] = { { "state", "share" },
					       { "second_state", "second_share" } };
	double rest_ns[GRID_STATES_MAX], total_ns, left_ns;

	nest_states(table, time_ns);
	grid_dominant(time_ns, &total_ns);
	memcpy(rest_ns, time_ns, sizeof(rest_ns));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		size_t state = grid_dominant(rest_ns, &left_ns);

		if (left_ns <= 0)
			break;
		table_text(table, keys[i][0], grid->states.at[state].name);
		table_number(table, keys[i][1], time_ns[state] / total_ns);
		rest_ns[state] = 0;
	}
	return total_ns;
}

void page_periods(struct page *page, const struct grid *grid, const struct partition *partition)
{
	static const struct column columns[] = {
		{ .key = "from_ns", .title = "From", .unit = UNIT_NS },
		{ .key = "to_ns", .title = "To", .unit = UNIT_NS },
		{ .key = "threads", .title = "Threads", .unit = UNIT_RATIO, .spare = 3 },
		{ 0 },
	};
	struct table *table = page_table(page, "periods", columns);
	double time_ns[GRID_STATES_MAX];

	table_extend(table, mix_columns);
	table_title(table, "Periods of the run, over all threads");
	table->shown = ROWS_SOME;
	vec_each(block, &partition->blocks) {
		grid_sum(grid, 0, block->first, block->end, time_ns);
		table_row(table);
		table_number(table, "from_ns", slice_time(grid, block->first));
		table_number(table, "to_ns", slice_time(grid, block->end));
		table_number(table, "threads",
			     set_mix(table, grid, time_ns) /
				     ((block->end - block->first) * grid->slice_ns));
	}
}

/* The state in which a group has the most time over another's, or else the most time under it. */
static size_t telling_state(const struct grid *grid, const struct peer_group *odd,
			    const struct peer_group *usual)
{
	size_t most = 0, least = 0;
	double excess_ns[GRID_STATES_MAX] = { 0 };

	for (size_t state = 0; state < grid->states.n; state++) {
		excess_ns[state] = odd->time_ns[state] - usual->time_ns[state];
		most = excess_ns[state] > excess_ns[most] ? state : most;
		least = excess_ns[state] < excess_ns[least] ? state : least;
	}
	return excess_ns[most] > -excess_ns[least] / 4 ? most : least;
}

void page_odd_groups(struct page *page, const struct grid *grid)
{
	const struct peer_group *usual = grid->groups.at;
	size_t named = 0;

	vec_each(group, &grid->groups) {
		if (!group->odd || named++ >= ROWS_FEW)
			continue;

		size_t state = telling_state(grid, group, usual);

		page_add(page, SECTION_SENTENCE,
			 "Odd: %s, with %s in %s where %zu others have %s each.", group->members,
			 format_ns(group->time_ns[state]).text, grid->states.at[state].name,
			 usual->count, format_ns(usual->time_ns[state]).text);
	}
}

/* A thread of a rank goes by the rank. For the caller to free. */
static char *name_of_row(const struct grid *grid, size_t number)
{
	const struct grid_node *row = &grid->nodes.at[number], *above = row;

	while (above->depth && above->kind != NODE_RANK)
		above = &grid->nodes.at[above->parent];
	if (!above->depth)
		return mem_string(row->name);
	return above->rows == 1 ? mem_string(above->name)
				: mem_format("%s of %s", row->name, above->name);
}

void page_disturbances(struct page *page, const struct grid *grid,
		       const disturbance_list *disturbances)
{
	static const struct column columns[] = {
		{ .key = "from_ns", .unit = UNIT_NS },    { .key = "to_ns", .unit = UNIT_NS },
		{ .key = "threads", .unit = UNIT_COUNT }, { .key = "time_ns", .unit = UNIT_NS },
		{ .key = "node", .unit = UNIT_ID },       { .key = "name", .unit = UNIT_NAME },
		{ .key = "state", .unit = UNIT_NAME },    { 0 },
	};
	struct table *table = json_table(page_table(page, "disturbances", columns));

	vec_each(spell, disturbances) {
		CLEANUP(freep) char *name = name_of_row(grid, spell->node);
		double from_ns = slice_time(grid, spell->first);
		double to_ns = slice_time(grid, spell->end);
		const char *state = spell->state == DISTURBANCE_NO_STATE
					    ? NULL
					    : grid->states.at[spell->state].name;

		table_row(table);
		table_number(table, "from_ns", from_ns);
		table_number(table, "to_ns", to_ns);
		table_number(table, "threads", (double)spell->threads);
		table_number(table, "time_ns", spell->time_ns);
		table_number(table, "node", (double)spell->node);
		table_text(table, "name", name);
		table_text(table, "state", state);
		if (table->rows.n <= NAMED_IN_TEXT)
			page_add(page, SECTION_SENTENCE,
				 "Disturbed: %zu thread%s from %s to %s; most of all %s, in %s.",
				 spell->threads, plural((double)spell->threads),
				 format_ns(from_ns).text, format_ns(to_ns).text, name,
				 state ? state : "no state");
	}
}

void page_groups(struct page *page, const struct grid *grid)
{
	static const struct column columns[] = {
		{ .key = "members", .title = "Alike", .unit = UNIT_NAME },
		{ .key = "kind", .unit = UNIT_WORD },
		{ .key = "count", .title = "Count", .unit = UNIT_COUNT },
		{ .key = "odd", .unit = UNIT_FLAG },
		{ .key = "time_ns", .title = "Each", .unit = UNIT_NS, .spare = 3 },
		{ 0 },
	};
	struct table *table = page_table(page, "groups", columns);

	table_extend(table, mix_columns);
	table->shown = ROWS_SOME;
	vec_each(group, &grid->groups) {
		table_row(table);
		table_text(table, "members", group->members);
		table_text(table, "kind", node_kind_name(grid->peer_kind));
		table_number(table, "count", (double)group->count);
		table_number(table, "odd", group->odd);
		table_number(table, "time_ns", set_mix(table, grid, group->time_ns));
	}
}
