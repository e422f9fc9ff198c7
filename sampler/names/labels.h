/* A run's RECORD_LABELs. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

/* All zeroes, but for the stream, is an empty one. */
struct labels {
	struct stream *stream;
	struct index *ids;
	VEC(char *) texts; /* by id, from 1 */
};

/* The text's id, which is defined when it is first asked for. 0 once there are very many. */
int64_t labels_id(struct labels *labels, const char *text);

/* "" for an id of 0. */
const char *labels_text(const struct labels *labels, int64_t id);

void labels_free(struct labels *labels);
