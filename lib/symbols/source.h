/* Source files: what they are called, and whether they have changed. */
#pragma once

#include <stdint.h>

struct source_state {
	int64_t size;        /* -1 if the path is relative, or no regular file that can be read */
	int64_t hash;        /* as in a record_source */
	int64_t modified_ns; /* CLOCK_REALTIME */
};

/* Reads the file. It is the one that was recorded if size and hash are its record_source's. */
struct source_state source_read_state(const char *path);

/*
 * The one spelling, for the caller to free, of a file that a compiler in `folder` called `file`:
 * without "." and "..", and absolute if either of the two is.
 */
char *source_path(const char *folder, const char *file);
