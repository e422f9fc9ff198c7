/* The inputs that have been read, so that however many views ask for one, it is read once. */
#pragma once

#include "lib/analysis/scaling/scaling.h"
#include "lib/profile/load/load.h"

struct shelved {
	char *paths;
	struct profile *profile;
	struct study study; /* has no profile until it is asked for */
};

/* All zeroes is an empty one. */
typedef VEC(struct shelved *) shelf;

/* Adds an entry without a profile, if the paths are new. */
struct shelved *shelf_find(shelf *inputs, const char *const *paths, size_t count);
void shelf_release(shelf *inputs);
