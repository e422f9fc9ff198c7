/* Pausing and resuming both observers. What they tell of the time between is dropped. */
#pragma once

#include "sampler/run.h"

struct events;
struct tasks;

/* Tells the shims and the kernel. `events` may be NULL. */
void pausing_announce(struct run *run, struct events *events, bool paused);

/* With all read up to now, and before the tasks write the last epoch that is recorded. */
void pausing_end_stretches(struct run *run, struct tasks *tasks, int64_t now_ns);

/* Perf tells only of changes, so this asks which tasks are blocked as recording begins. */
void pausing_find_blocked(struct run *run, struct tasks *tasks, int64_t now_ns);

/* Takes from the rows of an epoch, before they are written, all that lies in a pause. */
void pausing_trim(struct run *run);

/* Whether something that began at this time has been recorded whole. */
static inline bool pausing_covers(const struct run *run, int64_t start_ns)
{
	return !run->paused && start_ns >= run->resumed_ns;
}
