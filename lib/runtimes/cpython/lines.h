/* A code object's table of lines, in each of its three formats. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/vec.h"

/* From this offset in the bytecode to the next row's. */
struct line_row {
	uint32_t offset, line;
};

typedef VEC(struct line_row) line_table;

void line_table_read(line_table *rows, unsigned minor, struct cursor bytes, uint32_t first_line);

/* 0 for an instruction that has no line. */
uint32_t line_table_find(const line_table *rows, uint64_t offset);
