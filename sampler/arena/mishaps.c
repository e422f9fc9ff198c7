#include "sampler/arena/mishaps.h"

#include <inttypes.h>

#include "sampler/arena/sharing.h"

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

void mishaps_write(struct mishaps *mishaps, struct run *run, int64_t thread)
{
	const struct arena_entry *trouble;

	while ((trouble = arena_entry(run->arena, ENTRY_TROUBLE, mishaps->troubles_read + 1))) {
		notes_add_trouble(run->notes, trouble->key.trouble.why, trouble->text);
		mishaps->troubles_read++;
	}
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
