#include "sampler/arena/trace_setup.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "interpose/shared/arena.h"
#include "interpose/shared/counter_attr.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/cli/options.h"
#include "sampler/output/notes.h"

static void add_patterns(FILE *out, const pattern_list *patterns, enum trace_use use)
{
	vec_each(pattern, patterns)
		fprintf(out, "%c%s%c%s%c", use, pattern->object, 0, pattern->symbol, 0);
}

/* The shim makes no system call that has not worked here, under the same filters. */
static bool may_read_counters(struct notes *notes)
{
	struct perf_event_attr attr = counter_attr(true);
	CLEANUP(fd_closep)
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return false; /* the samples' own notes say why */
	struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return false;
	bool allowed = page->cap_user_rdpmc && page->index; /* arm64 withholds only the index */

	munmap(page, getpagesize());
	if (!allowed)
		notes_add(
			notes, NOTE_WARNING,
			"focused calls have no exact counts of instructions and cycles: the kernel "
			"lets no program read its counters; set " ARCH_COUNTER_SWITCH " to 1");
	return allowed;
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
	if (options->focus.n && !options->no_perf && may_read_counters(notes))
		arena->settings.flags |= ARENA_COUNTERS;
	return 0;
}
