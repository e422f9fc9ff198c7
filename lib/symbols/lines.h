/* Source lines and inlined frames from DWARF. Private to lib/symbols/. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/symbols/image.h"

struct lines;

/* `dwarf` must outlast it. A unit is read when an address first falls in it. */
struct lines *lines_new(Dwarf *dwarf);

/* Accepts NULL. */
void lines_free(struct lines *lines);

/* Adds the frames at an address, innermost first. Their strings last until lines_free. */
void lines_find(struct lines *lines, uint64_t address, frame_list *frames);
