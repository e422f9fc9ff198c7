/* The files that an object's symbols and DWARF were moved to. */
#pragma once

#include "lib/symbols/image.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* All zeroes is none. */
struct debug_files {
	Elf *separate;
	char *separate_path;
	Elf *shared; /* what dwz took from several files */
};

/* Looks for those not yet found, for the object at `path`. `root` goes before every path. */
void debug_files_find(struct debug_files *files, Elf *elf, const char *path, const char *root);

/* Asks for those that the DWARF still lacks. */
void debug_files_ask(struct debug_files *files, Elf *elf, symbols_finder *find, void *context);

/* The object or its separate file, whichever has DWARF; NULL if none has, or a part is missing. */
Elf *debug_files_dwarf(const struct debug_files *files, Elf *elf);

void debug_files_close(struct debug_files *files);
