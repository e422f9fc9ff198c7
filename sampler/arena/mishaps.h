/* What the shims could not do in the usual way: calls that no thread counted, and troubles. */
#pragma once

#include "sampler/run.h"

struct options;

struct mishaps {
	uint32_t troubles_read;
	uint64_t strays_read;
	VEC(struct arena_strays) strays; /* by edge */
};

void mishaps_tell_ignored(struct run *run, const struct options *options);

/* Writes what is new. Stray calls go to the given thread, since their own is not known. */
void mishaps_write(struct mishaps *mishaps, struct run *run, int64_t thread);

/* Adds the notes that sum up a run, and frees. */
void mishaps_finish(struct mishaps *mishaps, struct run *run);
