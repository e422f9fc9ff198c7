/* Writes the kernel's functions that samples fell in to the names stream, each once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/symbols/cache.h"

struct index;
struct stream;

struct kernel_table {
	struct kernel_name *sorted;
	size_t count;
	char *text;
	size_t text_size;
	uint64_t base; /* of their addresses */
};

/* All zeroes is an empty one. It reads the kernel's symbols when first asked. */
struct kernel_names {
	struct cached cached;
	struct kernel_table own;    /* the kernel's own code, from the cache */
	struct kernel_table listed; /* everything, from the kernel */
	bool was_sought, was_listed;
	struct index *written;
};

void kernel_names_ask(struct kernel_names *names, struct stream *stream, uint64_t address);
void kernel_names_free(struct kernel_names *names);
