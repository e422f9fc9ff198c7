/*
 * Keeps a recording within --max-size. When it has grown, a thread writes new files: the older part
 * folded into sums, and then the newer part as it is. These take the place of the old ones, which
 * stay whole until then. The bound holds for both together.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define BUDGET_LEAST 1000000

struct budget;
struct events;
struct perf_writer;
struct session;

/* NULL without --max-size, which the others accept. `events` and `writer` are NULL without perf. */
struct budget *budget_new(struct session *session, const struct events *events,
			  struct perf_writer *writer);

/* Call it after each epoch is flushed. False, with a note, if the recording must end. */
bool budget_keep(struct budget *budget);

/* Completes a fold that has begun, and frees. The files have been flushed. */
void budget_finish(struct budget *budget);
