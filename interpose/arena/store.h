/* Taking blocks and entries from the arena. All of it is lock-free, and safe in a signal handler.
 */
#pragma once

#include "interpose/patch/tables.h"

#pragma GCC visibility push(hidden)
extern uint32_t store_mapped; /* bytes of the arena that this process has */
#pragma GCC visibility pop

static inline void *store_at(uint32_t offset)
{
	return (char *)arena + offset % ARENA_SIZE;
}

static inline uint32_t store_offset(const void *address)
{
	return (uint32_t)((const char *)address - (const char *)arena);
}

/* A zeroed block, or 0 if the arena is full. */
uint32_t store_take(enum block_size size);

/* Gives up most of the address space that is not in use. */
void store_shrink(void);

/* The entry with this content, which is added if it is new. NULL if there is no room. */
struct arena_entry *store_intern(enum entry_kind kind, union entry_key key, const char *text,
				 size_t size);

/* 0 for NULL. */
static inline uint32_t store_id(const struct arena_entry *entry)
{
	return entry ? entry->id % ARENA_MAX_IDS : 0;
}

struct arena_entry *store_entry(enum entry_kind kind, uint32_t id);

/* Counts calls for a thread that cannot: it has no room, or a signal interrupted its hook. */
void store_stray(uint32_t edge, uint64_t calls);

void store_trouble(enum trouble why, const char *file);

/* Likewise, where only calls of one function are concerned. Not reentrant. */
void store_trouble_with(enum trouble why, const char *file, const char *symbol);
