/* The code objects of one process. Unlike frames they last, so they can be read after a sample. */
#pragma once

#include "lib/runtimes/cpython/build.h"
#include "lib/runtimes/cpython/lines.h"
#include "lib/runtimes/runtime.h"

/* What tells a code object from the next one at its address. */
struct code_header {
	uint64_t name, file, lines; /* objects */
	uint64_t start, size;       /* of its bytecode */
	uint64_t first_line;
};

struct code {
	uint64_t address;
	struct code_header header;
	uint64_t checked; /* the last round in which it was still there */
	uint64_t frame_size;
	bool is_generator; /* or a coroutine: its frame is in an object, and not on the thread's
			      stack */
	const struct runtime_function *function;
	line_table lines;
};

/* Set the first two; the rest begins as zeroes. */
struct codes {
	const struct build *build;
	uint64_t bias;
	VEC(struct code *) known; /* by address */
};

/* Drops all, if they have become too many. Until then, or the next round, a code stays valid. */
void codes_trim(struct codes *codes);

void codes_free(struct codes *codes);

/* The code object at an address, or NULL. */
const struct code *codes_at(struct codes *codes, const struct occasion *occasion, uint64_t address);

/* From 3.11, the one whose bytecode a pointer is in or just past. Only a `search` finds new ones.
 */
const struct code *codes_around(struct codes *codes, const struct occasion *occasion,
				uint64_t pointer, bool search);

static inline bool code_holds(const struct code *code, uint64_t pointer)
{
	return pointer % CODE_UNIT == 0 && pointer - code->header.start <= code->header.size;
}
