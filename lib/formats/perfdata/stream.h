/* The bytes of a perf.data, and its records in file order, decompressed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zstd.h>

#include "lib/base/vec.h"

struct stream_buffer {
	uint8_t *bytes;
	size_t start, end;
};

/* To begin, zero it and set `size`, and `fd` or else `memory` with an fd of -1. */
struct stream {
	int fd;
	const uint8_t *memory;
	uint64_t size; /* STREAM_ENDLESS for a pipe */
	bool swap;
	const char *damage;        /* why the records ended early */
	VEC(uint8_t) tracing_data; /* the start of it, where pipe mode puts it among the records */

	uint64_t position, end; /* of what has yet to be read into `plain` */
	struct stream_buffer plain, inflated;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool inflating;
	uint64_t record_allowance;
};

#define STREAM_ENDLESS UINT64_MAX

/* Reads exactly `size` bytes. A pipe ignores the offset. */
bool stream_read(struct stream *s, uint64_t offset, void *out, size_t size);

/* Says where the records lie. A size of STREAM_ENDLESS reaches the end of the input. */
void stream_select(struct stream *s, uint64_t offset, uint64_t size);

/* The next whole record, which may be unaligned and lasts until the next call, or NULL. */
const void *stream_next(struct stream *s);

/* Closes the descriptor too. */
void stream_free(struct stream *s);
