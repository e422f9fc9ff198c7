/*
 * Reads anyone's perf.data: file or pipe mode, compressed or not, from any CPU. Items come in time
 * order, in bounded memory. Counters read by a group's leader come as samples of their own events.
 */
#pragma once

#include "lib/formats/perfdata/event.h"

struct error;
struct perf_reader;

/* What the file says of its making. What it does not say is NULL or 0. */
struct perf_facts {
	const char *host, *kernel, *arch, *cpu, *cpu_id, *perf_version;
	const char *const *args; /* perf's own command line */
	size_t n_args;
	uint32_t cpus;
	const void *tracing_data; /* for trace_formats_parse */
	size_t tracing_size;
};

/* Whether a file that begins with these bytes is a perf.data. Eight are enough. */
bool perf_is_data(const void *bytes, size_t size);

/* The file that marks a folder as the output of perf record --threads. */
#define PERF_FOLDER_FILE "data"

/* `path` may be such a folder, or a pipe such as /dev/stdin if the data is in pipe mode. */
int perf_reader_open(const char *path, struct perf_reader **out, struct error *err);

/* Borrows the bytes until the reader is closed. */
int perf_reader_open_memory(const void *bytes, size_t size, struct perf_reader **out,
			    struct error *err);

/* Accepts NULL. Events and facts end here. */
void perf_reader_close(struct perf_reader *reader);

static inline void perf_reader_closep(struct perf_reader **reader)
{
	perf_reader_close(*reader);
}

/* At least one. The set is fixed at opening, and every item's `event` is below *count. */
const struct perf_event *perf_reader_events(const struct perf_reader *reader, size_t *count);

const struct perf_facts *perf_reader_facts(const struct perf_reader *reader);

/*
 * The next item, or false at the end. Never yields PERF_KIND_OTHER. A map's build id is filled in
 * from the file's table where the record has none.
 */
bool perf_reader_next(struct perf_reader *reader, struct perf_item *item);

/* Once the items have ended: a sentence on what was cut short or damaged, or NULL if nothing. */
const char *perf_reader_damage(const struct perf_reader *reader);

/* The share of the file read so far, from 0 to 1; 0 for a pipe. */
double perf_reader_progress(const struct perf_reader *reader);
