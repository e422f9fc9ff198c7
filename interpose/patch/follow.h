/*
 * Compilers load a function's address into a register once, to call it many times. Such a load may
 * be given a stub instead only if the program can never see the difference.
 */
#pragma once

#include "interpose/patch/instruction.h"
#include "interpose/patch/modules.h"

enum fate {
	FATE_CALLED, /* on every path the value is only called, or tested for NULL */
	FATE_KEPT,   /* it is never called */
	FATE_BOTH,   /* it may be called, and also stored, passed or compared */
};

/* What becomes of the value that the instruction before `next` put in `reg`. Not reentrant. */
enum fate follow_register(const struct module *module, const uint8_t *next, unsigned reg);

/* ---- For arch/. */

struct search {
	const struct module *module;
	const uint8_t *start, *end; /* of the function */
	size_t path_count, steps;
	register_set cases_holding; /* as arch_add_cases() last added them */
	bool called, escaped;
};

/* Sets the bounds from the unwind entry of the function that holds `at`. */
bool follow_find_function(struct search *search, const uint8_t *at);

void follow_add_path(struct search *search, const uint8_t *at, register_set holding);

/* In arch/. Adds a path for each place that a computed jump may reach. False if it finds none. */
bool arch_add_cases(struct search *search, register_set holding);

static inline int32_t word_at(const uint8_t *at)
{
	int32_t word;

	__builtin_memcpy(&word, at, sizeof(word));
	return word;
}
