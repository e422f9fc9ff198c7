#include "sampler/arena/trace_setup.h"

#include <errno.h>
#include <stdio.h>

#include "interpose/shared/arena.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/arena/own_counters.h"
#include "sampler/cli/options.h"
#include "sampler/output/notes.h"
#include "sampler/perf/cpus.h"

static void add_patterns(FILE *out, const pattern_list *patterns, enum trace_use use)
{
	vec_each(pattern, patterns) {
		if (pattern->caller)
			fprintf(out, "%c%s%c%c", TRACE_CALLER, pattern->caller, 0, 0);
		fprintf(out, "%c%s%c%s%c", use, pattern->object, 0, pattern->symbol, 0);
	}
}

static void allow_counters(struct arena *arena, struct notes *notes)
{
	CLEANUP(cpus_free) struct cpus cpus;

	cpus_read(&cpus, "", 0);

	const char *hindrance = own_counters_allow(&arena->settings, &cpus);

	if (hindrance)
		notes_add(notes, NOTE_WARNING,
			  "focused calls have no exact counts of instructions and cycles: %s",
			  hindrance);
}

int trace_configure(struct arena *arena, const struct options *options, struct notes *notes,
		    struct error *err)
{
	FILE *out = fmemopen(arena->trace_patterns, sizeof(arena->trace_patterns) - 2, "w");
	bool whole = !options->request_end.n;

	if (!out)
		return error_from_errno(err, "cannot store the patterns");
	add_patterns(out, &options->request, whole ? TRACE_REQUEST : TRACE_FIRST);
	add_patterns(out, &options->request_end, TRACE_LAST);
	add_patterns(out, &options->progress, TRACE_PROGRESS);
	add_patterns(out, &options->focus, TRACE_FOCUS);
	bool failed = ferror(out);

	if (fclose(out) != 0 || failed)
		return error_set(err, -E2BIG, "the patterns are too long: at most %d bytes in all",
				 ARENA_PATTERN_BYTES);
	if (*arena->trace_patterns)
		arena->settings.flags |= ARENA_TRACE;
	if (whole)
		arena->settings.flags |= ARENA_WHOLE_REQUESTS;
	if (options->request.n || options->progress.n)
		arena->settings.flags |= ARENA_NAMED_ITERATIONS;
	if (options->request.n)
		arena->settings.flags |= ARENA_NAMED_REQUESTS;
	/* The counters that a thread opens for itself could not be closed as the shim leaves. */
	if (options->focus.n && !options->inject && !options->no_perf && !options->no_counters)
		allow_counters(arena, notes);
	return 0;
}
