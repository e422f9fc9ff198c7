#include "report/sections/database.h"

#include "lib/analysis/overview/traces/trace.h"
#include "lib/analysis/sql/fill.h"
#include "lib/base/util.h"
#include "report/sections/parts.h"

int database_load(struct database *database, const struct request *request,
		  struct profile **profile, struct error *err)
{
	const char *path = request->inputs.at[0];

	if (request->inputs.n == 1 && trace_is_foreign(path))
		return sql_fill_from_trace(database, path, &request->selection, request->progress,
					   err)
			       ?: database_commit(database, err);

	int rc = request_load(request, profile, err);

	if (rc < 0)
		return rc;

	CLEANUP(freep) char *command = command_of(*profile);

	sql_fill_from_profile(database, *profile, *command ? command : NULL);
	return database_commit(database, err);
}
