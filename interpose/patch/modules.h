/* The objects loaded in this process. Only scan.c changes the table; anyone may read it. */
#pragma once

#include "interpose/patch/dynamic.h"

#define MAX_MODULES 8192

struct module {
	uintptr_t start, size;     /* a size of 0: this entry is free */
	uintptr_t text, text_size; /* spans its executable segments */
	struct dynamic dynamic;
	const ElfW(Phdr) * segments;
	size_t segment_count;
	const struct link_map *map, *scope; /* scope: the first object of its namespace */
	const char *path, *name;            /* as loaded, and its base name */
	uint32_t soname_hash;
	uint32_t object;
	uint64_t identity;         /* a hash of its path and build id; 0 if it has none */
	struct module *next_added; /* by the same scan */
	uint32_t first_slot, slot_room, slot_count; /* the first two outlast the object */
	uintptr_t near_page, near_size;             /* for redirect_calls() */
	uint32_t seen;                              /* by which scan */
	bool permanent;                             /* loaded at start-up */
	uint8_t runtime; /* its place in adapters/offer.c, from 1; or 0 */
	bool is_shim, is_system, is_marked, is_patched;
	bool is_mirrored;  /* its near_page lies as its GOT does */
	bool is_outdated;  /* its ids are those of an earlier arena */
	uint32_t searched; /* bytes of its code, if redirect_calls() was cut short; else 0 */
};

#pragma GCC visibility push(hidden)
extern struct module modules[MAX_MODULES]; /* the executable is the first */
extern uint32_t module_count;
#pragma GCC visibility pop

static inline bool module_has_code_at(const struct module *module, uintptr_t address)
{
	return address - module->text < module->text_size;
}

/* The object whose code holds the address, or NULL. */
struct module *module_at(uintptr_t address);

/* The loaded segment that holds the address, or NULL. */
const ElfW(Phdr) * module_segment(const struct module *module, uintptr_t address);

/* The first program header of a type, or NULL. */
const ElfW(Phdr) * module_header(const struct module *module, uint32_t type);

/* The content of the first note with this name and type, and its size; or NULL. */
const void *module_note(const struct module *module, const char *name, uint32_t type, size_t *size);

/*
 * The object in which the loader will probably find the caller's symbol, or NULL. It looks only
 * where no other thread can unload: in the start-up objects, the caller and what that needs.
 */
struct module *module_defining(struct module *caller, const char *symbol);

/* After a first scan that came late: marks the executable, what it needs, and all in between. */
void modules_find_permanent(void);
