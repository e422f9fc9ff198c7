#include "lib/analysis/overview/timeline.h"

#include <stdarg.h>
#include <stdio.h>

void timeline_sum(const struct timeline *timeline, size_t node, size_t first, size_t end,
		  double time_ns[TIMELINE_STATES_MAX])
{
	const struct timeline_node *at = &timeline->nodes.at[node];

	memset(time_ns, 0, TIMELINE_STATES_MAX * sizeof(*time_ns));
	for (size_t row = at->first_row; row < at->first_row + at->rows; row++)
		for (size_t slice = first; slice < end; slice++)
			for (size_t state = 0; state < timeline->states.n; state++)
				time_ns[state] += timeline_cell(timeline, row, slice)[state];
}

size_t timeline_dominant(const double time_ns[TIMELINE_STATES_MAX], double *total_ns)
{
	size_t longest = 0;

	*total_ns = 0;
	for (size_t state = 0; state < TIMELINE_STATES_MAX; state++) {
		*total_ns += time_ns[state];
		if (time_ns[state] > time_ns[longest])
			longest = state;
	}
	return longest;
}

void timeline_note(struct timeline *timeline, enum note_level level, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	va_end(arguments);
	*vec_add(&timeline->notes) = (struct note){ level, text };
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	vec_each(state, &timeline->states)
		free(state->name);
	vec_each(node, &timeline->nodes)
		free(node->name);
	vec_each(group, &timeline->groups)
		free(group->members);
	vec_each(note, &timeline->notes)
		free(note->text);
	vec_free(&timeline->states);
	vec_free(&timeline->nodes);
	vec_free(&timeline->groups);
	vec_free(&timeline->notes);
	free(timeline->time_ns);
	free(timeline);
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
