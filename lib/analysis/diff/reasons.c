/* Which claims are a runtime's doing. */
#include "lib/analysis/diff/claims.h"
#include "lib/profile/operations.h"

/* Code that loses its tier is thousands of methods, each too small for a finding of its own. */
static void join_methods(struct inquiry *q, const struct ledger *later)
{
	struct row all = { .entry = later->methods };
	size_t kept = 0;

	for (int i = 0; i < MEASURES; i++)
		all.of[i] = sides_entry(q->sides, all.entry, i);
	if (!later->weighed)
		all.of[MEASURE_CPU_WALL] = all.of[MEASURE_CPU];
	vec_each(row, &q->rows)
		if (strcmp(row->entry->component, COMPONENT_JIT) != 0)
			q->rows.at[kept++] = *row;
	q->rows.n = kept;
	*vec_add(&q->rows) = all;
}

void claims_hear_runtimes(struct inquiry *q)
{
	const struct ledger *later = NULL;

	for (int side = 0; side < SIDES; side++)
		profile_each(ledger, q->sides->of[side])
			conduct_mix(&q->conduct[side], &ledger->conduct,
				    1 / (double)q->sides->of[side]->n);
	/* A compiler that falls idle leaves the program as parallel as it was. */
	q->cpu_ns.before = fmax(0, q->cpu_ns.before - q->conduct[BEFORE].compiling_ns);
	q->cpu_ns.after = fmax(0, q->cpu_ns.after - q->conduct[AFTER].compiling_ns);
	profile_each(ledger, q->sides->of[AFTER])
		later = ledger->methods ? ledger : later;
	q->tiers = later ? reason_of_tiers(&q->conduct[BEFORE], &q->conduct[AFTER]) : REASON_NONE;
	if (q->tiers)
		join_methods(q, later);
}

enum reason claim_reason(const struct inquiry *q, const struct claim *claim)
{
	const struct row *row = claim->row;
	double spun_ns = row_grown(row, MEASURE_SPINNING);

	if (claim->rank == RANK_CONTENTION)
		return REASON_NONE;
	if (claim->cause == CAUSE_IO_WAIT && names_devices(row->entry->blame_component ?: ""))
		return REASON_DEVICE_SYNC;
	if (q->tiers && claim->rank == RANK_WORK &&
	    (row->entry->reason == REASON_WARM_UP || !strcmp(row->entry->component, COMPONENT_JIT)))
		return q->tiers;
	if (row->entry->reason == REASON_GIL && !cause_is_waiting(claim->cause))
		return REASON_NONE;
	if (cause_is_waiting(claim->cause) && spun_ns > 0 &&
	    2 * spun_ns > row_grown(row, MEASURE_BLOCKED))
		return REASON_SPINNING;
	return row->entry->reason;
}
