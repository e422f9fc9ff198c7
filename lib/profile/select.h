/* Which part of the timeline a profile's figures are of. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Sums every figure anew for a part of what was loaded; with NULL, for all of it again. Members
 * keep their addresses. It takes time in proportion to the runs selected, and reads no file.
 */
void profile_select(struct profile *profile, const struct selection *selection);

/* Sets a run's from_ns and to_ns. */
void run_select_range(struct run *run, int64_t from_ns, int64_t to_ns);

/* The length of a selection's range in a run; from the start of the job, if the run is a part's. */
double run_selected_wall(const struct run *run, const struct selection *selection);
