/* Reading one thread's block in the arena, while the thread goes on writing it. */
#pragma once

#include "sampler/arena/sharing.h"
#include "sampler/run.h"

struct page_copy {
	struct arena_cell_page *shared;
	VEC(struct arena_cell) cells;
};

struct hot_copy {
	uint64_t hot, count;
};

struct block {
	struct arena_thread *shared;
	int64_t thread, pid, tid; /* the recording's */

	/* What the recording already holds. */
	VEC(struct page_copy) pages;
	VEC(struct hot_copy) hot_counts; /* in order */
	calls_list open_calls; /* to be taken back, since the calls will end and be counted whole */
	uint64_t since;
	bool is_still; /* for the length of a block_tally(): the thread has not run since the last
			*/

	struct arena_log_page *log;
	uint32_t log_read;
	int64_t woken_ns;          /* as its task's, which is set once the log is read up to then */
	uint32_t depth;            /* where the top frame last was */
	uint64_t descriptor;       /* of the call that block_context_at() last found, or 0 */
	struct index *descriptors; /* their names */
	struct tracer *tracer;     /* NULL until it is traced */
	struct trail *trail;       /* NULL until it may be serving requests that have no marks */
};

/* The thread has exited, or begun another program. */
bool block_is_dead(const struct block *block);

/* When the thread ended, as far as the block alone can tell; at most `latest_ns`. */
int64_t block_end_ns(struct block *block, const struct run *run, int64_t latest_ns);

/* Whether the thread has changed context since block_tally(). */
bool block_has_moved(const struct block *block);

/* Adds to run->rows what has changed, with the calls in progress as they stand at `now_ns`. */
void block_tally(struct block *block, struct run *run, int64_t now_ns);

/* Whether the thread is in a wait whose object and waker the shim will log. */
bool block_awaits_release(struct block *block, const struct run *run);

/* A copy of the innermost call in progress, or of the root. */
struct arena_frame block_top_frame(struct block *block, const struct run *run);

/* Adds the waits in progress to run->waits, for a thread that ends at `end_ns`. */
void block_end_waits(struct block *block, struct run *run, int64_t end_ns);

/*
 * The site that was the thread's context at a time, which must not be before the last one asked.
 * Reads the log up to there, into run->waits.
 */
uint32_t block_context_at(struct block *block, struct run *run, int64_t time_ns);

/* Takes the least memory until the next block_tally(): for one of very many. */
void block_rest(struct block *block);

/* Drops its pages, from the `first` on, from this process alone. Reading brings them back. */
void block_unmap(struct arena_thread *shared, size_t first);

/* With `recycle`, which is only for a dead thread, its memory goes back to the shims. */
void block_free(struct block *block, struct arena *arena, bool recycle);
