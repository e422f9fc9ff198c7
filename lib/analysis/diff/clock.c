#include "lib/analysis/diff/clock.h"

#include "lib/base/util.h"

#define SPREAD_MIN 1.05

double clock_common_rate(const struct sides *sides)
{
	double lowest = INFINITY, highest = 0, sum = 0;

	for (int side = 0; side < SIDES; side++) {
		profile_each(ledger, sides->of[side]) {
			if (!(ledger->clock_ghz > 0) || !ledger->entries.n)
				return 0;
			lowest = fmin(lowest, ledger->clock_ghz);
			highest = fmax(highest, ledger->clock_ghz);
			sum += ledger->clock_ghz / (double)sides->of[side]->n;
		}
	}
	return highest >= SPREAD_MIN * lowest ? sum / SIDES : 0;
}

double clock_wall_at(const struct ledger *ledger, double ghz)
{
	double running_ns = ledger_sum(ledger, ledger->weighed ? MEASURE_CPU_WALL : MEASURE_CPU);

	running_ns = fmin(running_ns, ledger->wall_ns - ledger_lost_to_load(ledger));
	return ledger->wall_ns + running_ns * (ledger->clock_ghz / ghz - 1);
}

static void level_entries(const entry_list *entries, double factor)
{
	static const enum measure running[] = { MEASURE_CPU,      MEASURE_KERNEL, MEASURE_SAMPLED,
						MEASURE_CPU_WALL, MEASURE_SERIAL, MEASURE_UNEVEN };
	double factors[COUNTERS];

	for (int i = 0; i < COUNTERS; i++)
		factors[i] = i == PERF_MEANS_CLOCK ? factor : 1;
	profile_each(entry, entries) {
		for (size_t i = 0; i < ARRAY_SIZE(running); i++)
			entry->of[running[i]] *= factor;
		if (entry->tally)
			tally_scale(entry->tally, factors);
	}
}

void clock_level(const struct sides *sides, double ghz)
{
	for (int side = 0; side < SIDES; side++) {
		profile_each(ledger, sides->of[side]) {
			double factor = ledger->clock_ghz / ghz;

			ledger->wall_ns = clock_wall_at(ledger, ghz);
			level_entries(&ledger->entries, factor);
			level_entries(&ledger->functions, factor);
			ledger->system_ns *= factor;
			ledger->clock_ghz = ghz;
		}
	}
}
