/*
 * V8's objects in a running process. Each is given by its tagged pointer, and any of these takes a
 * word that is none, since the collector may have moved or freed what it pointed to.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/runtimes/runtime.h"
#include "lib/runtimes/v8/build.h"

struct heap {
	const struct v8_build *build;
	const struct occasion *occasion;
};

static inline bool is_object(uint64_t word)
{
	return word % WORD_SIZE == 1;
}

static inline bool is_integer(uint64_t word)
{
	return !(uint32_t)word;
}

static inline int32_t integer_of(uint64_t word)
{
	return (int32_t)(word >> 32);
}

/* These give 0 for what cannot be read. */
uint64_t heap_word(const struct heap *heap, uint64_t object, uint64_t offset);
uint64_t heap_field(const struct heap *heap, uint64_t object, enum v8_fact offset);
uint32_t heap_length(const struct heap *heap, uint64_t array);
uint64_t heap_element(const struct heap *heap, uint64_t array, uint32_t index);

bool heap_is(const struct heap *heap, uint64_t object, enum v8_fact type);

/* Whether the objects that have this map are of the type. */
bool heap_describes(const struct heap *heap, uint64_t map, enum v8_fact type);

/* A copy of a byte array, which is empty if that cannot be read. */
struct heap_bytes {
	void *copy;
	struct cursor in;
};

struct heap_bytes heap_bytes(const struct heap *heap, uint64_t array);
struct heap_bytes heap_copy(const struct heap *heap, uint64_t address, size_t size);
void heap_bytes_free(struct heap_bytes *bytes);

/* A string's code units. */
struct heap_text {
	uint64_t address;
	uint32_t length, width;
};

/* False if it is no string, or is still in pieces. */
bool heap_text(const struct heap *heap, uint64_t string, struct heap_text *text);

/* In UTF-8, for the caller to free; NULL if it is no string, or is empty. */
char *heap_string(const struct heap *heap, uint64_t string);

/* The SharedFunctionInfo of a closure, even one that has just been moved; or 0. */
uint64_t heap_shared(const struct heap *heap, uint64_t closure);

/* The bytecode of a SharedFunctionInfo or of baseline code; or 0. */
uint64_t heap_bytecode(const struct heap *heap, uint64_t owner);
