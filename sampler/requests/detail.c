#include "sampler/requests/detail.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "sampler/run.h"

#define MAX_PENDING 1024
#define MAX_STEPS 4096
#define ROWS_SEARCHED 16 /* most requests have no more, and need no `places` */

void detail_begin(struct detail *detail, int64_t thread, uint64_t start)
{
	detail->thread = thread;
	detail->start = start;
	detail->damaged = detail->folded = detail->thinned = false;
	detail->pending.n = detail->rows.n = detail->steps.n = detail->inner.n = 0;
}

static uint32_t *place_of(struct detail *detail, uint32_t site)
{
	while (detail->places.n <= site)
		vec_add(&detail->places);
	return &detail->places.at[site];
}

static struct record_span_calls *row_for(struct detail *detail, uint32_t site)
{
	struct record_span_calls *rows = detail->rows.at;

	for (size_t i = 0; i < MIN(detail->rows.n, ROWS_SEARCHED); i++)
		if (rows[i].site == site)
			return &rows[i];
	if (detail->rows.n >= ROWS_SEARCHED) {
		uint32_t *place = place_of(detail, site);

		if (*place < detail->rows.n && rows[*place].site == site)
			return &rows[*place];
		*place = detail->rows.n;
	}
	struct record_span_calls *row = vec_add(&detail->rows);

	*row = (struct record_span_calls){ .thread = detail->thread, .site = site };
	return row;
}

static int longer_step(const void *a, const void *b)
{
	return COMPARE(((const struct record_step *)b)->duration_ns,
		       ((const struct record_step *)a)->duration_ns);
}

bool steps_thin(step_list *steps, size_t most)
{
	if (steps->n <= most)
		return false;
	vec_sort(steps, longer_step);
	steps->n = most;
	return true;
}

static void add_step(struct detail *detail, enum step_kind kind, uint32_t site, uint64_t end,
		     int64_t took)
{
	const step_list *steps = &detail->steps;

	/* Since they were thinned, the least of those kept has stayed in its place. */
	if (detail->thinned && took <= steps->at[MAX_STEPS - 1].duration_ns)
		return;
	*vec_add(&detail->steps) = (struct record_step){ .thread = detail->thread,
							 .site = site,
							 .kind = kind,
							 .offset_ns = (int64_t)(end - took),
							 .duration_ns = took };
	if (steps->n >= 2 * (size_t)MAX_STEPS)
		detail->thinned = steps_thin(&detail->steps, MAX_STEPS);
}

static int64_t time_within(const struct detail *detail, const struct arena_log_entry *entry)
{
	return (int64_t)(entry->end - MAX(entry->start, detail->start));
}

/* Calls come as they end, so those within one are already summed at the next depth. */
static void fold_call(struct detail *detail, struct run *run, const struct arena_log_entry *entry)
{
	size_t depth = (uint16_t)(entry->object >> 16);
	unsigned flags = (uint16_t)entry->object;
	uint32_t site = catalog_site(run->catalog, entry->site);
	int64_t took = time_within(detail, entry);
	bool began_here = entry->start >= detail->start;

	while (detail->inner.n <= depth + 1)
		vec_add(&detail->inner);
	struct inner_time inner = detail->inner.at[depth + 1];
	int64_t overhead = began_here ? (int64_t)(entry->object >> 32) : inner.overhead;

	detail->inner.at[depth + 1] = (struct inner_time){ 0 };
	if (took < 0 || !site)
		return;
	detail->inner.at[depth].time += took;
	detail->inner.at[depth].overhead += overhead;

	struct record_span_calls *row = row_for(detail, site);

	row->context_ns += took - inner.time;
	row->overhead_ns += overhead - inner.overhead;
	if ((flags & FRAME_VOID) || !catalog_is_call(run->catalog, site))
		return;
	row->count += began_here && (flags & FRAME_WHOLE);
	row->timed += began_here && (flags & FRAME_WHOLE);
	row->total_ns += flags & FRAME_NESTED ? 0 : took - overhead;
	row->max_ns = MAX(row->max_ns, took - overhead);
	if (began_here || entry->kind == LOG_CALL) /* else it encloses the whole */
		add_step(detail, STEP_CALL, site, entry->end, took);
}

