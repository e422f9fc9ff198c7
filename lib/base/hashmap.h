/* A hash table from a run of bytes to a pointer. A NULL pointer is an empty one. */
#pragma once

#include <stddef.h>

struct index;

/* The key's value, or NULL. */
void *index_find(struct index *index, const void *key, size_t size);

/* Where the key's value is kept, until index_free; the value is NULL at first. Copies the key. */
void **index_slot(struct index **index, const void *key, size_t size);

/* As index_slot, for a key made of two pointers. */
void **index_pair_slot(struct index **index, const void *first, const void *second);

/* Leaves the index empty. Calls free_value, unless that is NULL, on each value. */
void index_free(struct index **index, void (*free_value)(void *));
