/* The memory of a running process, as it is now. Each page is read once for each moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct target;

/* As process_read. */
typedef size_t target_reader(uint32_t tid, uint64_t address, void *out, size_t size);

struct target *target_new(target_reader *read);
void target_free(struct target *target);

/* Reads this thread's process from now on. */
void target_choose(struct target *target, uint32_t pid, uint32_t tid);

/* The chosen thread's id in its own PID namespace. */
uint32_t target_own_tid(const struct target *target);

/* Forgets what was read. */
void target_refresh(struct target *target);

/* False, and zeroes, unless all of it can be read. */
bool target_read(struct target *target, uint64_t address, void *out, size_t size);

/* These give 0 for what cannot be read. */
uint64_t target_word(struct target *target, uint64_t address);
int32_t target_int(struct target *target, uint64_t address);
uint8_t target_byte(struct target *target, uint64_t address);

/*
 * In UTF-8, for the caller to free: `length` characters of 1, 2 or 4 bytes. NULL if they cannot be
 * read, or one is a NUL.
 */
char *target_text(struct target *target, uint64_t address, size_t length, size_t width);

/* The last aligned word with this value in the `reach` bytes before an address; or 0. */
uint64_t target_find_before(struct target *target, uint64_t address, size_t reach, uint64_t value);
