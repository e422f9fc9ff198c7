/*
 * Stretches in which a thread made no progress, what all threads were in meanwhile, and deadlocks.
 * docs/guide/long-runs.md has the rules.
 */
#pragma once

#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/profile/timeline.h"

#define FREEZES_DESCRIBED 100

/* What one thread did during a freeze. */
struct witness {
	const struct thread *thread;
	bool frozen;
	const struct site *site;         /* where most of its time went */
	const struct function *function; /* where most of its samples fell; may be NULL */
	double site_ns, time_ns, blocked_ns, preempted_ns;
	double calls; /* other than of waiting functions */

	/* Of its longest wait. */
	double waited_ns;
	const char *file;               /* that it waited for; may be NULL */
	int64_t object;                 /* a lock's address, or 0 */
	const struct thread *holder;    /* of that lock, or the thread that it joins; may be NULL */
	const struct site *holder_site; /* the call that let the lock go; may be NULL */
	int64_t holder_tid;             /* without a holder: the ended thread that the lock names */
	bool still_waits;               /* for that holder, as the freeze's record ends */
	size_t cycle;                   /* the deadlock that it is part of, from 1; or 0 */
};

struct freeze {
	size_t run;
	int64_t start_ns, end_ns; /* on the recording's clock */
	bool open;                /* it lasted until the recording, or the program, ended */
	bool whole_program;
	size_t cycles;
	VEC(size_t) frozen;              /* indexes of threads */
	VEC(struct witness *) witnesses; /* the most telling first; at least one */
};

struct freezes {
	const struct profile *profile;
	VEC(struct freeze) list; /* the longest FREEZES_DESCRIBED, in order of time */
	size_t found;
};

void freezes_find(const struct profile *profile, int64_t least_ns, struct freezes *out);
void freezes_release(struct freezes *freezes);

/* The witness that holds what this one waits for, or NULL. */
const struct witness *freeze_holder(const struct freeze *freeze, const struct witness *witness);

/* The first pass of freezes_find, which leaves the witnesses out. */
void freezes_detect(int64_t least_ns, struct freezes *out);
