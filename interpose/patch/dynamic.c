#include "interpose/patch/dynamic.h"

#include "interpose/base/freestanding.h"

#define VERSION_HIDDEN 0x8000

/* The loader relocates some entries and not others, and none in a read-only section. */
static void *pointer(const struct dynamic *dynamic, const ElfW(Dyn) * entry)
{
	uintptr_t value = entry->d_un.d_ptr;

	return (void *)(value < dynamic->bias ? value + dynamic->bias : value);
}

static void read_entry(struct dynamic *out, const ElfW(Dyn) * entry)
{
	switch (entry->d_tag) {
	case DT_STRTAB:
		out->strings = pointer(out, entry);
		break;
	case DT_SYMTAB:
		out->symbols = pointer(out, entry);
		break;
	case DT_VERSYM:
		out->versions = pointer(out, entry);
		break;
	case DT_GNU_HASH:
		out->gnu_hash = pointer(out, entry);
		break;
	case DT_HASH:
		out->sysv_hash = pointer(out, entry);
		break;
	case DT_JMPREL:
		out->plt_relocations = pointer(out, entry);
		break;
	case DT_PLTRELSZ:
		out->plt_relocation_count = entry->d_un.d_val / sizeof(ElfW(Rela));
		break;
	case DT_RELA:
		out->relocations = pointer(out, entry);
		break;
	case DT_RELASZ:
		out->relocation_count = entry->d_un.d_val / sizeof(ElfW(Rela));
		break;
	case DT_PLTGOT:
		out->plt_got = pointer(out, entry);
		break;
	default:
		break;
	}
}

void dynamic_read(const struct link_map *map, struct dynamic *out)
{
	const ElfW(Dyn) *soname = NULL;
	size_t relative = 0;

	*out = (struct dynamic){ .bias = map->l_addr, .entries = map->l_ld, .soname = "" };
	for (out->end = map->l_ld; out->end->d_tag != DT_NULL; out->end++) {
		read_entry(out, out->end);
		if (out->end->d_tag == DT_SONAME)
			soname = out->end;
		if (out->end->d_tag == DT_RELACOUNT)
			relative = out->end->d_un.d_val;
	}
	if (soname && out->strings)
		out->soname = out->strings + soname->d_un.d_val;
	/* Relative relocations come first, and can be most of them. None is of interest. */
	if (relative <= out->relocation_count) {
		out->relocations += relative;
		out->relocation_count -= relative;
	}
}

struct hashed_name dynamic_hash(const char *name)
{
	uint32_t hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	return (struct hashed_name){ .text = name, .hash = hash };
}

/* Keeps the symbol in *best if it defines the name. True if no better one can follow. */
static bool consider(const struct dynamic *dynamic, uint32_t index, const char *name,
		     const ElfW(Sym) * *best)
{
	const ElfW(Sym) *symbol = &dynamic->symbols[index];

	if (symbol->st_shndx == SHN_UNDEF || strcmp(dynamic->strings + symbol->st_name, name) != 0)
		return false;
	*best = symbol;
	return !dynamic->versions || !(dynamic->versions[index] & VERSION_HIDDEN);
}

static const ElfW(Sym) * find_gnu(const struct dynamic *dynamic, struct hashed_name name)
{
	const uint32_t *table = dynamic->gnu_hash;
	uint32_t bucket_count = table[0], first = table[1], filter_words = table[2];
	const uint64_t *filter = (const uint64_t *)(table + 4);
	const uint32_t *buckets = (const uint32_t *)(filter + filter_words);
	const ElfW(Sym) *best = NULL;

	if (!bucket_count)
		return NULL;
	uint64_t word = filter[name.hash / 64 & (filter_words - 1)];

	if (!(word >> name.hash % 64 & word >> (name.hash >> table[3] % 32) % 64 & 1))
		return NULL;
	for (uint32_t index = buckets[name.hash % bucket_count]; index; index++) {
		uint32_t link = buckets[bucket_count + index - first];

		if ((link | 1) == (name.hash | 1) && consider(dynamic, index, name.text, &best))
			break;
		if (link & 1)
			break;
	}
	return best;
}

static const ElfW(Sym) * find_sysv(const struct dynamic *dynamic, const char *name)
{
	uint32_t bucket_count = dynamic->sysv_hash[0], hash = 0;
	const uint32_t *buckets = dynamic->sysv_hash + 2;
	const ElfW(Sym) *best = NULL;

	for (const char *at = name; *at; at++) {
		hash = (hash << 4) + (unsigned char)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;

	while (index && !consider(dynamic, index, name, &best))
		index = buckets[bucket_count + index];
	return best;
}

const ElfW(Sym) * dynamic_find(const struct dynamic *dynamic, struct hashed_name name)
{
	if (dynamic->gnu_hash)
		return find_gnu(dynamic, name);
	return dynamic->sysv_hash ? find_sysv(dynamic, name.text) : NULL;
}

/* A hash table holds all but the lowest bit of each name's hash, so few names need be read. */
bool dynamic_shares(const struct dynamic *dynamic, const struct dynamic *other, uint32_t index)
{
	const uint32_t *table = other->gnu_hash;
	const char *name = other->strings + other->symbols[index].st_name;

	if (!table || index < table[1] || !dynamic->gnu_hash)
		return dynamic_find(dynamic, dynamic_hash(name));
	uint32_t hash = table[4 + 2 * table[2] + table[0] + index - table[1]];

	return find_gnu(dynamic, (struct hashed_name){ name, hash | 1 }) ||
	       find_gnu(dynamic, (struct hashed_name){ name, hash & ~1U });
}

void *dynamic_address(const struct dynamic *dynamic, const char *name)
{
	const ElfW(Sym) *symbol = dynamic_find(dynamic, dynamic_hash(name));

	if (!symbol || ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return NULL;
	return (void *)(dynamic->bias + symbol->st_value);
}
