/* The database that --sql queries, as a file. */
#include "lib/base/util.h"
#include "report/exports/common.h"
#include "report/sections/database.h"

static int write_database(const struct export_job *job, struct error *err)
{
	CLEANUP(database_close) struct database database = { 0 };
	struct profile *profile = NULL;
	int rc = database_open(&database, fileno(job->out), err)
			 ?: database_load(&database, job->request, &profile, err);

	if (rc == 0 && profile)
		export_warn(profile);
	return rc;
}

const struct export_format sqlite_export = {
	.name = "sqlite",
	.binary = true,
	.seeks = true,
	.write = write_database,
};
