#include "lib/analysis/diff/machine.h"

#include "lib/base/util.h"

/* A row tells of the machine's speed if it has this share of the CPU time and as many calls. */
#define WITNESS_SHARE 0.05
#define SAME_COUNT 0.05
/* A common factor beyond this is more than a machine drifts. */
#define DRIFT_MAX 1.3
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

/* The ratio nearest to 1 among the rows that take a large share, if they all moved one way. */
double machine_common_factor(const struct sides *sides)
{
	struct shift cpu = sides_sum(sides, MEASURE_CPU);
	double lowest = INFINITY, highest = 0;
	size_t witnesses = 0;
	row_list rows = { 0 };

	rows_match(sides, WITNESS_SHARE * cpu.before, &rows);
	vec_each(row, &rows) {
		struct shift time = row->of[MEASURE_CPU], calls = row->of[MEASURE_CALLS];

		if (time.before < WITNESS_SHARE * cpu.before ||
		    fabs(shift_growth(calls)) > SAME_COUNT * calls.before)
			continue;
		witnesses++;
		lowest = fmin(lowest, shift_ratio(time));
		highest = fmax(highest, shift_ratio(time));
	}
	vec_free(&rows);
	return witnesses < 2 ? 1 : lowest > 1 ? lowest : highest < 1 ? highest : 1;
}

/* Interleaved runs share their machine, and a machine adds no instructions. */
bool machine_explains_by_speed(const struct sides *sides, const struct comparison *c)
{
	double change = log(shift_ratio(c->wall_ns));

	return !sides->paired && log(c->common_factor) / change >= 0.5 &&
	       fabs(log(c->common_factor)) < log(DRIFT_MAX) &&
	       !(log(c->counters.instructions) / change >= 0.5);
}

/* What a hypervisor takes passes for the program's own running and waiting. */
bool machine_explains_by_theft(const struct sides *sides, const struct comparison *c)
{
	double share = shift_growth(sides_shift(sides, stolen, NULL));

	return !sides->paired && fabs(share) >= STOLEN_MIN &&
	       share / log(shift_ratio(c->wall_ns)) >= 1.0 / 3;
}
