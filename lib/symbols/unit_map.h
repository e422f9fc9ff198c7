/* Which unit of DWARF holds an address. Private to lib/symbols/. */
#pragma once

#include "lib/symbols/scopes.h"

struct unit_map {
	Dwarf *dwarf;
	VEC(struct unit) all; /* in the file's order */
	extent_list extents;
};

/* `dwarf` must outlast it. */
void unit_map_read(struct unit_map *units, Dwarf *dwarf);

void unit_map_free(struct unit_map *units);

/* The unit's own entry, or of split DWARF the skeleton; NULL if none. Lasts until unit_map_free. */
Dwarf_Die *unit_map_find(struct unit_map *units, uint64_t address);
