#include "lib/base/hashmap.h"

#include "lib/base/table.h"

struct index {
	UT_hash_handle hh;
	void *value;
	char key[];
};

static struct index *find_entry(struct index *index, const void *key, size_t size)
{
	struct index *entry;

	HASH_FIND(hh, index, key, size, entry);
	return entry;
}

void *index_find(struct index *index, const void *key, size_t size)
{
	struct index *entry = find_entry(index, key, size);

	return entry ? entry->value : NULL;
}

void **index_slot(struct index **index, const void *key, size_t size)
{
	struct index *entry = find_entry(*index, key, size);

	if (!entry) {
		entry = mem_zeroed(1, sizeof(*entry) + size);
		memcpy(entry->key, key, size);
		HASH_ADD_KEYPTR(hh, *index, entry->key, size, entry);
	}
	return &entry->value;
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
	for (struct index *entry = *index; entry && free_value; entry = entry->hh.next)
		free_value(entry->value);
	TABLE_FREE(*index, free);
}
