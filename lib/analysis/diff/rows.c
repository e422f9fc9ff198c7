#include "lib/analysis/diff/rows.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* Of a run that cannot be replayed, the most that is put down to other programs. */
#define LOST_MAX 0.95

static double *figures_of(const ledger_list *ledgers, ledger_figure *figure, const void *context)
{
	double *figures = mem_zeroed(ledgers->n, sizeof(*figures));

	for (size_t i = 0; i < ledgers->n; i++)
		figures[i] = figure(ledgers->at[i], context);
	return figures;
}

/* Unknown if any ledger does not know the figure. */
static struct inferred mean_of(const ledger_list *ledgers, ledger_figure *figure,
			       const void *context)
{
	CLEANUP(freep) double *figures = figures_of(ledgers, figure, context);

	for (size_t i = 0; i < ledgers->n; i++)
		if (isnan(figures[i]))
			return (struct inferred){ NAN, NAN, NAN };
	return stats_mean((struct values){ figures, ledgers->n }, STATS_TRIM);
}

struct shift sides_shift(const struct sides *sides, ledger_figure *figure, const void *context)
{
	return (struct shift){ mean_of(sides->of[BEFORE], figure, context).value,
			       mean_of(sides->of[AFTER], figure, context).value };
}

static struct inferred with_error(struct inferred mean, double lone_error)
{
	return isnan(mean.error) ? (struct inferred){ mean.value, lone_error, ASSUMED_FREEDOM }
				 : mean;
}

struct inferred sides_growth(const struct sides *sides, ledger_figure *figure, const void *context,
			     struct shift lone_error)
{
	struct inferred before = mean_of(sides->of[BEFORE], figure, context);
	struct inferred after = mean_of(sides->of[AFTER], figure, context);
	size_t n = sides->of[BEFORE]->n;

	if (sides->paired && !isnan(before.error + after.error)) {
		CLEANUP(freep) double *a = figures_of(sides->of[BEFORE], figure, context);
		CLEANUP(freep) double *b = figures_of(sides->of[AFTER], figure, context);

		return stats_paired((struct values){ a, n }, (struct values){ b, n }, STATS_TRIM);
	}
	before.value = -before.value;
	return stats_sum(with_error(before, lone_error.before),
			 with_error(after, lone_error.after));
}

struct bounds sides_median_growth(const struct sides *sides, ledger_figure *figure,
				  const void *context)
{
	CLEANUP(freep) double *a = figures_of(sides->of[BEFORE], figure, context);
	CLEANUP(freep) double *b = figures_of(sides->of[AFTER], figure, context);
	size_t n = sides->of[BEFORE]->n;

	return stats_paired_median((struct values){ a, n }, (struct values){ b, n });
}

struct bounds sides_extreme_growth(const struct sides *sides, ledger_figure *figure,
				   const void *context)
{
	CLEANUP(freep) double *a = figures_of(sides->of[BEFORE], figure, context);
	CLEANUP(freep) double *b = figures_of(sides->of[AFTER], figure, context);

	return stats_extremes((struct values){ a, sides->of[BEFORE]->n },
			      (struct values){ b, sides->of[AFTER]->n });
}

double ledger_preempted(const struct ledger *ledger)
{
	return ledger_sum(ledger, ledger->weighed ? MEASURE_PREEMPTED_WALL : MEASURE_PREEMPTED);
}

double ledger_lost_to_load(const struct ledger *ledger)
{
	if (ledger->together)
		return 0;
	if (!isnan(ledger->alone_ns))
		return fmin(fmax(0, ledger->wall_ns - ledger->alone_ns),
			    or_zero(ledger->other_load_ns));
	return fmin(fmin(ledger_preempted(ledger), or_zero(ledger->other_load_ns)),
		    LOST_MAX * ledger->wall_ns);
}

static double summed(const struct ledger *ledger, const void *measure)
{
	return ledger_sum(ledger, *(const enum measure *)measure);
}

struct shift sides_sum(const struct sides *sides, enum measure measure)
{
	return sides_shift(sides, summed, &measure);
}

struct cell_of {
	const char *key;
	unsigned measures;
};

static double in_cell(const struct ledger *ledger, const void *context)
{
	const struct cell_of *cell = context;
	const struct entry *entry = ledger_find(ledger, cell->key);
	double sum = 0;

	for (int i = 0; entry && i < MEASURES; i++)
		if (cell->measures & 1U << i)
			sum += entry->of[i];
	return sum;
}

