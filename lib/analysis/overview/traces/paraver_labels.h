/* The files beside a Paraver trace that name its states (.pcf) and its rows (.row). */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

#define PARAVER_THREADS_MAX (1 << 20)

enum paraver_level {
	PARAVER_NODE,
	PARAVER_TASK,
	PARAVER_THREAD,
	PARAVER_LEVELS
};

/* All zeroes is an empty one. */
struct paraver_labels {
	struct index *states; /* by their numbers */
	VEC(char *) rows[PARAVER_LEVELS];
};

/* Reads what there is of both for the trace at a path. */
void paraver_labels_read(struct paraver_labels *labels, const char *trace_path);
void paraver_labels_release(struct paraver_labels *labels);

/* These return NULL where the files give no name. Rows count from 0 through the whole trace. */
const char *paraver_state_label(const struct paraver_labels *labels, uint64_t state);
const char *paraver_row_label(const struct paraver_labels *labels, enum paraver_level level,
			      size_t row);
