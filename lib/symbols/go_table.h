/*
 * The table of functions, lines and inlined calls that the runtime of a 64-bit Go program (1.18 or
 * later) needs, and that stripping therefore leaves.
 */
#pragma once

#include "lib/symbols/image.h"

struct go_table;

/* NULL if the file has none. It points into the file; free it with free(). */
struct go_table *go_table_open(Elf *elf);

void go_table_add_functions(const struct go_table *table, range_list *ranges);

/* Adds the frames at an address, innermost first. */
void go_table_find(const struct go_table *table, uint64_t address, frame_list *frames);

struct go_frame {
	const char *name;
	uint64_t start, end; /* of the function */
	int32_t size;        /* how far the stack pointer is below where it was on entry */
	bool is_first;       /* of its stack */
	bool changes_stack;  /* so `size` may not hold */
};

/* False if the address is not Go's. */
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);
