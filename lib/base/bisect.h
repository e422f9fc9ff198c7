/* Searches a sorted list by the function that sorted it. For one field, vec.h has count_upto. */
#pragma once

#include <stddef.h>

static inline size_t bisect_items(const void *items, size_t count, size_t size, const void *key,
				  int (*order)(const void *, const void *))
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (order((const char *)items + middle * size, key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* How many items do not sort after `key`, which points to one like them. */
#define bisect(list, key, order) \
	bisect_items((list)->at, (list)->n, sizeof(*(list)->at), key, order)
