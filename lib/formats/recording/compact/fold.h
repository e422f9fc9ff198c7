/*
 * Folds the older part of a recording that is being written into one epoch of sums. It writes the
 * beginning of new files; the caller appends the newer part, and puts them in place.
 */
#pragma once

#include <stdint.h>

struct error;
struct perf_reader;
struct perf_writer;
struct recording;
struct stream;

struct fold_job {
	struct recording *recording; /* of one run */
	uint64_t bytes; /* of its calls stream to fold: they end with an epoch's rows */
	struct stream *calls;
	struct perf_reader *samples; /* NULL if it has none */
	struct perf_writer *perf;    /* gets the threads and maps that later samples need */
};

int fold_recording(const struct fold_job *job, struct error *err);
