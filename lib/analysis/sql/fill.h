/* Fills a database from each kind of input. Times count from the start of a run, or of its job. */
#pragma once

#include "lib/analysis/sql/database.h"
#include "lib/profile/profile.h"

/* Of all that was loaded. `command` is what was run. */
void sql_fill_from_profile(struct database *database, struct profile *profile, const char *command);

/* Another tool's trace, read once and never held. `progress` may be NULL. */
int sql_fill_from_trace(struct database *database, const char *path,
			const struct selection *selection, void (*progress)(double share),
			struct error *err);

/* For those two. */
void sql_fill_notes(struct database *database, const struct note *notes, size_t count);

/* For the first. */
void sql_fill_operations(struct database *database, const struct profile *profile);
struct value sql_time_in(const struct run *run, int64_t time_ns);
