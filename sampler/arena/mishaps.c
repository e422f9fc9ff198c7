#include "sampler/arena/mishaps.h"

#include <fcntl.h>
#include <inttypes.h>

#include "interpose/shared/eligible.h"
#include "lib/base/util.h"
#include "sampler/arena/sharing.h"
#include "sampler/arena/troubles.h"
#include "sampler/cli/options.h"

static void write_strays(struct mishaps *mishaps, struct run *run, int64_t thread)
{
	uint64_t total = __atomic_load_n(&run->arena->strays, __ATOMIC_ACQUIRE);

	if (total == mishaps->strays_read)
		return;
	mishaps->strays_read = total;
	for (uint32_t id = 1; id <= run->arena->ids[ENTRY_EDGE] && id < ARENA_MAX_IDS; id++) {
		const struct arena_entry *edge = arena_entry(run->arena, ENTRY_EDGE, id);
		struct arena_strays is = edge ? edge->strays : (struct arena_strays){ 0 };

		if (mishaps->strays.n < id)
			vec_add(&mishaps->strays);
		struct arena_strays *was = &mishaps->strays.at[id - 1];

		if (memcmp(&is, was, sizeof(is)) == 0)
			continue;
		struct record_calls row = {
			.site = catalog_edge_site(run->catalog, id),
			.count = (int64_t)(is.count - was->count),
			.timed = (int64_t)(is.timed - was->timed),
			.total_ns = timebase_span(run->time, (int64_t)(is.total - was->total)),
		};

		row.max_ns = row.timed > 0 ? row.total_ns / row.timed : 0;
		rows_add(&run->rows, &row, 1);
		*was = is;
	}
	rows_assign(&run->rows, thread);
}

void mishaps_tell_ignored(struct run *run, const struct options *options)
{
	vec_each(pattern, &options->ignore) {
		CLEANUP(freep) char *text = mem_format("%s:%s", pattern->object, pattern->symbol);

		troubles_tell(run->notes, TROUBLE_IGNORED, text, "");
	}
}

/* A shim may be half way through an entry, or have been killed there. That holds up no other. */
static void tell_troubles(struct mishaps *mishaps, struct run *run)
{
	uint32_t last = __atomic_load_n(&run->arena->ids[ENTRY_TROUBLE], __ATOMIC_RELAXED);

	for (uint32_t id = mishaps->troubles_read + 1; id <= last && id < ARENA_MAX_IDS; id++) {
		const struct arena_entry *entry = arena_entry(run->arena, ENTRY_TROUBLE, id);

		if (!entry)
			continue;
		size_t length = strlen(entry->text);

		troubles_tell(run->notes, entry->key.trouble.why, entry->text,
			      length < entry->text_size ? entry->text + length + 1 : "");
		mishaps->troubles_read += id == mishaps->troubles_read + 1;
	}
}

static void tell_unmet(struct run *run, const struct unmet *unmet)
{
	const char *name = catalog_object_name(run->catalog, unmet->executable);

	if (troubles_explain(run->notes, unmet->comm) || troubles_explain(run->notes, name))
		return;
	enum trouble why =
		eligible_check(AT_FDCWD, catalog_object_path(run->catalog, unmet->executable));

	if (why == TROUBLE_NONE || why == TROUBLES)
		why = unmet->inherited ? TROUBLE_ANCESTOR : TROUBLE_UNEXPLAINED;
	troubles_tell(run->notes, why, *name ? name : unmet->comm, "");
}

void mishaps_write(struct mishaps *mishaps, struct run *run, int64_t thread)
{
	tell_troubles(mishaps, run);
	vec_each(unmet, &run->unmet)
		tell_unmet(run, unmet);
	vec_free(&run->unmet);
	if (run->arena->entries_full)
		troubles_tell(run->notes, TROUBLE_ENTRIES_FULL, "the run", "");
	if (thread)
		write_strays(mishaps, run, thread);
}

void mishaps_finish(struct mishaps *mishaps, struct run *run)
{
	if (run->arena->uncounted)
		notes_add(run->notes, NOTE_WARNING,
			  "the shim's table of functions is full: %" PRIu64 " calls went uncounted",
			  run->arena->uncounted);
	if (run->arena->full)
		notes_add(
			run->notes, NOTE_WARNING,
			"the shim's memory was full for a time: calls were counted, but some were "
			"not timed and are listed under the first thread");
	if (run->log_dropped)
		notes_add(run->notes, NOTE_WARNING,
			  "the recorder fell behind: some samples and waits may be joined to the "
			  "wrong call, or missing; counts and call times are unharmed");
	vec_free(&mishaps->strays);
}
