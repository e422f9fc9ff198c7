/* The dynamic section of a loaded object, and its symbols. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct dynamic {
	uintptr_t bias; /* added to the file's addresses */
	ElfW(Dyn) * entries, *end;
	const char *strings, *soname;
	const ElfW(Sym) * symbols;
	const ElfW(Half) * versions;
	const uint32_t *gnu_hash, *sysv_hash;
	ElfW(Rela) * plt_relocations, *relocations;
	size_t plt_relocation_count, relocation_count;
	const uintptr_t *plt_got;
};

void dynamic_read(const struct link_map *map, struct dynamic *out);

/* A name with its hash, for looking up in many objects. */
struct hashed_name {
	const char *text;
	uint32_t hash;
};

struct hashed_name dynamic_hash(const char *name);

/* The object's definition of the name, or NULL. Of several versions, the default. */
const ElfW(Sym) * dynamic_find(const struct dynamic *dynamic, struct hashed_name name);

/* Whether the object defines the name that `other` defines as its symbol `index`. */
bool dynamic_shares(const struct dynamic *dynamic, const struct dynamic *other, uint32_t index);

/* The address of the object's definition, or NULL. An IFUNC counts as none. */
void *dynamic_address(const struct dynamic *dynamic, const char *name);
