#include "lib/analysis/overview/grid.h"

#include <stdarg.h>
#include <stdio.h>

void grid_sum(const struct grid *grid, size_t node, size_t first, size_t end,
	      double time_ns[GRID_STATES_MAX])
{
	const struct grid_node *at = &grid->nodes.at[node];

	memset(time_ns, 0, GRID_STATES_MAX * sizeof(*time_ns));
	for (size_t row = at->first_row; row < at->first_row + at->rows; row++)
		for (size_t slice = first; slice < end; slice++)
			for (size_t state = 0; state < grid->states.n; state++)
				time_ns[state] += grid_cell(grid, row, slice)[state];
}

size_t grid_dominant(const double time_ns[GRID_STATES_MAX], double *total_ns)
{
	size_t longest = 0;

	*total_ns = 0;
	for (size_t state = 0; state < GRID_STATES_MAX; state++) {
		*total_ns += time_ns[state];
		if (time_ns[state] > time_ns[longest])
			longest = state;
	}
	return longest;
}

void grid_note(struct grid *grid, enum note_level level, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	va_end(arguments);
	*vec_add(&grid->notes) = (struct note){ level, text };
}

void grid_free(struct grid *grid)
{
	if (!grid)
		return;
	vec_each(state, &grid->states)
		free(state->name);
	vec_each(node, &grid->nodes)
		free(node->name);
	vec_each(group, &grid->groups)
		free(group->members);
	vec_each(note, &grid->notes)
		free(note->text);
	vec_free(&grid->states);
	vec_free(&grid->nodes);
	vec_free(&grid->groups);
	vec_free(&grid->notes);
	free(grid->time_ns);
	free(grid);
}

const char *state_kind_name(enum state_kind kind)
{
	static const char *const names[STATE_KINDS] = {
		[STATE_RUNNING] = "running",     [STATE_PREEMPTED] = "preempted",
		[STATE_LOCK_WAIT] = "lock-wait", [STATE_IO_WAIT] = "io-wait",
		[STATE_SLEEP] = "sleep",         [STATE_BLOCKED] = "blocked",
		[STATE_UNKNOWN] = "unknown",
	};

	return names[kind];
}

const char *node_kind_name(enum node_kind kind)
{
	static const char *const names[] = {
		[NODE_ROOT] = "root",     [NODE_HOST] = "host",
		[NODE_RANK] = "rank",     [NODE_PROCESS] = "process",
		[NODE_THREAD] = "thread", [NODE_CONTAINER] = "container",
		[NODE_ALIKE] = "alike",   [NODE_BUNDLE] = "bundle",
	};

	return names[kind];
}
