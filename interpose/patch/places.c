#include "interpose/patch/places.h"

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"

#define PLACES_PER_PAGE (ARENA_PAGE / sizeof(uint32_t) - 2)

struct places_page {
	uint32_t next, count;
	uint32_t offsets[PLACES_PER_PAGE];
};

static uint32_t add_to_sum(uint32_t sum, uint32_t value)
{
	sum = (sum ^ value) * 0x9e3779b1;
	return sum ^ sum >> 15;
}

struct places places_begin(const struct module *module, const struct slot *first, size_t count)
{
	struct places places = { .published = module->scanned,
				 .sum = add_to_sum(1, (uint32_t)module->text_size) };

	for (size_t i = 0; i < count; i++)
		places.sum = add_to_sum(places.sum,
					(uint32_t)((uintptr_t)first[i].home - module->start));
	return places;
}

/* Pages are counted, since a damaged list may be a ring. */
void places_each(const struct places *places, void (*take)(uint32_t offset, void *context),
		 void *context)
{
	uint32_t next = places->first_page;

	for (uint32_t left = store_mapped / ARENA_PAGE;
	     left && next && next <= store_mapped - ARENA_PAGE; left--) {
		const struct places_page *page = store_at(next & -ARENA_PAGE);

		for (size_t i = 0; i < page->count && i < PLACES_PER_PAGE; i++)
			take(page->offsets[i], context);
		next = page->next;
	}
}

static void sum_up(uint32_t offset, void *sum)
{
	*(uint32_t *)sum = add_to_sum(*(uint32_t *)sum, offset);
}

bool places_recall(struct places *places)
{
	uint64_t word =
		places->published ? __atomic_load_n(places->published, __ATOMIC_ACQUIRE) : 0;
	struct places found = { .sum = places->sum, .first_page = (uint32_t)word };

	places_each(&found, sum_up, &found.sum);
	if (word && found.sum == word >> 32) {
		*places = found;
		return true;
	}
	if (word)
		places->published = NULL;
	return false;
}

void places_add(struct places *places, uintptr_t offset)
{
	if (!places->published)
		return;
	if (!places->last_page || places->last_page->count >= PLACES_PER_PAGE) {
		/* The threads have the greater need. */
		uint32_t page =
			arena->used < store_mapped - store_mapped / 8 ? store_take(BLOCK_PAGE) : 0;

		if (!page) {
			places->published = NULL;
			return;
		}
		*(places->last_page ? &places->last_page->next : &places->first_page) = page;
		places->last_page = store_at(page);
	}
	places->last_page->offsets[places->last_page->count++ % PLACES_PER_PAGE] = (uint32_t)offset;
	places->sum = add_to_sum(places->sum, (uint32_t)offset);
}

void places_publish(const struct places *places)
{
	if (places->published)
		__atomic_store_n(places->published,
				 (uint64_t)places->sum << 32 | places->first_page,
				 __ATOMIC_RELEASE);
}
