#include "sampler/requests/trail.h"

#include <sys/param.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

struct trail *trail_new(int64_t thread, uint64_t start)
{
	struct trail *trail = NEW(struct trail);

	detail_begin(&trail->leg, thread, start);
	return trail;
}

/* A leg's start cannot be moved once it is folded, so it is moved to the likeliest place before. */
static void take(struct trail *trail, struct run *run, const struct arena_log_entry *entry)
{
	struct detail *leg = &trail->leg;

	if (entry->kind == LOG_BLOCKED && !trail->woken)
		trail->woken = entry->end;
	if (!trail->connection && !leg->folded && detail_is_full(leg))
		detail_clip(leg, trail->woken);
	detail_add(leg, run, entry);
}

void trail_advance(struct trail *trail, struct run *run, uint64_t end)
{
	while (trail->taken < trail->entries.n && trail->entries.at[trail->taken].end <= end)
		take(trail, run, &trail->entries.at[trail->taken++]);
	if (2 * trail->taken <= trail->entries.n)
		return;
	trail->entries.n -= trail->taken;
	memmove(trail->entries.at, trail->entries.at + trail->taken,
		trail->entries.n * sizeof(*trail->entries.at));
	trail->taken = 0;
}

void trail_cut(struct trail *trail, struct run *run, uint64_t end, struct detail *out)
{
	int64_t thread = trail->leg.thread;

	trail_advance(trail, run, end);
	trail->leg.end = MAX(end, trail->leg.start);
	if (out)
		SWAP(*out, trail->leg);
	detail_begin(&trail->leg, thread, end);
	trail->woken = 0;
	trail->connection = NULL;
}

void trail_free(struct trail *trail)
{
	vec_free(&trail->entries);
	detail_release(&trail->leg);
	free(trail);
}
