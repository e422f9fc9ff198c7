/*
 * Lays each thread's time out as a row of segments that never overlap.
 *
 * A recording keeps sums for each epoch, the longer stretches off the CPU, and samples. A stretch
 * is placed exactly. A sample claims the time around it. The rest of the epoch's sums is spread
 * over what is still free: its amounts are measured, but its place within the epoch is not.
 */
#pragma once

#include "lib/analysis/overview/grid.h"
#include "lib/profile/timeline.h"

struct error;

/* What the states of a recording are. */
enum grid_basis {
	BY_ACTIVITY,  /* the component while on the CPU, and the kind of wait while off it */
	BY_COMPONENT, /* on and off the CPU together */
	BY_STATE,     /* one for each enum state_kind */
};

struct segment {
	const struct thread *thread;
	int64_t start_ns, end_ns; /* from the start of the run, or of the job */
	enum state_kind kind;
	const struct component *component;
	const char *function; /* as linked: the one sampled, or the call it was in; may be NULL */
	const struct site *site;   /* its context; NULL where no shim saw the thread */
	const struct stack *stack; /* of its sample or its wait; may be NULL */
	bool at_lock; /* of STATE_LOCK_WAIT: a lock proper, and no wait of an idle worker */
	bool exact;   /* both of its ends were measured */
};

/* A thread's segments come in order. What they point to is the profile's. */
typedef void segment_handler(void *context, const struct segment *segment);

/* Selects one run, the first unless another is, and lays it out. Fails if nothing tells its times.
 */
int segments_lay(struct profile *profile, segment_handler *handler, void *context,
		 struct error *err);

/* What to tell the user if that left runs out; else NULL. */
const char *segments_note(const struct profile *profile);

/* It lasts as long as the profile. */
const char *segment_state_name(const struct segment *segment, enum grid_basis basis);
