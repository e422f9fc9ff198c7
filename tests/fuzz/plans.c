/* Takes any bytes as the cache's plans, and then as those that a program has left in the arena. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/symbols/cache.h"
#include "sampler/arena/kept_plans.h"
#include "sampler/arena/sharing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

uint32_t arena_mapped = sizeof(struct arena);

static struct arena arena;
static struct cached input;

bool cache_find(const char *name, const char *key, struct cached *out)
{
	(void)name, (void)key;
	*out = input;
	return true;
}

/* What is kept must be whole plans. */
void cache_keep(const char *name, const char *key, const void *bytes, size_t size)
{
	size_t at = 0;

	(void)name, (void)key;
	while (at < size)
		at += plan_bytes(((const struct arena_plan *)((const char *)bytes + at))->count);
	if (at != size)
		abort();
}

void cache_release(struct cached *cached)
{
	*cached = (struct cached){ 0 };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = (struct cached){ (void *)data, size };
	arena.entry_bytes = sizeof(struct arena_entry);
	memset(arena.plans, 0, sizeof(arena.plans));
	kept_plans_load(&arena);
	memcpy(arena.entries + sizeof(struct arena_entry), data, MIN(size, PLAN_ROOM));
	kept_plans_save(&arena);
	return 0;
}
