/* Appends records to one file of a recording. Not thread-safe. */
#pragma once

#include "lib/formats/recording/limits.h"
#include "lib/formats/recording/records.h"

struct error;
struct stream;

/* Creates `name`, which must not exist, in the folder open as folder_fd. */
int stream_create(int folder_fd, const char *name, struct stream **out, struct error *err);

/*
 * Copies the record into a buffer, which is written when it is full or flushed. A NULL string is
 * "", and one of more than RECORD_STRING_MAX bytes is cut. A failure shows at the next flush.
 */
void stream_put(struct stream *stream, const struct record *record);

/*
 * Writes what was put as one frame. After a failure the stream drops all records and repeats
 * the same error; the frames before it stay readable.
 */
int stream_flush(struct stream *stream, struct error *err);

/* The bytes that have been flushed. */
uint64_t stream_size(const struct stream *stream);

/* Flushes, and appends the frames between two sizes of another stream's file. */
int stream_copy(struct stream *stream, int fd, uint64_t from, uint64_t to, struct error *err);

/* Two flushed streams go on in each other's files. */
void stream_swap_files(struct stream *a, struct stream *b);

/* Flushes and frees. Accepts NULL. */
int stream_close(struct stream *stream, struct error *err);
