/*
 * Keeps what every recording would otherwise work out anew, in $XDG_CACHE_HOME/scaler. There is one
 * file for each name, and the oldest give way to the new. Where it cannot be used, there are only
 * misses.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeroes is an empty one. The bytes are a private copy, and as untrusted as any file's. */
struct cached {
	void *bytes;
	size_t size;
};

/* `key` says what the content was made from, such as a build id. An empty one matches nothing. */
bool cache_find(const char *name, const char *key, struct cached *out);

/* Replaces whatever had the name. */
void cache_keep(const char *name, const char *key, const void *bytes, size_t size);

void cache_release(struct cached *cached);
