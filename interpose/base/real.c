/* Both searches end at libc or the loader, and so pass only objects that are never unloaded. */
#include "interpose/base/real.h"

#include "interpose/base/freestanding.h"
#include "interpose/patch/dynamic.h"

bool real_is_last;

static bool has_soname(const struct link_map *map, const char *soname, struct dynamic *dynamic)
{
	dynamic_read(map, dynamic);
	return strcmp(dynamic->soname, soname) == 0;
}

static bool find_object(const char *soname, struct dynamic *dynamic)
{
	static const struct link_map *last_found;
	const struct link_map *map = __atomic_load_n(&last_found, __ATOMIC_RELAXED);

	if (map && has_soname(map, soname, dynamic))
		return true;
	for (map = _r_debug.r_map; map && !has_soname(map, soname, dynamic);)
		map = map->l_next;
	if (map)
		__atomic_store_n(&last_found, map, __ATOMIC_RELAXED);
	return map;
}

const struct link_map *real_own_map(void)
{
	const struct link_map *map = _r_debug.r_map;

	while (map->l_ld != _DYNAMIC)
		map = map->l_next;
	return map;
}

void *real_from(const char *soname, const char *name)
{
	struct dynamic dynamic;

	return find_object(soname, &dynamic) ? dynamic_address(&dynamic, name) : NULL;
}

void *real_variable(const char *soname, const char *name, size_t *size)
{
	struct dynamic dynamic;
	const ElfW(Sym) *symbol =
		find_object(soname, &dynamic) ? dynamic_find(&dynamic, dynamic_hash(name)) : NULL;

	*size = symbol ? symbol->st_size : 0;
	return symbol ? (void *)(dynamic.bias + symbol->st_value) : NULL;
}

void *real_next(const char *name)
{
	void *libcs = real_is_last ? real_from("libc.so.6", name) : NULL;

	if (libcs)
		return libcs;
	for (const struct link_map *map = real_own_map()->l_next; map; map = map->l_next) {
		struct dynamic dynamic;

		dynamic_read(map, &dynamic);
		void *address = dynamic_address(&dynamic, name);

		if (address)
			return address;
	}
	/* The user preloaded libc ahead of the shim. */
	return real_from("libc.so.6", name);
}
