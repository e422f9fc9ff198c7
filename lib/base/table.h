/* Hash tables: uthash, with this project's way of running out of memory. */
#pragma once

#include "lib/base/memory.h"

#include <stdint.h>
#include <string.h>

/* Most keys are a few integers, for which uthash's own function takes longer than the search. */
static inline unsigned table_hash(const void *key, size_t size)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	const unsigned char *at = key;
	uint64_t hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = (hash ^ word) * odd;
		hash ^= hash >> 32;
	}
	for (word = 0; size; size--)
		word = word << 8 | at[size - 1];
	hash = (hash ^ word) * odd;
	return (unsigned)((hash ^ hash >> 32) * odd >> 32);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = table_hash(key, size))

#include <uthash.h>

/* Empties a table whose handle is `hh`, and calls `release` on each entry. */
#define TABLE_FREE(table, release)                         \
	do {                                               \
		__typeof__(table) entry_ = (table), next_; \
		HASH_CLEAR(hh, table);                     \
		for (; entry_; entry_ = next_) {           \
			next_ = entry_->hh.next;           \
			release(entry_);                   \
		}                                          \
	} while (0)
