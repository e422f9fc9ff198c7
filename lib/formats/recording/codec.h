/* The bytes of records and of frame headers, for stream.c and recording.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/formats/recording/limits.h"
#include "lib/formats/recording/records.h"

struct cursor;

/* The most bytes that codec_encode writes. */
#define CODEC_RECORD_MAX (sizeof(struct record) / sizeof(int64_t) * (RECORD_STRING_MAX + 1))

/* Returns the end of what it wrote. */
uint8_t *codec_encode(const struct record *record, uint8_t *out);

/*
 * False if the bytes are no record. The strings point into them. A kind that this version does
 * not know is decoded as kind 0.
 */
bool codec_decode(struct cursor *in, struct record *out);

/*
 * Comes before each zstd frame, and is itself a frame that zstd skips. Its size can be checked
 * before the frame is read, which is what tells a file that ends early from a damaged one.
 */
struct frame_header {
	uint32_t magic, length;
	uint32_t size, inverted_size; /* of the zstd frame */
};

struct frame_header codec_frame_header(uint32_t size);

/* The size that a header states; 0 if it is damaged. */
uint32_t codec_frame_size(const struct frame_header *header);
