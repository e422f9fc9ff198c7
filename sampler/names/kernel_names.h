/* Writes the kernel's functions that samples fell in to the names stream, each once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

struct stream;

/* All zeroes is an empty one. It reads the kernel's symbols when first asked. */
struct kernel_names {
	VEC(struct kernel_name) sorted;
	bool read;
};

void kernel_names_ask(struct kernel_names *names, struct stream *stream, uint64_t address);
void kernel_names_free(struct kernel_names *names);
