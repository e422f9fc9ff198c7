/* Opens the DWARF of an ELF file for libdw. Private to lib/symbols/. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* All zeroes is a closed one. */
struct debug_data {
	Dwarf *dwarf;
	Elf *inflated; /* stands in for a file whose sections are compressed */
	void *memory;
};

/* Whether the file has any units of DWARF. Accepts NULL. */
bool debug_data_is_in(Elf *elf);

/* Has only what lines and names need. `elf` must outlast it. Close it even if this fails. */
bool debug_data_open(struct debug_data *data, Elf *elf);

void debug_data_close(struct debug_data *data);
