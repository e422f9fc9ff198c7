/*
 * Keeps a profile of the last seconds of a recording that is being written. Each update reads only
 * what was added. Names, stacks and threads pile up until --max-size next folds the recording, and
 * then the reading starts afresh: so that bound is also one on memory and on time.
 */
#pragma once

#include "lib/formats/recording/limits.h"
#include "lib/profile/profile.h"

/* A shorter window might miss a long wait altogether. */
#define FOLLOW_WINDOW_LEAST_NS (2 * HELD_GAP_NS)

struct error;
struct follower;

struct follower *follower_new(const char *path, int64_t window_ns);

/*
 * The profile is the follower's, and lasts until the next update. It has no requests, and none of
 * the sums over a whole run. It is NULL while the recording has no interval yet.
 */
int follower_update(struct follower *follower, struct profile **out, struct error *err);

/* Writes all that the last update had read as a complete recording, in a new folder. */
int follower_save(const struct follower *follower, const char *path, struct error *err);

/* Accepts NULL. */
void follower_free(struct follower *follower);
