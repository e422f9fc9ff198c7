/*
 * Names the descriptors that a thread waits on. The shim logs which one each call uses, and counts
 * the closings of that number; a name is read from /proc once, and holds until the next closing.
 */
#pragma once

#include <stdint.h>

struct block;
struct sight;
struct run;

/* For an arena_descriptor() of the thread's: a label, or 0 if it was closed unseen. */
int64_t descriptors_name(struct block *block, struct run *run, uint64_t descriptor);

/* The same, but only if it has been looked up before. */
int64_t descriptors_known(const struct block *block, uint64_t descriptor);

/* Looks up the one that the thread is using now, which may be closed as soon as the call ends. */
void descriptors_name_current(struct block *block, struct run *run);

/*
 * For a time blocked in the call that block_context_at() last found. A look that was taken
 * within it prevails, since not every closing is seen; without one, this fills in the descriptor.
 */
void descriptors_explain(struct block *block, struct run *run, struct sight *peek);
