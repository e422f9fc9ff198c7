/* What --sql and --export sqlite share. */
#pragma once

#include "lib/analysis/sql/database.h"
#include "report/page/view.h"

/* Fills an open database from the inputs, and commits it. For a trace, *profile is left as it was.
 */
int database_load(struct database *database, const struct request *request,
		  struct profile **profile, struct error *err);
