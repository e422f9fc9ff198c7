/* Opens the DWARF of an ELF file for libdw. Private to lib/symbols/. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "lib/symbols/cache.h"

/* All zeroes is a closed one. */
struct debug_data {
	Dwarf *dwarf;
	Elf *inflated; /* stands in for a file whose sections are compressed */
	void *memory;
	struct cached cached; /* or else behind `inflated` */
};

/* Whether the file has any units of DWARF. Accepts NULL. */
bool debug_data_is_in(Elf *elf);

/*
 * Has only what lines and names need. `elf` must outlast it. Close it even if this fails. What has
 * to be inflated is cached under the name, unless that is NULL.
 */
bool debug_data_open(struct debug_data *data, Elf *elf, const char *cache_name);

void debug_data_close(struct debug_data *data);
