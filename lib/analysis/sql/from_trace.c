#include <errno.h>

#include "lib/analysis/overview/builder.h"
#include "lib/analysis/overview/traces/trace.h"
#include "lib/analysis/sql/fill.h"
#include "lib/base/error.h"
#include "lib/base/util.h"

static void put_state(void *database, const struct branch *branch, size_t state, double start_ns,
		      double duration_ns)
{
	PUT(database, WHOLE(start_ns), WHOLE(duration_ns), ID_OF(branch), NUMBER(state + 1));
}

/* The names of the containers around it, the outermost first; NULL if there are none. */
static char *surroundings(const struct branch *branch)
{
	char *path = NULL;

	for (const struct branch *at = branch->parent; at && at->parent; at = at->parent) {
		CLEANUP(freep) char *inner = path;

		path = inner ? mem_format("%s/%s", at->name, inner) : mem_string(at->name);
	}
	return path;
}

static void fill_names(struct database *database, const struct builder *builder)
{
	database_fill(database, "runs");
	PUT(database, NUMBER(1), NUMBER(1), TEXT(NULL), TEXT(NULL), TEXT(NULL),
	    WHOLE(builder->last_ns - builder->first_ns), NUMBER(NAN), NUMBER(NAN), NUMBER(NAN),
	    NUMBER(NAN), NUMBER(NAN));
	database_fill(database, "threads");
	profile_each(branch, &builder->branches) {
		CLEANUP(freep) char *around = surroundings(branch);

		if (branch->parent)
			PUT(database, ID_OF(branch), NUMBER(1), NUMBER(1), NUMBER(NAN), NUMBER(NAN),
			    TEXT(branch->name), TEXT(around), NUMBER(NAN), NUMBER(NAN), TEXT(NULL));
	}
	database_fill(database, "state_names");
	for (size_t i = 0; i < builder->states.n; i++)
		PUT(database, NUMBER(i + 1), TEXT(builder->states.at[i].name));
	sql_fill_notes(database, builder->grid->notes.at, builder->grid->notes.n);
}

int sql_fill_from_trace(struct database *database, const char *path,
			const struct selection *selection, void (*progress)(double share),
			struct error *err)
{
	CLEANUP(builder_release) struct builder builder;

	builder_init(&builder, 0, (double)selection->from_ns, (double)selection->to_ns);
	builder.tap = put_state;
	builder.tap_context = database;
	database_fill(database, "state_rows");

	int rc = trace_read(path, selection, &builder, progress, err);

	if (rc == 0 && builder_is_full(&builder))
		return error_set(err, -E2BIG, "%s has too many threads and states", path);
	if (rc == 0)
		fill_names(database, &builder);
	return rc;
}
