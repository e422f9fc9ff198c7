/* What --request, --progress and --focus want of each edge. */
#pragma once

#include "interpose/patch/tables.h"

enum interest {
	/* The user's patterns give these, one for each enum trace_use. */
	INTEREST_REQUEST = 1 << TRACE_REQUEST,
	INTEREST_FIRST = 1 << TRACE_FIRST,
	INTEREST_LAST = 1 << TRACE_LAST,
	INTEREST_PROGRESS = 1 << TRACE_PROGRESS,
	INTEREST_FOCUS = 1 << TRACE_FOCUS,

	INTEREST_KNOWN = 1,
	INTEREST_POLL = 1 << TRACE_USES,   /* where an event loop waits for work */
	INTEREST_NESTED = 2 << TRACE_USES, /* made within a focused call */
	INTEREST_FLOOD = 4 << TRACE_USES,  /* ... too often to time each */
};

#pragma GCC visibility push(hidden)
extern uint16_t interests[ARENA_MAX_IDS];
extern bool interests_in_use; /* until then, no page of the table need be touched */
#pragma GCC visibility pop

unsigned interest_find(uint32_t edge);

static inline unsigned interest_in(uint32_t edge)
{
	unsigned known = __atomic_load_n(&interests[edge % ARENA_MAX_IDS], __ATOMIC_RELAXED);

	return known ? known : interest_find(edge);
}

static inline void interest_add(uint32_t edge, unsigned interest)
{
	if (!interests_in_use)
		interests_in_use = true;
	__atomic_or_fetch(&interests[edge % ARENA_MAX_IDS], interest, __ATOMIC_RELAXED);
}

/* Whether every call of the edge must be timed, however hot it is. */
bool interest_needs_timing(uint32_t edge);
