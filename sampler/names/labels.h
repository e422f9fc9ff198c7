/* A run's RECORD_LABELs. */
#pragma once

#include <stdint.h>

/* All zeroes, but for the stream, is an empty one. */
struct labels {
	struct stream *stream;
	struct index *ids;
	int64_t count;
};

/* The text's id, which is defined when it is first asked for. 0 once there are very many. */
int64_t labels_id(struct labels *labels, const char *text);

void labels_free(struct labels *labels);
