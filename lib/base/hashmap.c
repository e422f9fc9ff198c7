/*
 * Open addressing, with each hash beside its entry's address. The recorder looks up every frame of
 * every sample here, and uthash's chains would take several cache misses for each.
 */
#include "lib/base/hashmap.h"

#include <stdlib.h>
#include <sys/param.h>

#include "lib/base/table.h"

#define FIRST_PLACES 8
#define CHUNK_ENTRIES_MAX 1024
#define USUAL_ENTRY_SIZE 128 /* a longer key says little of those to come */

struct entry {
	void *value;
	char key[];
};

struct place {
	struct entry *entry; /* NULL in a free one */
	uint32_t hash, size;
};

/* Entries are freed only together, so they are allocated together. */
struct chunk {
	struct chunk *earlier;
	size_t left;
	char bytes[]; /* taken from the end */
};

struct index {
	size_t count, mask;
	struct chunk *chunk;
	struct place places[]; /* at least a quarter are free */
};

/* Where the key is, or else where it would go. */
static struct place *find_place(struct index *index, const void *key, size_t size, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct place *place = &index->places[at & index->mask];

		if (!place->entry || (place->hash == hash && place->size == size &&
				      memcmp(place->entry->key, key, size) == 0))
			return place;
	}
}

static struct index *grow(struct index *old)
{
	size_t places = old ? 2 * (old->mask + 1) : FIRST_PLACES;
	struct index *index = mem_zeroed(1, sizeof(*index) + places * sizeof(*index->places));

	*index = (struct index){ old ? old->count : 0, places - 1, old ? old->chunk : NULL };
	for (size_t i = 0; old && i <= old->mask; i++) {
		const struct place *from = &old->places[i];

		if (from->entry)
			*find_place(index, from->entry->key, from->size, from->hash) = *from;
	}
	free(old);
	return index;
}

static struct entry *new_entry(struct index *index, size_t key_size)
{
	size_t size = sizeof(struct entry) + roundup(key_size, sizeof(void *));

	if (!index->chunk || index->chunk->left < size) {
		size_t room =
			size + MIN(size, USUAL_ENTRY_SIZE) * MIN(index->count, CHUNK_ENTRIES_MAX);
		struct chunk *chunk = mem_zeroed(1, sizeof(*chunk) + room);

		*chunk = (struct chunk){ index->chunk, room };
		index->chunk = chunk;
	}
	return (struct entry *)(index->chunk->bytes + (index->chunk->left -= size));
}

void *index_find(struct index *index, const void *key, size_t size)
{
	const struct entry *entry =
		index ? find_place(index, key, size, table_hash(key, size))->entry : NULL;

	return entry ? entry->value : NULL;
}

void **index_slot(struct index **index, const void *key, size_t size)
{
	if (!*index || 4 * (*index)->count >= 3 * (*index)->mask)
		*index = grow(*index);

	uint32_t hash = table_hash(key, size);
	struct place *place = find_place(*index, key, size, hash);

	if (!place->entry) {
		*place = (struct place){ new_entry(*index, size), hash, size };
		memcpy(place->entry->key, key, size);
		(*index)->count++;
	}
	return &place->entry->value;
}

void **index_pair_slot(struct index **index, const void *first, const void *second)
{
	char key[sizeof(first) + sizeof(second)];

	memcpy(key, &first, sizeof(first));
	memcpy(key + sizeof(first), &second, sizeof(second));
	return index_slot(index, key, sizeof(key));
}

void index_free(struct index **index, void (*free_value)(void *))
{
	size_t places = *index ? (*index)->mask + 1 : 0;

	for (size_t i = 0; i < places && free_value; i++)
		if ((*index)->places[i].entry)
			free_value((*index)->places[i].entry->value);
	for (struct chunk *chunk = places ? (*index)->chunk : NULL, *next; chunk; chunk = next) {
		next = chunk->earlier;
		free(chunk);
	}
	free(*index);
	*index = NULL;
}
