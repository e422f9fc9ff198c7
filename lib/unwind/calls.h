/* Tells from the instructions whether one frame can be the caller of another. */
#pragma once

#include "lib/unwind/binary.h"

/* Of a call that names its target. */
#if defined(__x86_64__)
#define CALL_SIZE 5
#elif defined(__aarch64__)
#define CALL_SIZE 4
#endif

/* False unless the bytes begin with such a call. */
bool call_target(struct section call, uint64_t *target);

struct location {
	struct binary *binary;
	uint64_t address; /* as linked */
};

/*
 * False if the call that returns to `returns` names a function which neither holds `callee` nor
 * jumps on to the one that does. A call through a pointer can reach anything.
 */
bool call_can_reach(struct location returns, struct location callee);
