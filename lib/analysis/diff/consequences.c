/* A finding names the cause, so what only follows from it is folded into it. */
#include "lib/analysis/diff/claims.h"
#include "lib/analysis/flows/tasks.h"

#define CALL_NS_MAX 10 /* what making a call costs the caller */
#define IN_STEP 1.25   /* two factors this close are one */

static void absorb(struct claim *into, struct claim *from, double wall_ns)
{
	into->wall_ns += wall_ns;
	into->tentative &= from->tentative;
	from->wall_ns -= wall_ns;
}

static bool is_lock(const struct row *row)
{
	return row->wait_kind == WAIT_LOCK || row->wait_kind == WAIT_FUTEX;
}

static bool is_release(const struct row *row)
{
	return row_is_libc(row) && row->entry->function && strstr(row->entry->function, "_unlock");
}

/* The CPU time that it takes to wait, or to wake a waiter, belongs to the wait. */
static void fold_waiting(struct inquiry *q, struct claim *work)
{
	const struct row *row = work->row;
	bool contended = (is_lock(row) || is_release(row)) && !row_is_more_calls(row, MEASURE_CPU);

	vec_each(wait, &q->claims) {
		if (wait->rank <= RANK_CONTENTION || wait->cause == CAUSE_SERIAL_PHASE)
			continue;
		if (wait->row == row && !contended && wait->wall_ns <= work->wall_ns) {
			absorb(work, wait, wait->wall_ns);
			return;
		}
		if (wait->row == row || (contended && is_lock(wait->row) &&
					 same_name(wait->row->entry->caller, row->entry->caller))) {
			absorb(wait, work, work->wall_ns);
			return;
		}
	}
	if (contended && is_lock(row))
		work->cause = CAUSE_LOCK_WAIT;
}

bool row_drives(const struct row *outer, const struct row *inner)
{
	struct shift a = outer->of[MEASURE_CALLS], b = inner->of[MEASURE_CALLS];

	if (outer == inner || !same_name(outer->entry->component, inner->entry->caller) ||
	    a.after <= IN_STEP * a.before || b.after <= IN_STEP * b.before ||
	    IN_STEP * row_grown(outer, MEASURE_TOTAL) < row_grown(inner, MEASURE_TOTAL))
		return false;
	return a.before == 0 ? b.before == 0
			     : fabs(log(shift_ratio(a) / shift_ratio(b))) < log(IN_STEP);
}

/* Calls that multiplied under one call are its consequences, unless one of them is most of it. */
static void fold_nested(struct inquiry *q, struct claim *outer)
{
	double sum_ns = outer->wall_ns, most_ns = 0;

	vec_each(inner, &q->claims) {
		if (inner->rank == RANK_WORK && row_drives(outer->row, inner->row)) {
			sum_ns += inner->wall_ns;
			most_ns = fmax(most_ns, inner->wall_ns);
		}
	}
	vec_each(inner, &q->claims)
		if (most_ns <= sum_ns / 2 && inner->rank == RANK_WORK &&
		    row_drives(outer->row, inner->row))
			absorb(outer, inner, inner->wall_ns);
}

/* The loop that makes many more calls takes longer itself, by a little for each. */
static void fold_calling(struct inquiry *q, struct claim *calls)
{
	double most_ns = CALL_NS_MAX * row_grown(calls->row, MEASURE_CALLS);

	vec_each(caller, &q->claims) {
		if ((caller->cause == CAUSE_SLOWER_CALLS || caller->cause == CAUSE_OWN_CODE) &&
		    same_name(caller->row->entry->component, calls->row->entry->caller) &&
		    row_grown(caller->row, MEASURE_CPU) <= most_ns && caller->wall_ns > 0) {
			most_ns -= row_grown(caller->row, MEASURE_CPU);
			absorb(calls, caller, caller->wall_ns);
		}
	}
}

/* The methods name a change of tier better than their compiler does. */
static bool leads(const struct claim *a, const struct claim *b)
{
	bool is_compiler = a->row->entry->reason == REASON_WARM_UP;

	if (is_compiler != (b->row->entry->reason == REASON_WARM_UP) && a->rank == b->rank)
		return !is_compiler;
	return a->wall_ns > b->wall_ns;
}

static bool creates_tasks(const struct claim *claim)
{
	return claim->cause == CAUSE_MORE_CALLS &&
	       symbol_creates_tasks(claim->row->entry->function ?: "");
}

/* Of all that more tasks cost their runtime, only their creation has the construct's line. */
static bool creation_leads(const struct claim *a, const struct claim *b)
{
	return creates_tasks(a) != creates_tasks(b) ? creates_tasks(a) : leads(a, b);
}

/* A program has one interpreter lock, one collector and one compiler, but many places to spin. */
static void fold_reason(struct inquiry *q, struct claim *claim)
{
	enum reason reason = claim_reason(q, claim);

	if (!reason || (reason_is_of_a_call(reason) && reason != REASON_SMALL_TASKS))
		return;
	vec_each(other, &q->claims) {
		if (!(other->wall_ns > 0) || claim_reason(q, other) != reason ||
		    !(reason == REASON_SMALL_TASKS ? creation_leads : leads)(claim, other))
			continue;
		absorb(claim, other, other->wall_ns);
		if (other->rank == claim->rank) {
			claim->time_ns.before += other->time_ns.before;
			claim->time_ns.after += other->time_ns.after;
		}
	}
}

static int deepest_first(const void *first, const void *second)
{
	const struct claim *a = first, *b = second;

	return COMPARE(a->row->of[MEASURE_TOTAL].after, b->row->of[MEASURE_TOTAL].after)
		       ?: claims_by_rank(a, b);
}

void claims_fold_consequences(struct inquiry *q)
{
	vec_each(claim, &q->claims)
		if (claim->rank == RANK_WORK)
			fold_waiting(q, claim);
	vec_each(claim, &q->claims)
		if (claim->cause == CAUSE_MORE_CALLS && claim->wall_ns > 0)
			fold_calling(q, claim);
	vec_each(claim, &q->claims)
		fold_reason(q, claim);
	vec_sort(&q->claims, deepest_first);
	vec_each(claim, &q->claims)
		if (claim->cause == CAUSE_MORE_CALLS)
			fold_nested(q, claim);
}
