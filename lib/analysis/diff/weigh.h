/* Ledgers of parts of a profile, weighed by what the end of the run waited for. */
#pragma once

#include "lib/analysis/diff/endings.h"
#include "lib/profile/timeline.h"

/* Appends the ledger of a part of the profile, and leaves that part selected. */
void ledgers_add(ledger_list *ledgers, struct profile *profile, const struct selection *selection);

/* Lists the loaded runs, each with its ledger and those of its mean request. They point into the
 * profile. */
void ledgers_of_runs(struct profile *profile, struct side_runs *runs);

struct wait_group;

/* Says what a context waits for, by its costliest group of waits, which may be NULL. */
void weight_blame(struct site_weight *weight, const struct wait_group *group);
