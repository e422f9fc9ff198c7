/*
 * The requests of a server that has no marks. On each accepted connection, one lasts from the end
 * of a read to the end of the write that follows it, whichever threads make the two calls.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

struct arena_log_entry;
struct block;
struct run;

/* A run's. All zeroes is an empty one. */
struct inferrer {
	VEC(struct transfer) transfers; /* that are not yet paired */
	VEC(unsigned char) directions;  /* by site */
	struct connection *connections;
};

/* Takes a LOG_DESCRIPTOR_WAIT. */
void inferred_take(struct block *block, struct run *run, uint32_t site,
		   const struct arena_log_entry *entry);

/* Adds to run->spans the requests that ended by `end`, in cycles. */
void inferred_settle(struct run *run, uint64_t end);

void inferred_release(struct inferrer *inferrer);
