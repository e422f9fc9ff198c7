/* Learning, at a slot's first calls, which edge it is and how to treat it. */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

static inline enum slot_mode slot_mode(const struct slot *slot)
{
	return __atomic_load_n(&slot->mode, __ATOMIC_ACQUIRE);
}

const char *slot_name(const struct slot *slot);

/*
 * For a slot that is SLOT_UNBOUND or SLOT_PROVISIONAL. Threads may race, and reach the same result.
 * Returns false if the present call is to be let through uncounted.
 */
bool slot_bind(struct slot *slot);

/* After a call through a SLOT_PROVISIONAL slot: takes the loader's answer, if there is one. */
void slot_confirm(struct slot *slot);

/* Sends the slot's calls to this code; 0 sends them to hook_enter() again. */
void slot_route(struct slot *slot, uintptr_t code);

/* NULL if the arena has no room. */
struct arena_entry *edge_entry(uint32_t caller, uint32_t callee, const char *symbol);

/* The id of an edge, or 0 if the arena has no room. */
uint32_t edge_intern(uint32_t caller, uint32_t callee, const char *symbol);