static void fold_off_cpu(struct detail *detail, const struct arena_log_entry *entry)
{
	int64_t took = time_within(detail, entry);
	bool preempted = entry->kind == LOG_PREEMPTED;

	if (took <= 0)
		return;
	struct record_span_calls *row = row_for(detail, entry->site);

	*(preempted ? &row->preempted_ns : &row->blocked_ns) += took;
	*(preempted ? &row->preemptions : &row->blocks) += 1;
	add_step(detail, preempted ? STEP_PREEMPTED : STEP_BLOCKED, entry->site, entry->end, took);
}

/* Without calls, a context is all that is known of one. Its site is the recording's. */
static void fold_context(struct detail *detail, struct run *run,
			 const struct arena_log_entry *entry)
{
	int64_t took = time_within(detail, entry);

	if (took <= 0)
		return;
	row_for(detail, entry->site)->context_ns += took;
	if (catalog_is_call(run->catalog, entry->site))
		add_step(detail, STEP_CALL, entry->site, entry->end, took);
}

static void fold_hot(struct detail *detail, struct run *run, uint64_t word)
{
	uint32_t site = catalog_site(run->catalog, word >> 32);

	if (catalog_is_call(run->catalog, site))
		row_for(detail, site)->count += (uint32_t)word;
}

static void fold_estimate(struct detail *detail, struct run *run,
			  const struct arena_log_entry *entry)
{
	uint32_t site = catalog_site(run->catalog, entry->site);
	uint32_t parent = catalog_site(run->catalog, (uint32_t)entry->object);

	if (!parent || !catalog_is_call(run->catalog, site))
		return;
	struct record_span_calls *row = row_for(detail, site);

	row->estimated_ns += (int64_t)entry->start;
	row->total_ns += (int64_t)entry->start;
	row_for(detail, parent)->estimated_ns -= (int64_t)entry->start;
}

void detail_fold(struct detail *detail, struct run *run)
{
	vec_each(entry, &detail->pending) {
		switch (entry->kind) {
		case LOG_CALL:
		case LOG_OPEN_CALL:
			fold_call(detail, run, entry);
			break;
		case LOG_CONTEXT:
			fold_context(detail, run, entry);
			break;
		case LOG_ESTIMATE:
			fold_estimate(detail, run, entry);
			break;
		case LOG_HOT:
			fold_hot(detail, run, entry->start);
			fold_hot(detail, run, entry->end);
			fold_hot(detail, run, entry->object);
			break;
		case LOG_BLOCKED:
		case LOG_PREEMPTED:
			fold_off_cpu(detail, entry);
			break;
		default:
			break;
		}
	}
	detail->pending.n = 0;
	detail->folded = true;
}

bool detail_is_full(const struct detail *detail)
{
	return detail->pending.n >= MAX_PENDING;
}

void detail_add(struct detail *detail, struct run *run, const struct arena_log_entry *entry)
{
	if (detail_is_full(detail))
		detail_fold(detail, run);
	*vec_add(&detail->pending) = *entry;
}

void detail_clip(struct detail *detail, uint64_t start)
{
	if (start <= detail->start)
		return;
	detail->damaged |= detail->folded;
	detail->start = start;
}

size_t detail_bytes(const struct detail *detail)
{
	return sizeof(*detail) + detail->pending.cap * sizeof(*detail->pending.at) +
	       detail->rows.cap * sizeof(*detail->rows.at) +
	       detail->places.cap * sizeof(*detail->places.at) +
	       detail->steps.cap * sizeof(*detail->steps.at);
}

void detail_release(struct detail *detail)
{
	vec_free(&detail->pending);
	vec_free(&detail->rows);
	vec_free(&detail->places);
	vec_free(&detail->steps);
	vec_free(&detail->inner);
}
