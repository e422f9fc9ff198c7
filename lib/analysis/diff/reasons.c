/* Which claims are a runtime's doing. */
#include "lib/analysis/devices/devices.h"
#include "lib/analysis/diff/claims.h"
#include "lib/analysis/flows/tasks.h"
#include "lib/profile/roles.h"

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

static void hear_ranks(struct inquiry *q)
{
	double most_ns = 0;

	vec_each(row, &q->rows) {
		double ns = row->entry->lateness ? row_grown(row, MEASURE_BLOCKED) : 0;

		q->later_ns += ns;
		q->lateness = ns > most_ns ? row->entry->lateness : q->lateness;
		most_ns = fmax(most_ns, ns);
	}
}

static bool is_in_openmp(const struct entry *entry)
{
	return component_is_openmp(&(struct component){ .name = entry->component }) ||
	       (entry->caller && component_is_openmp(&(struct component){ .name = entry->caller }));
}

/* Tasks have become smaller if their size fell by more than the work grew. */
static void hear_tasks(struct inquiry *q)
{
	struct shift work = { 0 };

	vec_each(row, &q->rows) {
		work.before += is_in_openmp(row->entry) ? 0 : row->of[MEASURE_CPU].before;
		work.after += is_in_openmp(row->entry) ? 0 : row->of[MEASURE_CPU].after;
	}
	vec_each(row, &q->rows)
		q->smaller_tasks |=
			row->entry->function && symbol_creates_tasks(row->entry->function) &&
			row_is_more_calls(row, MEASURE_CPU) &&
			shift_ratio(row->of[MEASURE_CALLS]) > pow(fmax(1, shift_ratio(work)), 2);
}

/* What a rank does while others wait for it makes it late. */
static bool makes_late(const struct inquiry *q, const struct claim *claim)
{
	if (claim->rank == RANK_WORK || claim->cause == CAUSE_SERIAL_PHASE)
		return 2 * row_grown(claim->row, MEASURE_AWAITED) > claim->growth.value;
	return !claim->row->entry->transfers && 2 * q->later_ns > claim->growth.value;
}

void claims_blame_device(const struct inquiry *q, struct finding *finding)
{
	const struct entry *grown = NULL;
	double most_ns = 0;

	profile_each(entry, &q->sides->of[AFTER]->at[0]->functions) {
		double ns = names_devices(entry->component) && entry->longest[true].call
				    ? shift_growth(sides_entry(q->sides, entry, MEASURE_BLOCKED))
				    : 0;

		grown = ns > most_ns ? entry : grown;
		most_ns = fmax(most_ns, ns);
	}
	if (!grown)
		return;

	spot_list path = { 0 };

	finding_blame(finding, grown->component, grown->function);
	devices_path(grown->longest[true].call, grown->longest[true].stack, &path);
	if (path_own_spot(&path))
		SWAP(path, finding->path);
	vec_free(&path);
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
	hear_ranks(q);
	hear_tasks(q);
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
	if (cause_is_waiting(claim->cause) && (row->entry->lateness || row->entry->transfers))
		return row->entry->lateness;
	if (q->smaller_tasks && claim->rank == RANK_WORK && is_in_openmp(row->entry))
		return REASON_SMALL_TASKS;
	if (cause_is_waiting(claim->cause) && spun_ns > 0 &&
	    2 * spun_ns > row_grown(row, MEASURE_BLOCKED))
		return REASON_SPINNING;
	return row->entry->reason ?: makes_late(q, claim) ? q->lateness : REASON_NONE;
}
