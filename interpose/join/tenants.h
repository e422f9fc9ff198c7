/*
 * The threads that have used an arena of a joined process. A thread keeps pointers into that arena
 * for as long as it sleeps, and hot stubs follow them unchecked. So an arena that is given up
 * leaves zeroes in its place, on which a stub comes to a hook; they go with its last tenant.
 */
#pragma once

#include "interpose/patch/tables.h"

struct tenant {
	_Alignas(64) uintptr_t inside; /* the program's stack pointer while it may use the arena */
	const struct local *owner;     /* NULL: this one is free */
	const struct arena *arena;     /* that its pointers lead into */
	uintptr_t outermost;           /* the highest stack pointer that it has called from */
	int32_t pid, tid;              /* 0 until it has had a block */
};

/* The calling thread's. NULL if there is no room. */
struct tenant *tenant_own(void);

/* Whether any thread of this process is using the arena. */
bool tenants_are_inside(int32_t pid);

/* Once none is, or can be: gives up the arena's memory. */
void tenants_release_arena(int32_t pid);
