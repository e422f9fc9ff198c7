/* An index of the functions in one unit of DWARF, inlined ones too. Private to lib/symbols/. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "lib/base/vec.h"

#define SCOPE_NONE UINT32_MAX

/* Linkers write 0 for the address of dropped code, or 1 where 0 would end a list. */
#define DROPPED_MAX 1

/* Code that belongs to something. Extents may nest and overlap. */
struct extent {
	uint64_t start, end;
	uint32_t owner;
	uint32_t outer; /* the nearest earlier extent that reaches past `start`, or SCOPE_NONE */
};

typedef VEC(struct extent) extent_list;

/*
 * Adds the code of an entry, and says whether it has any. The linker leaves code that it dropped at
 * address 0: that is not added.
 */
bool extents_add(extent_list *extents, Dwarf_Die *die, uint32_t owner);

/* Prepares for extents_find, once all are added. */
void extents_settle(extent_list *extents);

/* The lowest and the highest owner of an address. False if it has none. */
bool extents_find(const extent_list *extents, uint64_t address, uint32_t *lowest,
		  uint32_t *highest);

/* A function, an inlined call, or a namespace or type around one. */
struct scope {
	void *entry;
	uint32_t parent;
};

struct scopes {
	Dwarf_Die root;
	VEC(struct scope) all; /* in the unit's order, so each comes after its parent */
	extent_list extents;
};

enum scopes_depth {
	SCOPES_ALL,
	SCOPES_OUTLINE, /* the root's children, and not theirs */
};

/* Reads a unit or a function. Keeps only the scopes that have code, or that a name is made from. */
struct scopes *scopes_read(const Dwarf_Die *root, enum scopes_depth depth);

void scopes_free(struct scopes *scopes);

Dwarf_Die scopes_die(const struct scopes *scopes, uint32_t scope);

/* The scope that an entry of the unit lies in, or SCOPE_NONE. */
uint32_t scopes_parent_of(const struct scopes *scopes, const Dwarf_Die *die);
