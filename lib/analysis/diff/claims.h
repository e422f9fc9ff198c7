/* A claim is what one row may explain of a change. causes.c makes them, and consequences.c folds.
 */
#pragma once

#include "lib/analysis/diff/rows.h"
#include "lib/base/util.h"

/* The order in which claims are met. */
enum rank {
	RANK_WORK,
	RANK_CONTENTION,
	RANK_IO,
	RANK_SLEEP,
	RANK_LOCK,
	RANK_STRUCTURE,
	RANK_HAND_OVER, /* a condition, a barrier or a join: it waits for one of the above */
};

struct claim {
	const struct row *row;
	enum rank rank;
	enum cause cause;
	struct inferred growth; /* of the thread time that shows it */
	struct shift time_ns;
	double wall_ns;
	double unseen_ns; /* added work that the end of the run was not seen to wait for */
	bool tentative;
};

struct inquiry {
	const struct sides *sides;
	const struct comparison *comparison;
	row_list rows;
	VEC(struct claim) claims;
	double grown_ns;  /* wall time */
	double gained_ns; /* the wall time that work saved elsewhere */
	struct shift cpu_ns;
	bool established;
	bool within_run; /* the sides met the same load, which is not set aside */
	struct conduct conduct[SIDES];
	enum reason tiers;    /* if there is one, all methods are one row */
	enum reason lateness; /* if ranks wait longer for a late one */
	double later_ns;      /* by so much, in all */
	bool smaller_tasks;
};

static inline bool same_name(const char *a, const char *b)
{
	return a && b && !strcmp(a, b);
}

static inline bool row_is_libc(const struct row *row)
{
	return !strncmp(row->entry->component, "libc.", 5) ||
	       !strcmp(row->entry->component, COMPONENT_KERNEL);
}

/* Whether the number of calls grew by more than the time of each. */
static inline bool row_is_more_calls(const struct row *row, enum measure measure)
{
	struct shift calls = row->of[MEASURE_CALLS];

	return calls.after > calls.before &&
	       (calls.before == 0 || pow(shift_ratio(calls), 2) >= shift_ratio(row->of[measure]) ||
		shift_ratio(calls) >= 4);
}

static inline int claims_by_rank(const void *first, const void *second)
{
	const struct claim *a = first, *b = second;

	return COMPARE(a->rank, b->rank) ?: COMPARE(b->wall_ns, a->wall_ns)
				?: COMPARE(a->row, b->row);
}

/* Whether one call's number grew because that of a call around it did. */
bool row_drives(const struct row *outer, const struct row *inner);

/* Moves the wall time of each claim that follows from another to that one. */
void claims_fold_consequences(struct inquiry *q);

/* reasons.c: sets `conduct` and what follows it, once the rows are matched. */
void claims_hear_runtimes(struct inquiry *q);

enum reason claim_reason(const struct inquiry *q, const struct claim *claim);

/* Points a longer wait for a device to the kernel or copy that has grown most, and to its launch.
 */
void claims_blame_device(const struct inquiry *q, struct finding *finding);
