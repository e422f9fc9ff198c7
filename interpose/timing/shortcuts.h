/*
 * A thread's cache of its call sites that stay timed. It saves the way from a return address to a
 * stub, a site and a cell, which crosses six pages that a system call has left cold.
 */
#pragma once

#include "interpose/arena/thread.h"

struct shortcut {
	uint64_t key;
	uint32_t cell;
	uint16_t stub;  /* it is in the arena, so it must be checked before it is jumped to */
	uint16_t flags; /* that every frame of the site has */
};

#define SHORTCUTS (ARENA_PAGE / sizeof(struct shortcut))

#pragma GCC visibility push(hidden)
extern bool shortcuts_are_exact; /* some have been made under --exact; for the stubs */
#pragma GCC visibility pop

static inline bool is_exact(void)
{
	return arena->settings.flags & ARENA_EXACT;
}

static inline uint64_t shortcut_key(uintptr_t return_address, const struct slot *slot)
{
	return return_address ^ (uint64_t)slot->edge * (UINT64_MAX / ARENA_MAX_IDS + 1);
}

/* The first or the second place that a key may have. Only if the thread has the page. */
static inline struct shortcut *shortcut_place(const struct arena_thread *thread, uint64_t key,
					      bool second)
{
	return (struct shortcut *)store_at(thread->shortcuts) +
	       (key ^ key >> 8 ^ second) % SHORTCUTS;
}

/* Goes the long way, and keeps the result if the site is a busy one. False if it is new. */
bool shortcut_make(struct arena_thread *thread, const struct slot *slot, uintptr_t return_address,
		   struct shortcut *made);
