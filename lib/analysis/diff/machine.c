#include "lib/analysis/diff/machine.h"

#include "lib/analysis/diff/work.h"
#include "lib/base/util.h"

/* A row tells of the machine's speed if it has this share of the CPU time and as many calls. */
#define WITNESS_SHARE 0.05
#define SAME_COUNT 0.05
/* Calls enough for their median to be untouched by a change in one of them and in one beside it. */
#define WITNESSES_MIN 5
/* A neighbour on the core and in its caches takes a little over half the speed, at worst. */
#define DRIFT_MAX 2.25
/* Time lost to other programs is set aside once it is this share of a run. */
#define LOAD_MIN 0.03
#define STOLEN_MIN 0.05 /* CPUs */

bool machine_is_loaded(const struct sides *sides)
{
	for (int side = 0; side < SIDES; side++)
		profile_each(ledger, sides->of[side])
			if (ledger_lost_to_load(ledger) > LOAD_MIN * ledger->wall_ns)
				return true;
	return false;
}

static double stolen(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger->stolen_ns / ledger->wall_ns;
}

static int lower_ratio(const void *a, const void *b)
{
	return COMPARE(shift_ratio(*(const struct shift *)a),
		       shift_ratio(*(const struct shift *)b));
}

/*
 * How the CPU time of some pieces of code moved, other than of the one that moved most: the median
 * ratio, by their earlier time. NAN if they have under `least_ns` together.
 */
static double ratio_of_the_rest(const struct sides *sides, const entry_list *pieces,
				double least_ns)
{
	VEC(struct shift) rest = { 0 };
	struct shift most = { 0, 0 };
	double all_ns = 0, below_ns = 0, ratio = NAN;

	profile_each(piece, pieces) {
		struct shift time = sides_entry(sides, piece, MEASURE_CPU), other = time;

		if (fabs(shift_growth(time)) > fabs(shift_growth(most))) {
			other = most;
			most = time;
		}
		if (other.before > 0) {
			*vec_add(&rest) = other;
			all_ns += other.before;
		}
	}
	vec_sort(&rest, lower_ratio);
	for (size_t i = 0; all_ns >= least_ns && i < rest.n && 2 * below_ns < all_ns; i++) {
		below_ns += rest.at[i].before;
		ratio = shift_ratio(rest.at[i]);
	}
	vec_free(&rest);
	return ratio;
}

/* Accepts NAN, which changes nothing. */
static void admit_ratio(struct bounds *ratios, double ratio)
{
	*ratios = (struct bounds){ fmin(ratios->low, ratio), fmax(ratios->high, ratio) };
}

/*
 * Where one row has most of the time, the sampled functions bear witness. An interpreter's move
 * alike whichever part of a script got slower, so the user's own functions and lines must agree.
 */
static bool look_within(const struct sides *sides, const struct entry *entry, double least_ns,
			struct bounds *ratios)
{
	const ledger_list *later = sides->of[AFTER];
	double ratio = ratio_of_the_rest(sides, &later->at[later->n / 2]->functions, least_ns);

	admit_ratio(ratios, ratio);
	admit_ratio(ratios, ratio_of_the_rest(sides, &entry->parts, least_ns));
	profile_each(part, &entry->parts)
		admit_ratio(ratios, ratio_of_the_rest(sides, &part->parts, least_ns));
	return !isnan(ratio);
}

static bool has_as_many_calls(const struct row *row)
{
	struct shift calls = row->of[MEASURE_CALLS];

	return !(fabs(shift_growth(calls)) > SAME_COUNT * calls.before);
}

/* The ratio nearest to 1 among the rows that take a large share, if they all moved one way. */
static double factor_of_the_large(const struct sides *sides, const row_list *rows)
{
	double least_ns = WITNESS_SHARE * sides_sum(sides, MEASURE_CPU).before;
	struct bounds ratios = { INFINITY, 0 };
	const struct entry *witness = NULL;
	size_t witnesses = 0;

	vec_each(row, rows) {
		struct shift time = row->of[MEASURE_CPU];

		if (time.before < least_ns || !has_as_many_calls(row))
			continue;
		witnesses++;
		witness = row->entry;
		admit_ratio(&ratios, shift_ratio(time));
	}
	if (!witnesses || (witnesses == 1 && !look_within(sides, witness, least_ns, &ratios)))
		return 1;
	return ratios.low > 1 ? ratios.low : ratios.high < 1 ? ratios.high : 1;
}

/*
 * Calls that are made as often on both sides tell of the machine however brief they are, since the
 * shim times them. By how much the run would have moved, had no row gone further than their median.
 */
static double factor_of_the_many(const struct sides *sides, const row_list *rows)
{
	VEC(double) ratios = { 0 };
	double moved_ns = 0;

	vec_each(row, rows)
		if (row->of[MEASURE_CALLS].before > 0 && has_as_many_calls(row) &&
		    isnormal(shift_ratio(row->of[MEASURE_CPU])))
			*vec_add(&ratios) = shift_ratio(row->of[MEASURE_CPU]);

	double median =
		ratios.n < WITNESSES_MIN ? 1 : stats_median((struct values){ ratios.at, ratios.n });

	vec_free(&ratios);
	vec_each(row, rows)
		if (has_as_many_calls(row))
			moved_ns += clamp(row_grown(row, MEASURE_CPU), 0,
					  (median - 1) * row->of[MEASURE_CPU].before);
	return 1 + or_zero(moved_ns / sides_sum(sides, MEASURE_CPU).before);
}

double machine_common_factor(const struct sides *sides)
{
	row_list rows = { 0 };

	rows_match(sides, 1, &rows);

	double large = factor_of_the_large(sides, &rows);
	double many = sides->paired ? 1 : factor_of_the_many(sides, &rows);

	vec_free(&rows);
	return fabs(log(large)) > fabs(log(many)) ? large : many;
}

/* Interleaved runs share their machine, and a machine adds no work or memory. */
bool machine_explains_by_speed(const struct sides *sides, const struct comparison *c)
{
	static const enum work works[] = { WORK_CALLS, WORK_READ, WORK_FAULTS, WORK_MEMORY };
	double change = log(shift_ratio(c->wall_ns));

	if (sides->paired || !(fabs(log(c->common_factor)) < log(DRIFT_MAX)) ||
	    log(c->counters.instructions) / change >= 0.5)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(works); i++)
		if (log(work_ratio(sides, works[i])) / change >= 0.5)
			return false;
	return log(c->common_factor) / change >= 0.5;
}

/* What a hypervisor takes passes for the program's own running and waiting. */
bool machine_explains_by_theft(const struct sides *sides, const struct comparison *c)
{
	double share = shift_growth(sides_shift(sides, stolen, NULL));

	return !sides->paired && fabs(share) >= STOLEN_MIN &&
	       share / log(shift_ratio(c->wall_ns)) >= 1.0 / 3;
}
