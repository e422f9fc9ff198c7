/* Return stubs by return address, and the ids of call sites. Lock-free. */
#pragma once

#include "interpose/patch/tables.h"

/* The number of the return stub that holds this address, or 0. */
static inline uint32_t stub_at(uintptr_t address)
{
	uintptr_t number = (address - (uintptr_t)scaler_return_stubs) / ARCH_STUB_SIZE;

	if (number < MAX_STUBS)
		return (uint32_t)number;
	const uintptr_t *word = arch_own_stub_word(address);

	return word ? (uint32_t)((const struct stub *)word - stubs.at) : 0;
}

static inline uintptr_t stub_code(uint32_t stub)
{
	return (uintptr_t)scaler_return_stubs + (uintptr_t)stub * ARCH_STUB_SIZE;
}

static inline uint32_t stub_find(uintptr_t return_address)
{
	uint32_t stub =
		__atomic_load_n(&stubs.first[return_address % STUB_BUCKETS], __ATOMIC_ACQUIRE);

	while (stub && stubs.at[stub].return_address != return_address)
		stub = stubs.at[stub].next;
	return stub;
}

/* Adds a stub. 0 if there is no room, or if it is not safe to replace this address. */
uint32_t stub_add(uintptr_t return_address, const struct slot *slot);

/* They are taken from the end, where the first share half a page with the first modules. */
#define MAX_SITES (ARENA_MAX_IDS - ARENA_PAGE / 2 / sizeof(struct site))

struct site {
	uint32_t edge, id;
	uint32_t next; /* of the same stub */
	bool jumped, returns_twice;
};

#pragma GCC visibility push(hidden)
extern struct site sites[MAX_SITES];
#pragma GCC visibility pop

/* The id of the site where the edge is called with this stub, or 0 if it is new. */
static inline uint32_t site_find(uint32_t stub, uint32_t edge, bool jumped)
{
	/* Row 0 is empty, but on a page that may need no other touching. */
	for (uint32_t at = stub ? __atomic_load_n(&stubs.at[stub].first_site, __ATOMIC_ACQUIRE) : 0;
	     at; at = sites[at].next)
		if (sites[at].edge == edge && sites[at].jumped == jumped)
			return sites[at].id;
	return 0;
}

/* These return 0 if the arena has no room. */
uint32_t site_add(uint32_t stub, const struct slot *slot, bool jumped, enum arena_wait wait);

/* For calls that are counted without looking at their caller. */
uint32_t site_of_edge(const struct slot *slot);

uint32_t site_of_root(uint32_t object);

/* For a new arena. The stubs stay as they are. */
void sites_forget(void);
