/* A thread's frames as they are now, from the interpreter's own list of them. */
#pragma once

#include "lib/runtimes/cpython/codes.h"

struct seen_frame {
	uint64_t address, code, size;
	uint64_t offset; /* of its instruction */
	const struct runtime_function *function;
	uint32_t line;
	bool is_entry; /* the outermost that its activation runs */
};

typedef VEC(struct seen_frame) look; /* the innermost first */

/* Set `own_tid`; the rest begins as zeroes. */
struct python_thread {
	uint32_t own_tid; /* in its own PID namespace */
	uint64_t state;   /* where its PyThreadState was last */
};

/* Leaves `out` empty if the frames cannot be read, or changed meanwhile so that they do not fit. */
void look_take(look *out, struct codes *codes, const struct occasion *occasion,
	       struct python_thread *thread);
