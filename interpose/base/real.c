/* Both searches end at libc or the loader, and so pass only objects that are never unloaded. */
#include "interpose/base/real.h"

#include "interpose/base/freestanding.h"
#include "interpose/patch/dynamic.h"

void *real_from(const char *soname, const char *name)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		struct dynamic dynamic;

		dynamic_read(map, &dynamic);
		if (strcmp(dynamic.soname, soname) == 0)
			return dynamic_address(&dynamic, name);
	}
	return NULL;
}

void *real_next(const char *name)
{
	const struct link_map *map = _r_debug.r_map;

	while (map->l_ld != _DYNAMIC)
		map = map->l_next;
	for (map = map->l_next; map; map = map->l_next) {
		struct dynamic dynamic;

		dynamic_read(map, &dynamic);
		void *address = dynamic_address(&dynamic, name);

		if (address)
			return address;
	}
	/* The user preloaded libc ahead of the shim. */
	return real_from("libc.so.6", name);
}
