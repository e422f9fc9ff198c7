/*
 * A plan is a list of numbers that says where in an object there is something to patch. The first
 * process to work one out leaves it among the arena's entries, for the others.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PLAN_BUCKETS 256      /* chosen by the key */
#define PLAN_CHAIN 256        /* the most followed from one: a damaged list may be a ring */
#define PLAN_ROOM (12U << 20) /* half of the entries', which have the greater need */

enum plan_kind {
	PLAN_OF_RUN,
	PLAN_LASTING, /* its key holds beyond this run, so the recorder may keep it */
	PLAN_KEPT,    /* from an earlier run, whose program could have written anything */
};

struct arena_plan {
	uint64_t key; /* a hash of all that it depends on */
	uint32_t next, kind;
	uint32_t count, sum;
	uint32_t numbers[];
};

/* What the kernel has charged the program with, for the shim's searches of large objects. */
struct arena_searches {
	uint32_t faults, reads;
	uint64_t bytes;
};

static inline size_t plan_bytes(uint32_t count)
{
	return sizeof(struct arena_plan) + (count + 1UL) / 2 * sizeof(uint64_t);
}
