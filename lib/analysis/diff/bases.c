#include "lib/analysis/diff/bases.h"

#include "lib/analysis/diff/rows.h"
#include "lib/base/util.h"

const char *basis_name(enum basis basis)
{
	static const char *const names[BASES] = { "wall", "latency", "cost" };

	return names[basis];
}

/* False if some run has no such ledger. */
static bool gather(const ledger_list *runs, enum basis basis, ledger_list *out)
{
	profile_each(run, runs) {
		const struct ledger *part = basis == BASIS_WALL ? run : run->per_request[basis];

		if (!part || !(part->wall_ns > 0 || basis == BASIS_WALL))
			return false;
		*vec_add(out) = (struct ledger *)part;
	}
	return true;
}

static void compare_by(const struct sides *sides, const struct diff_options *options,
		       enum basis basis, struct judgement *out)
{
	ledger_list before = { 0 }, after = { 0 };
	struct diff_options own = *options;

	own.net_of_shim = basis == BASIS_COST;
	out->compared[basis] = gather(sides->of[BEFORE], basis, &before) &&
			       gather(sides->of[AFTER], basis, &after);
	if (out->compared[basis])
		diff_compare(&before, &after, &own, &out->by[basis]);
	out->by[basis].basis = basis;
	vec_free(&before);
	vec_free(&after);
}

static void count_by(const struct sides *sides, enum basis basis, struct judgement *out)
{
	ledger_list before = { 0 }, after = { 0 };

	gather(sides->of[BEFORE], basis, &before);
	gather(sides->of[AFTER], basis, &after);
	counts_compare(&before, &after, &out->counts);
	vec_free(&before);
	vec_free(&after);
}

static double requests_of(const struct ledger *run, const void *unused)
{
	(void)unused;
	return run->per_request[BASIS_LATENCY] ? run->per_request[BASIS_LATENCY]->units : NAN;
}

static double raw_wall(const struct ledger *run, const void *unused)
{
	(void)unused;
	return run->wall_ns;
}

static void drop(struct judgement *out, enum basis basis)
{
	findings_free(&out->by[basis].findings);
	out->compared[basis] = false;
}

/*
 * More iterations of a loop can be the slowdown itself. A server's count is its clients' choice,
 * and so is the length of its run.
 */
static void drop_unfair(const struct sides *sides, struct judgement *out)
{
	bool same_work = shift_growth(out->requests) == 0, loop = out->kind == ITERATION_PROGRESS;

	if (same_work && loop)
		drop(out, BASIS_LATENCY);
	if (same_work || (loop && out->by[BASIS_WALL].verdict == VERDICT_SLOWER))
		return;
	drop(out, BASIS_WALL);
	out->by[BASIS_WALL].wall_ns = sides_shift(sides, raw_wall, NULL);
	out->by[BASIS_WALL].load_set_aside = false;
}

static void doubt_timed_work(const struct sides *sides, const struct diff_options *options,
			     struct judgement *out)
{
	struct comparison *c = &out->by[BASIS_WALL];

	if (c->verdict == VERDICT_SLOWER ||
	    !(fabs(log(shift_ratio(sides_shift(sides, raw_wall, NULL)))) <
	      log1p(options->min_effect)))
		return;
	out->timed_work = counts_of_timed_work(&out->counts, sides->of[AFTER], options->min_effect);
	if (!out->timed_work)
		return;
	c->verdict = VERDICT_UNSURE;
	c->gate = c->gate ? GATE_OPEN : GATE_NONE;
	c->runs_needed = 0;
}

static int gravity(const struct comparison *c)
{
	static const int verdicts[] = { [VERDICT_SLOWER] = 2, [VERDICT_FASTER] = 1 };

	return c->gate == GATE_SHOWN ? 3 : c->verdict < VERDICT_SLOWER ? 0 : verdicts[c->verdict];
}

static void choose(struct judgement *out)
{
	for (int i = 0; i < BASES; i++)
		if (out->compared[i] &&
		    (!out->chosen || gravity(&out->by[i]) > gravity(out->chosen)))
			out->chosen = &out->by[i];
	for (int i = 0; i < BASES; i++) {
		if (out->compared[i] && out->by[i].gate == GATE_OPEN &&
		    out->chosen->gate == GATE_RULED_OUT) {
			out->chosen->gate = GATE_OPEN;
			out->chosen->runs_needed = out->by[i].runs_needed;
		}
	}
}

void bases_compare(const ledger_list *before, const ledger_list *after,
		   const struct diff_options *options, struct judgement *out)
{
	const struct sides sides = { .of = { before, after } };

	*out = (struct judgement){ .requests = { NAN, NAN }, .kind = after->at[0]->iteration_kind };
	for (int i = 0; i < BASES; i++)
		if (i == BASIS_WALL || before->at[0]->iteration_kind == out->kind)
			compare_by(&sides, options, i, out);
	if (out->compared[BASIS_LATENCY]) {
		out->requests = sides_shift(&sides, requests_of, NULL);
		drop_unfair(&sides, out);
	}
	count_by(&sides, out->compared[BASIS_WALL] ? BASIS_WALL : BASIS_LATENCY, out);
	if (isnan(out->requests.after))
		doubt_timed_work(&sides, options, out);
	choose(out);
}

void judgement_release(struct judgement *judgement)
{
	for (int i = 0; i < BASES; i++)
		findings_free(&judgement->by[i].findings);
	vec_free(&judgement->counts);
}
