/* The grid and its partitions. Cells and blocks are many, so they go in flat arrays. */
#include "report/html/data.h"

/* A cell is written in these parts of a slice, and a dominance in these parts of 1. */
#define CELL_SCALE 1000
#define DOMINANCE_SCALE 100

static json_t *of_states(const struct grid *grid)
{
	json_t *states = json_array();

	vec_each(state, &grid->states)
		json_array_append_new(states,
				      json_pack("{s:o, s:s}", "name", data_text(state->name),
						"kind", state_kind_name(state->kind)));
	return states;
}

static json_t *of_nodes(const struct grid *grid)
{
	json_t *nodes = json_array();

	vec_each(node, &grid->nodes)
		json_array_append_new(
			nodes, json_pack("{s:o, s:s, s:i, s:i, s:i, s:i, s:i, s:b}", "name",
					 data_text(node->name), "kind", node_kind_name(node->kind),
					 "parent", (int)node->parent, "depth", (int)node->depth,
					 "firstRow", (int)node->first_row, "rows", (int)node->rows,
					 "threads", (int)node->threads, "odd", node->odd));
	return nodes;
}

static json_t *of_cells(const struct grid *grid)
{
	json_t *cells = json_array();

	for (size_t i = 0; i < grid->rows * grid->slices * grid->states.n; i++)
		json_array_append_new(
			cells, data_number(round(CELL_SCALE * grid->time_ns[i] / grid->slice_ns)));
	return cells;
}

static json_t *of_blocks(const struct partition *partition)
{
	json_t *numbers = json_array();

	vec_each(block, &partition->blocks) {
		json_array_append_new(numbers, json_integer(block->node));
		json_array_append_new(numbers, json_integer(block->first));
		json_array_append_new(numbers, json_integer(block->end));
		json_array_append_new(numbers, json_integer(block->state));
		json_array_append_new(
			numbers, data_number(round(DOMINANCE_SCALE * (double)block->dominance)));
	}
	return numbers;
}

static json_t *of_aggregation(const struct aggregation *aggregation)
{
	json_t *partitions = json_array();

	vec_each(partition, &aggregation->partitions)
		json_array_append_new(partitions, json_pack("{s:o, s:o, s:o, s:o}", "p",
							    data_number(partition->p), "gain",
							    data_number(partition->gain), "loss",
							    data_number(partition->loss), "blocks",
							    of_blocks(partition)));
	return json_pack("{s:i, s:o}", "best", (int)aggregation->best, "partitions", partitions);
}

json_t *data_overview(const struct grid *grid, const struct aggregation *in_time,
		      const struct aggregation *in_space)
{
	return json_pack("{s:o, s:f, s:i, s:i, s:i, s:o, s:o, s:o, s:o, s:o}", "startNs",
			 data_number(grid->start_ns), "sliceNs", grid->slice_ns, "slices",
			 (int)grid->slices, "cellScale", CELL_SCALE, "dominanceScale",
			 DOMINANCE_SCALE, "states", of_states(grid), "nodes", of_nodes(grid),
			 "cells", of_cells(grid), "temporal", of_aggregation(in_time),
			 "spatiotemporal", of_aggregation(in_space));
}
