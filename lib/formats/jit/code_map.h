/* Which JIT code was at an address at a time. Runtimes free code, and use its memory again. */
#pragma once

#include "lib/formats/recording/records.h"

struct code_map;

struct code_map *code_map_new(void);

/* Accepts NULL. */
void code_map_free(struct code_map *map);

/* Copies the record. Add all before the first lookup, which sorts them. */
void code_map_add(struct code_map *map, const struct record_jit_code *code);

/*
 * The name of the code last put at the address before time_ns, by the process or by its parent
 * before the fork; failing that, of the first put there after, since code can run before it is
 * announced. NULL if there is none, or if thousands of pieces of code have been near the address.
 * It lasts until code_map_free.
 */
const char *code_map_find(struct code_map *map, int64_t pid, uint64_t address, int64_t time_ns);
