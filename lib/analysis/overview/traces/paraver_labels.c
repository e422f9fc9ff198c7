#include "lib/analysis/overview/traces/paraver_labels.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/analysis/overview/traces/lines.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define STATES_MAX 65536

static bool open_beside(struct lines *lines, const char *trace_path, const char *suffix)
{
	const char *name = basename(trace_path), *dot = NULL;
	struct stat status;

	for (const char *at = name; (at = strstr(at, ".prv")); at++)
		dot = at;
	if (!dot)
		return false;

	CLEANUP(freep)
	char *path = mem_format("%.*s%s", (int)(dot - trace_path), trace_path, suffix);
	int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
			 ? open(path, O_RDONLY | O_CLOEXEC)
			 : -1;

	if (fd >= 0)
		lines_open(lines, fd, trace_path);
	return fd >= 0;
}

/* A section is a word on a line of its own, and then lines that begin with a number. */
static void read_states(struct paraver_labels *labels, struct lines *lines)
{
	bool in_states = false;
	size_t length, count = 0;

	for (const char *line; count < STATES_MAX && (line = lines_next(lines, &length));) {
		char *name;

		line += strspn(line, " \t");
		if (isalpha((unsigned char)*line))
			in_states = !strcmp(line, "STATES");
		if (!in_states || !isdigit((unsigned char)*line))
			continue;

		uint64_t state = strtoull(line, &name, 10);
		void **slot = index_slot(&labels->states, &state, sizeof(state));

		name += strspn(name, " \t");
		free(*slot);
		*slot = *name ? mem_string(name) : NULL;
		count++;
	}
}

/* "LEVEL THREAD SIZE 4", and then a name on each line. */
static void read_rows(struct paraver_labels *labels, struct lines *lines)
{
	static const char *const levels[PARAVER_LEVELS] = { "LEVEL NODE SIZE ", "LEVEL TASK SIZE ",
							    "LEVEL THREAD SIZE " };
	size_t length, level = 0, left = 0;

	for (const char *line; (line = lines_next(lines, &length));) {
		if (left && labels->rows[level].n < PARAVER_THREADS_MAX) {
			*vec_add(&labels->rows[level]) = mem_string(line);
			left--;
			continue;
		}
		for (size_t i = 0; i < PARAVER_LEVELS; i++) {
			if (!strncmp(line, levels[i], strlen(levels[i]))) {
				level = i;
				left = strtoull(line + strlen(levels[i]), NULL, 10);
			}
		}
	}
}

void paraver_labels_read(struct paraver_labels *labels, const char *trace_path)
{
	CLEANUP(lines_close) struct lines states = { 0 };
	CLEANUP(lines_close) struct lines rows = { 0 };

	if (open_beside(&states, trace_path, ".pcf"))
		read_states(labels, &states);
	if (open_beside(&rows, trace_path, ".row"))
		read_rows(labels, &rows);
}

void paraver_labels_release(struct paraver_labels *labels)
{
	index_free(&labels->states, free);
	for (size_t level = 0; level < PARAVER_LEVELS; level++) {
		vec_each(name, &labels->rows[level])
			free(*name);
		vec_free(&labels->rows[level]);
	}
}

const char *paraver_state_label(const struct paraver_labels *labels, uint64_t state)
{
	return index_find(labels->states, &state, sizeof(state));
}

const char *paraver_row_label(const struct paraver_labels *labels, enum paraver_level level,
			      size_t row)
{
	return row < labels->rows[level].n && *labels->rows[level].at[row]
		       ? labels->rows[level].at[row]
		       : NULL;
}
