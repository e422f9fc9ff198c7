/* For a call or a function, the path that holds most of its time. */
#pragma once

#include "lib/analysis/hot/paths.h"

/* It points into its profile. */
struct path_finder {
	const struct profile *profile;
	struct index *ballots, *leaders;
};

void path_finder_init(struct path_finder *finder, const struct profile *profile);
/* One that knows only the time at this site, unless that is NULL. */
void path_finder_init_at(struct path_finder *finder, const struct profile *profile,
			 const struct site *site);
void path_finder_release(struct path_finder *finder);

/*
 * By the names that a finding has: a call's three, or without a caller a function's, or a
 * component's alone. The path leads through the line of the user's own that has most of the time
 * blocked, or else most of the rest. It is left empty if there is no such time.
 */
void path_finder_get(const struct path_finder *finder, const char *caller, const char *component,
		     const char *function, bool blocked, spot_list *path);

/* Likewise, for one call site or root. */
void path_finder_at(const struct path_finder *finder, const struct site *site, bool blocked,
		    spot_list *path);
