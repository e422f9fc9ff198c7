/* Writes a perf.data that perf opens. What has been flushed stays readable whatever follows. */
#pragma once

#include "lib/formats/perfdata/event.h"

struct error;
struct perf_writer;

/*
 * Creates or replaces the file, with mode 0600. Tracepoints need their tracing data; otherwise its
 * size is 0. Keeps no pointer into either.
 */
int perf_writer_open(const char *path, const struct perf_event *events, size_t count,
		     const void *tracing_data, size_t tracing_size, struct perf_writer **out,
		     struct error *err);

/*
 * Appends a record, given header first; NULL is ignored. Records must come in time order.
 * A failure to write is kept for the next flush, and later records are dropped.
 */
void perf_writer_add(struct perf_writer *writer, const void *raw);

/* Makes all records so far part of the file. Makes no system call if there are no new ones. */
int perf_writer_flush(struct perf_writer *writer, struct error *err);

/* Where the flushed records end. */
uint64_t perf_writer_size(const struct perf_writer *writer);

/* Appends the records between two sizes of another writer's file, and flushes. */
int perf_writer_copy(struct perf_writer *writer, int fd, uint64_t from, uint64_t to,
		     struct error *err);

/* Two flushed writers go on in each other's files. */
void perf_writer_swap_files(struct perf_writer *a, struct perf_writer *b);

/* Flushes, and frees the writer even if that fails. Accepts NULL. */
int perf_writer_close(struct perf_writer *writer, struct error *err);
