/*
 * Completes a chain whose copy of the stack ended before the root.
 *
 * The rest is read from the process, some milliseconds after the sample. By then the thread may
 * have left those frames and built others, so that look is believed only if:
 *  - it has the copy's outermost return addresses in the same places;
 *  - each call in it can reach the function below it;
 *  - it agrees, up to the root, with what was there before the sample;
 *  - no look of late has had the same inner frames under other outer ones.
 */
#pragma once

#include "lib/unwind/walk.h"

void histories_forget(struct history **histories, uint32_t tid);
void histories_free(struct history **histories);

/* Remembers a walk that reached the root within its copy. */
void stitch_note_rooted(const struct walk *walk, uint32_t tid, uint64_t round);

/*
 * Runs on a walk that lacked memory, or leaves its chain as it was and returns false. The process
 * is read once in each `round`, which must have begun after the sample was taken.
 */
bool stitch(struct walker *walker, struct walk *walk, uint32_t tid, uint64_t round);
