/* The functions that runtimes' frames name. Each exists once, whichever process ran it. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

struct runtime_function {
	size_t index;
	uint64_t hash; /* of all that follows, so it is the same in every run */
	char *name, *file;
	uint32_t first_line;
};

/* All zeroes is an empty one. */
struct functions {
	struct index *by_key;
	VEC(struct runtime_function *) all;
};

/* Copies the name and the file. It lasts until functions_free. */
const struct runtime_function *functions_get(struct functions *functions, const char *name,
					     const char *file, uint32_t first_line);

void functions_free(struct functions *functions);
