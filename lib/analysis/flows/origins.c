#include "lib/analysis/flows/origins.h"

#include "lib/analysis/devices/devices.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

void *origins_find(struct origins *origins, size_t size, const char *name, const struct site *site,
		   const struct stack *stack)
{
	const void *key[] = { name, site, stack };
	void **known = index_slot(&origins->by_stack, key, sizeof(key));
	spot_list path = { 0 };

	if (*known)
		return *known;
	devices_path(site, stack, &path);

	const struct spot *own = path_own_spot(&path) ?: &(struct spot){ 0 };
	/* Without lines, only the site tells two in one function apart. */
	const void *place = own->line ? NULL : site->location;
	CLEANUP(freep)
	char *line = mem_format("%s %p %d %s", name, place, own->line,
				own->file ? own->file->path : own->function ?: "");
	void **slot = index_slot(&origins->by_line, line, strlen(line));

	if (*slot) {
		vec_free(&path);
	} else {
		*slot = *vec_add(&origins->all) = mem_zeroed(1, size);
		*(struct origin *)*slot = (struct origin){ name, site, path };
	}
	return *known = *slot;
}

void origins_release(struct origins *origins)
{
	profile_each(sum, &origins->all) {
		vec_free(&((struct origin *)sum)->path);
		free(sum);
	}
	vec_free(&origins->all);
	index_free(&origins->by_stack, NULL);
	index_free(&origins->by_line, NULL);
}
