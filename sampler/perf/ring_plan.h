/* How large each CPU's ring is, within the locked memory that falls to this recorder. */
#pragma once

#include <stdint.h>

#include "sampler/perf/cpus.h"

/* A copy of the stack that is shorter than this ends within most programs' own frames. */
#define STACK_SIZE_SHORT ((size_t)16 << 10)

/* Sizes are of the data, in bytes. The first n_home rings are where the program is expected. */
struct ring_plan {
	size_t wanted, home, away;
	size_t n_home, count;
	uint32_t stack_size; /* the room that each clock sample has for a copy of the stack */
};

/*
 * For the first `count` of cpus->all. `recorders` is how many run on this host; where there are
 * several, each is taken to be bound to the CPUs that its program will use.
 */
struct ring_plan ring_plan_make(const struct cpus *cpus, size_t count, size_t wanted,
				unsigned recorders);

/* Asks for less. Returns false if each ring is down to a page. */
bool ring_plan_shrink(struct ring_plan *plan);

size_t ring_plan_size(const struct ring_plan *plan, size_t ring);

/* How much of the stack a sample can copy, of `wanted` bytes, and leave the recorder time to read.
 */
uint32_t ring_plan_stack_size(const struct ring_plan *plan, uint32_t wanted, unsigned frequency);