struct shift sides_entry(const struct sides *sides, const struct entry *entry, enum measure measure)
{
	return sides_shift(sides, in_cell, &(struct cell_of){ entry->key, 1U << measure });
}

static double time_of(const struct entry *entry)
{
	return entry->of[MEASURE_CPU] + entry->of[MEASURE_BLOCKED] + entry->of[MEASURE_PREEMPTED];
}

/* A ledger that is not weighed has its time taken as wall time, as far as the wall time goes. */
static void weigh_evenly(const struct sides *sides, struct row *row, struct shift weight)
{
	static const enum measure pairs[][2] = {
		{ MEASURE_CPU, MEASURE_CPU_WALL },
		{ MEASURE_PREEMPTED, MEASURE_PREEMPTED_WALL },
		{ MEASURE_BLOCKED, MEASURE_BLOCKED_WALL },
	};

	if (sides->of[BEFORE]->at[0]->weighed && sides->of[AFTER]->at[0]->weighed)
		return;
	row->of[MEASURE_SERIAL] = row->of[MEASURE_UNEVEN] = (struct shift){ 0, 0 };
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		struct shift time = row->of[pairs[i][0]];

		row->of[pairs[i][1]] =
			(struct shift){ time.before * weight.before, time.after * weight.after };
	}
}

static double even_weight(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return fmin(1, ledger->wall_ns / (ledger_sum(ledger, MEASURE_CPU) +
					  ledger_sum(ledger, MEASURE_PREEMPTED)));
}

static void add_row(const struct sides *sides, const struct entry *entry, struct shift weight,
		    row_list *rows)
{
	struct row *row = vec_add(rows);

	row->entry = entry;
	row->wait_kind = entry->wait_kind;
	for (int i = 0; i < MEASURES; i++)
		row->of[i] = sides_entry(sides, entry, i);
	weigh_evenly(sides, row, weight);
}

void rows_match(const struct sides *sides, double least_ns, row_list *rows)
{
	struct shift weight = sides_shift(sides, even_weight, NULL);
	struct index *seen = NULL;

	for (int side = AFTER; side >= BEFORE; side--) {
		profile_each(ledger, sides->of[side]) {
			profile_each(entry, &ledger->entries) {
				if (!(fmax(time_of(entry), entry->of[MEASURE_TOTAL]) >= least_ns))
					continue;

				void **slot = index_slot(&seen, entry->key, strlen(entry->key));

				if (!*slot)
					add_row(sides, *slot = entry, weight, rows);
			}
		}
	}
	index_free(&seen, NULL);
	rows_follow_moves(sides, rows);
}

static double lone_error(const ledger_list *ledgers, double time_ns, double sampled_ns)
{
	return sqrt(pow(LONE_NOISE * time_ns, 2) + ledgers->at[0]->sample_ns * sampled_ns);
}

struct inferred row_growth(const struct sides *sides, const struct row *row, unsigned measures)
{
	const struct cell_of cell = { row->entry->key, measures };
	struct shift time = sides_shift(sides, in_cell, &cell);
	struct shift sampled =
		measures & 1U << MEASURE_CPU ? row->of[MEASURE_SAMPLED] : (struct shift){ 0, 0 };
	struct shift error = { lone_error(sides->of[BEFORE], time.before, sampled.before),
			       lone_error(sides->of[AFTER], time.after, sampled.after) };

	struct inferred growth = sides_growth(sides, in_cell, &cell, error);

	growth.value -= measures & 1U << MEASURE_CPU ? row->moved_ns : 0;
	return growth;
}

const char *row_within(const struct sides *sides, const struct row *row)
{
	double least_ns = row_grown(row, MEASURE_CPU) / 4,
	       most_ns = 2 * row_grown(row, MEASURE_CPU);
	const ledger_list *later = sides->of[AFTER];
	const char *best = NULL;

	profile_each(function, &later->at[later->n / 2]->functions) {
		if (function->of[MEASURE_CPU] < least_ns / 2 ||
		    strcmp(function->component, row->entry->component) != 0)
			continue;

		double grown_ns = shift_growth(sides_entry(sides, function, MEASURE_CPU));

		if (grown_ns >= least_ns && grown_ns <= most_ns) {
			least_ns = grown_ns;
			best = function->function;
		}
	}
	return best;
}
