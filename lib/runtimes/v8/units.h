/*
 * Bytecode arrays and pieces of compiled code, each with the functions and lines at its offsets.
 * They seldom move, unlike closures, so they are what a sample is named by.
 */
#pragma once

#include "lib/runtimes/v8/scripts.h"

#define UNIT_HEADER_WORDS 6
#define UNIT_HINT_BITS 12

enum unit_kind {
	UNIT_BYTECODE,
	UNIT_BASELINE,
	UNIT_OPTIMIZED,
	UNIT_REGEXP,
	UNIT_STUB,
};

/* A line of a function. */
struct spot_in_unit {
	const struct runtime_function *function;
	uint32_t line;
	int32_t caller; /* in `calls`, if it is inlined; else -1 */
};

struct unit_row {
	uint32_t offset;
	union {
		struct spot_in_unit spot;
		uint32_t bytecode_offset; /* in baseline code */
	};
};

struct unit {
	uint64_t object, header[UNIT_HEADER_WORDS], checked_round;
	enum unit_kind kind;
	unsigned
		doubts; /* how often a name or line was missing, as when the collector is at work */
	bool is_doubted;
	uint64_t start; /* of its instructions */
	uint32_t size;
	uint32_t prologue;                       /* bytes that run before it has a frame */
	const struct runtime_function *function; /* baseline code has none */
	uint64_t closure; /* of bytecode: the last that was found to run it */
	uint64_t code;    /* of compiled code: the object that describes it */
	VEC(struct unit_row) rows;
	VEC(struct spot_in_unit) calls;
};

/* Generated code that is in no object, as WebAssembly's is. */
struct foreign_code {
	uint64_t start, end, round;
};

/* All zeroes is an empty one. */
struct units {
	struct index *by_object;
	size_t bytes;
	struct scripts scripts;
	uint64_t
		hints[1 << UNIT_HINT_BITS]; /* by a hash of an address: the last object around it */
	struct foreign_code foreign[8];
	unsigned next_foreign;
};

/* Bounds the memory. Until then a unit lasts, at least for its round. */
void units_trim(struct units *units);
void units_free(struct units *units);

/* NULL unless it is a bytecode array. It has a function once a `closure` has been its own. */
const struct unit *units_bytecode(struct units *units, const struct heap *heap, uint64_t object,
				  uint64_t closure);

/* The compiled code that holds an address; or NULL. */
const struct unit *units_around(struct units *units, const struct heap *heap, uint64_t address);

/* The last that begins at or before the offset; or NULL. */
const struct unit_row *unit_row(const struct unit *unit, uint64_t offset);
