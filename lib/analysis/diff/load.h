/* Ledgers from a file, weighed by what the end of the run waited for. */
#pragma once

#include "lib/analysis/diff/endings.h"
#include "lib/profile/load/load.h"

/* An input that can be read again and again, each time with another selection. */
struct ledger_source {
	struct selection selection;
	int (*load)(const struct ledger_source *source, const struct observer *observer,
		    struct profile **out, struct error *err);
	const char *path; /* for `load`, as is `context` */
	const void *context;
};

/* Appends the ledger of what the source selects. `profile` may be NULL; else it is the caller's. */
int ledgers_load(const struct ledger_source *source, ledger_list *ledgers, struct profile **profile,
		 struct error *err);

/* Lists the selected runs, each with its ledger. They point into `first`, the first one's profile.
 */
int ledgers_load_runs(const struct ledger_source *source, struct side_runs *runs,
		      struct profile **first, struct error *err);
