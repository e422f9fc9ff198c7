/*
 * A thread's own counters, for --focus. They are opened as it starts, and kept alive by their
 * mapped pages alone, so the program sees no descriptor and a reading takes no system call.
 */
#pragma once

#include "interpose/shared/arena.h"

/* Once in a program, outside any hook; then counters_open() as each further thread starts. */
void counters_init(void);
void counters_open(void);

/*
 * False if the thread has none, or they are not counting. Two readings span all that the thread did
 * only if their `*missed` is equal.
 */
bool counters_read(struct arena_counts *counts, uint32_t *missed);
