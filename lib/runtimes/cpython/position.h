/*
 * The function and line that an activation was at, from the sample alone. The interpreter keeps a
 * pointer into the bytecode in a register, or for a while in a stack slot. Which ones is up to the
 * compiler, so it is learnt from the samples.
 */
#pragma once

#include "lib/runtimes/cpython/codes.h"

#define SLOTS_MAX 128 /* of an activation's words, the first so many are looked at */

/* Of one build. All zeroes is a new one. */
struct habits {
	uint64_t lessons;
	struct register_habit {
		uint64_t points; /* how often it pointed into bytecode */
		int64_t lags;    /* at the instruction that ran, less how often just past it */
	} registers[REGISTER_COUNT];
	/* To 3.11 one slot always holds the code object, or the start of its bytecode. */
	uint64_t names_code[SLOTS_MAX];
	size_t code_slot;
};

struct position {
	const struct code *code; /* NULL if unknown */
	uint64_t pointer;
	uint32_t line;
};

/* Give it each innermost activation: the others repeat themselves. */
void position_learn(struct habits *habits, struct codes *codes, const struct occasion *occasion,
		    const struct activation *activation);

struct position position_find(const struct habits *habits, struct codes *codes,
			      const struct occasion *occasion, const struct activation *activation);
