/*
 * The requests of a server that has no marks. On each accepted connection, one lasts from the end
 * of a read to the end of the write that follows it, whichever threads make the two calls. Its
 * first leg lasts until its thread turns to another connection, and its last ends with the write.
 */
#pragma once

#include "sampler/requests/detail.h"

struct block;
struct run;

/* A run's. All zeroes is an empty one. */
struct inferrer {
	VEC(struct transfer) transfers; /* that are not yet paired */
	VEC(unsigned char) directions;  /* by site */
	VEC(uint8_t) sides;             /* by label */
	VEC(struct trail *) trails;
	struct connection *connections;
	struct detail *first_legs, last_leg; /* their memory is used again and again */
	size_t legs_taken;
};

/* Takes a LOG_DESCRIPTOR_WAIT. May give the block a trail. */
void inferred_take(struct block *block, struct run *run, uint32_t site,
		   const struct arena_log_entry *entry);

/* Adds to run->spans the requests that ended by `end`, in cycles. */
void inferred_settle(struct run *run, uint64_t end);

void inferred_release(struct inferrer *inferrer);
