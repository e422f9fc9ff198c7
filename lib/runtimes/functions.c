#include "lib/runtimes/functions.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* FNV-1a. */
static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
	return hash;
}

const struct runtime_function *functions_get(struct functions *functions, const char *name,
					     const char *file, uint32_t first_line)
{
	CLEANUP(freep) char *key = mem_format("%u %zu %s%s", first_line, strlen(name), name, file);
	void **slot = index_slot(&functions->by_key, key, strlen(key));

	if (!*slot) {
		struct runtime_function *function = *slot = NEW(struct runtime_function);

		*function =
			(struct runtime_function){ functions->all.n, hash_of(key), mem_string(name),
						   mem_string(file), first_line };
		*vec_add(&functions->all) = function;
	}
	return *slot;
}

void functions_free(struct functions *functions)
{
	vec_each(function, &functions->all) {
		free((*function)->name);
		free((*function)->file);
		free(*function);
	}
	vec_free(&functions->all);
	index_free(&functions->by_key, NULL);
}
