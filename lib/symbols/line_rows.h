/*
 * One unit's part of .debug_line, of DWARF 2 to 5. libdw allocates each row and then sorts them
 * all, even to name a file, which takes longer than all the rest of naming. Private to
 * lib/symbols/.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "lib/base/cursor.h"

struct line_rows;

struct line_sections {
	Dwarf *dwarf;
	struct cursor programs, strings; /* .debug_line and .debug_line_str */
};

struct line_sections line_sections_find(Dwarf *dwarf);

/* Keeps a row now and then, to run the program on from. `sections` must outlast it. */
struct line_rows *line_rows_read(const struct line_sections *sections, Dwarf_Die *unit);

void line_rows_free(struct line_rows *table);

/* False if no row covers the address. */
bool line_rows_find(const struct line_rows *table, uint64_t address, uint32_t *file,
		    uint32_t *line);

/* As source_path spells it; "" if there is no such file. Lasts as long as the table. */
const char *line_rows_path(struct line_rows *table, uint64_t file);
