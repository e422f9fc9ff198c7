/* Folds a run's tracepoints into rows: who woke whom, and which calls made which system calls. */
#pragma once

#include "lib/formats/perfdata/event.h"
#include "lib/formats/recording/records.h"

struct perf_writer;
struct run;
struct tasks;
struct tracepoints;
struct tracing;

/* Returns NULL if `tracepoints` is. The functions below accept that, and do nothing. */
struct tracing *tracing_new(struct tracepoints *tracepoints, struct run *run, struct tasks *tasks);

/*
 * Give it each item before tasks_take. Returns true for a tracepoint's, which is then dealt with.
 * `writer` gets some of those.
 */
bool tracing_take(struct tracing *tracing, const struct perf_item *item,
		  struct perf_writer *writer);

/* A thread runs again: adds to its time off the CPU what the tracepoints saw. */
void tracing_explain(struct tracing *tracing, uint32_t tid, struct record_wait *off);

/* There are no more items up to this time. */
void tracing_catch_up(struct tracing *tracing, int64_t time_ns);

/* Writes the rows of the epoch that ends at this time. */
void tracing_write(struct tracing *tracing, int64_t end_ns);

void tracing_free(struct tracing *tracing);
