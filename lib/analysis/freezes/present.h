/* What each thread is doing where a recording stops, whom it waits for, and which are deadlocked.
 */
#pragma once

#include "lib/analysis/hot/paths.h"
#include "lib/profile/timeline.h"

enum doing {
	DOING_RUNNING,
	DOING_RUNNABLE,
	DOING_BLOCKED,
	DOING_STOPPED, /* by a signal, or a debugger */
	DOINGS
};

struct presence {
	const struct thread *thread;
	enum doing doing;
	struct site *site;         /* its context; may be NULL */
	const struct stack *stack; /* of its wait, or else of its last sample; may be NULL */

	/* Of a thread that is blocked. */
	enum wait_kind kind;
	double waited_ns;   /* NAN for a thread that goes from one short wait to the next */
	bool began_before;  /* the recording did, so it has waited longer */
	const char *name;   /* of the descriptor; may be NULL */
	int64_t object;     /* a lock's or a futex's address, or 0 */
	int64_t holder_tid; /* of a lock's holder, or of what it joins; or 0 */
	const struct presence *holder; /* NULL if that has ended, or is not recorded */

	size_t cycle; /* of threads that wait for each other, from 1; or 0 */
	bool hung;    /* every thread of its process waits for another, with no time limit */
};

/* It points into its profile. */
struct present {
	VEC(struct presence) threads; /* those alive, in the profile's order */
	size_t cycles;
	size_t counts[DOINGS];
};

/* The profile is of one run. */
void present_init(struct present *present, const struct profile *profile);
void present_release(struct present *present);

/* Replaces the list's contents; it is empty if nothing is known. */
void presence_path(const struct presence *presence, spot_list *path);
