/* Copies a recording that is still being written, as far as its calls have been read. */
#pragma once

struct error;
struct record;
struct recording;

/*
 * `path` must not exist, and after a failure does not. `last` is added to the calls, unless it is
 * NULL.
 */
int recording_copy(const struct recording *recording, const char *path, const struct record *last,
		   struct error *err);
