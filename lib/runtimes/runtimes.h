/*
 * Adds the frames of interpreted code to native call chains, without stopping the program. Each
 * kind of runtime has a folder here, and provides what runtime.h asks.
 */
#pragma once

#include "lib/formats/perfdata/event.h"
#include "lib/runtimes/told.h"

struct runtimes;
struct unwinder;

/* A position tells the frames of one function apart: it has a line, a tier and a role. */
#define RUNTIME_POSITION_BITS 24
#define RUNTIME_LINE_BITS 21
#define RUNTIMES_GROWTH 2048 /* twice the depth at which Python gives up by default */

/* A chain's entry for a runtime's frame has these two highest bits, as no address does. */
static inline bool is_runtime_frame(uint64_t entry)
{
	return entry >> 62 == 1;
}

/* Becomes the guide of the unwinder, which must be new, and be freed later. */
struct runtimes *runtimes_new(struct unwinder *unwinder);

/* Accepts NULL. */
void runtimes_free(struct runtimes *runtimes);

/*
 * Give it every item, after the unwinder. If the item shows a runtime that cannot be read, it
 * returns a sentence for the user, which lasts until runtimes_free.
 */
const char *runtimes_follow(struct runtimes *runtimes, const struct perf_item *item);

/* As unwinder_begin_round. */
void runtimes_begin_round(struct runtimes *runtimes);

typedef void runtimes_listener(uint32_t pid, struct runtime_status change, void *context);

/* Tells of each process's status what it has not told before. */
void runtimes_look(struct runtimes *runtimes, runtimes_listener *tell, void *context);

/*
 * Puts a runtime's frames after the native frame that runs them, as its callers. `sample` is what
 * the unwinder has just made. The chain lasts until the next call, and is at most RUNTIMES_GROWTH
 * frames longer.
 */
void runtimes_add_frames(struct runtimes *runtimes, struct perf_sample *sample);

/* What an entry stands for, but for its place; without a function if it is not ours. */
struct runtime_frame runtimes_frame(const struct runtimes *runtimes, uint64_t entry);
