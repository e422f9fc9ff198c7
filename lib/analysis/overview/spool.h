/* Sorts all threads' segments by time, in a temporary file, for the formats that want that order.
 */
#pragma once

#include "lib/analysis/overview/segments.h"

struct spool;

/* Without `functions`, segments lose theirs, and neighbours that differ in nothing else are joined.
 */
struct spool *spool_new(bool functions);

/* Accepts NULL. */
void spool_free(struct spool *spool);

static inline void spool_freep(struct spool **spool)
{
	spool_free(*spool);
}

/* A segment_handler, whose context is the spool. */
void spool_add(void *context, const struct segment *segment);

/* Whether any segment of a thread was added. The context is the spool. */
bool spool_has_thread(const struct thread *thread, const void *context);

/* The latest end of any segment. */
int64_t spool_end(const struct spool *spool);

/*
 * Hands over the segments by their start. Wherever a thread's segments stop, it adds one that has
 * no length and no component. Call it once.
 */
int spool_drain(struct spool *spool, segment_handler *handler, void *context, struct error *err);
