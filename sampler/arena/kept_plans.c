#include "sampler/arena/kept_plans.h"

#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/symbols/cache.h"
#include "sampler/arena/sharing.h"

#define NAME "plans"
#define KEY "arena_plan"
#define MOST_BYTES (128U << 10) /* every run loads them all */

/* The plans lie end to end, the newest first. */
struct shelf {
	size_t used;
	_Alignas(struct arena_plan) char bytes[MOST_BYTES];
};

/* Copies the plan at this offset, if it lies within `size` and fits. Its writer may still run. */
static struct arena_plan *shelve(struct shelf *shelf, const char *bytes, size_t size, size_t at)
{
	struct arena_plan head, *copy = (struct arena_plan *)(shelf->bytes + shelf->used);

	if (at + sizeof(head) > size)
		return NULL;
	memcpy(&head, bytes + at, sizeof(head));
	size_t length = plan_bytes(head.count);

	if (length > size - at || length > MOST_BYTES - shelf->used)
		return NULL;
	memcpy(copy, bytes + at, length);
	*copy = head;
	shelf->used += length;
	return copy;
}

static void shelve_cached(struct shelf *shelf)
{
	CLEANUP(cache_release) struct cached cached = { 0 };
	const struct arena_plan *plan;

	cache_find(NAME, KEY, &cached);
	for (size_t at = 0; (plan = shelve(shelf, cached.bytes, cached.size, at));)
		at += plan_bytes(plan->count);
}

static struct shelf *shelf_new(void)
{
	struct shelf *shelf = mem_resize(NULL, 1, sizeof(*shelf));

	shelf->used = 0;
	return shelf;
}

void kept_plans_load(struct arena *arena)
{
	CLEANUP(freep) struct shelf *shelf = shelf_new();

	if (arena_mapped < sizeof(*arena))
		return;
	shelve_cached(shelf);
	memcpy(arena->entries + arena->entry_bytes, shelf->bytes, shelf->used);
	for (size_t end = arena->entry_bytes + shelf->used; arena->entry_bytes < end;) {
		struct arena_plan *plan = (void *)(arena->entries + arena->entry_bytes);
		uint32_t *bucket = &arena->plans[plan->key % PLAN_BUCKETS];

		plan->kind = PLAN_KEPT;
		plan->next = *bucket;
		*bucket = arena->entry_bytes;
		arena->entry_bytes += plan_bytes(plan->count);
	}
}

void kept_plans_save(const struct arena *arena)
{
	CLEANUP(freep) struct shelf *shelf = shelf_new();

	for (size_t bucket = 0; bucket < PLAN_BUCKETS && arena_mapped >= sizeof(*arena); bucket++) {
		uint32_t at = __atomic_load_n(&arena->plans[bucket], __ATOMIC_ACQUIRE);
		struct arena_plan head;

		for (int left = PLAN_CHAIN; left && at && at < PLAN_ROOM; left--, at = head.next) {
			memcpy(&head, arena->entries + at, sizeof(head));
			if (head.kind == PLAN_LASTING)
				shelve(shelf, arena->entries, ARENA_ENTRY_BYTES, at);
		}
	}
	if (!shelf->used)
		return;
	shelve_cached(shelf);
	cache_keep(NAME, KEY, shelf->bytes, shelf->used);
}
