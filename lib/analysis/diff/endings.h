/* Which runs of two sides did their work, by how they ended. Only those can be compared. */
#pragma once

#include "lib/analysis/diff/diff.h"

#define EXIT_STATUSES 256
#define STATUS_UNFINISHED (-1)

struct ended_run {
	size_t number;
	int status; /* as a shell gives it, with 128 added to a signal; or STATUS_UNFINISHED */
	const struct run *run; /* the profile's; in a job, that of the part which ended worst */
	bool good;             /* set by endings_sift */
};

struct side_runs {
	VEC(struct ended_run) ended;
	ledger_list ledgers; /* one for each of those, until endings_sift */
	size_t good, failed; /* set by endings_sift; an unfinished run is neither */
};

/* The statuses with which a run has done its work. */
struct status_set {
	bool has[EXIT_STATUSES];
};

/* Lists a profile's runs, or only run `only` if that is not 0. A job's parts make one run. */
void endings_list(const struct profile *profile, size_t only, struct side_runs *out);

/*
 * The status that is normal for this program: 0, unless it is most runs' of neither side and both
 * mostly end in one other way, as grep does when it finds nothing.
 */
int endings_usual(const struct side_runs *base, const struct side_runs *new);

/*
 * Marks the good runs, and frees the ledgers of the rest. Runs that were interleaved are kept as
 * whole pairs while there are two; returns whether they were.
 */
bool endings_sift(struct side_runs *base, struct side_runs *new, const struct status_set *ok,
		  bool paired);

/* Whether failure is the exception. If not, the side stands for no working program. */
static inline bool endings_are_sound(const struct side_runs *side)
{
	return side->good > side->failed;
}

void side_runs_release(struct side_runs *side);
