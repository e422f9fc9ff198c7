/*
 * What a thread that is not traced did between its transfers, for the requests that are inferred.
 * Its contexts and its time off the CPU are held until every thread's transfers are in order. Times
 * are in cycles.
 */
#pragma once

#include "sampler/requests/detail.h"

struct trail {
	VEC(struct arena_log_entry) entries;
	size_t taken;
	struct detail leg;
	uint64_t woken; /* the end of the leg's first wait, where a worker gets its next job */

	/* The request that the thread read last, and works on until its leg is cut. */
	struct connection *connection;
	uint64_t read_end;

	bool orphaned;    /* its thread has ended */
	uint64_t awaited; /* the end of the last epoch after which a transfer of its own was left */
};

struct trail *trail_new(int64_t thread, uint64_t start);

/* Moves into the leg what ended by `end`. */
void trail_advance(struct trail *trail, struct run *run, uint64_t end);

/* Ends the leg at `end`, and begins the next. `out` may be NULL; else it gives up its memory. */
void trail_cut(struct trail *trail, struct run *run, uint64_t end, struct detail *out);

void trail_free(struct trail *trail);
