#include "lib/analysis/flows/origins.h"

#include <inttypes.h>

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
	/* Without lines, only the call's instruction tells two in one function apart. */
	const struct location *call = own->line ? NULL : site->location;
	const void *caller = call ? call->function : NULL;
	uint64_t offset = call ? call->offset : 0;
	CLEANUP(freep)
	char *line = mem_format("%s %p %" PRIx64 " %d %s", name, caller, offset, own->line,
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

const char *origin_within(const struct origin *origin)
{
	const struct spot *own = path_own_spot(&origin->path);

	return !(own && own->line) && origin->site->function ? origin->site->function->name : NULL;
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
