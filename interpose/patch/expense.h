/*
 * The kernel charges the program with the faults and reads of a search. One run makes that search
 * and the next may not, so they are noted in the arena, and left out of the program's work.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* These two make a system call each. */
void expense_begin(void);
void expense_end(void);

/* As pread(), but returns -errno. */
long expense_read(long fd, void *bytes, size_t size, uint64_t offset);
