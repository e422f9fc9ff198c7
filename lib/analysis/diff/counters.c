/* Splits a change of CPU time into instructions, IPC and clock, and finds what moved the IPC. */
#include "lib/analysis/diff/rows.h"
#include "lib/base/util.h"

#define IPC_MOVED_MIN 0.03
/* A rate explains a change of IPC if it can account for this share of the cycles. */
#define EXPLAINS_MIN (1.0 / 3)

/* The most that one event is likely to cost, in cycles; 0 for a share of cycles or slots. */
static const struct suspect {
	enum perf_meaning counter;
	double cycles;
} suspects[] = {
	{ PERF_MEANS_LLC_MISSES, 200 },    { PERF_MEANS_CACHE_MISSES, 200 },
	{ PERF_MEANS_BRANCH_MISSES, 20 },  { PERF_MEANS_DTLB_MISSES, 40 },
	{ PERF_MEANS_ITLB_MISSES, 40 },    { PERF_MEANS_L1I_MISSES, 20 },
	{ PERF_MEANS_L1D_MISSES, 12 },     { PERF_MEANS_STALLED_FRONTEND, 0 },
	{ PERF_MEANS_STALLED_BACKEND, 0 }, { PERF_MEANS_SLOTS_FRONTEND, 0 },
	{ PERF_MEANS_SLOTS_BACKEND, 0 },
};

struct counter_of {
	const struct row *row;
	enum perf_meaning counter;
};

static double counted(const struct ledger *ledger, const void *context)
{
	const struct counter_of *which = context;
	const struct entry *entry = which->row ? ledger_find(ledger, which->row->entry->key) : NULL;

	if (!which->row || isnan(ledger->counts[which->counter]))
		return ledger->counts[which->counter];
	return entry && entry->tally ? entry->tally->of[which->counter].sum : NAN;
}

/* Whether a row has enough samples of a counter, over all of a side's ledgers. */
static bool has_samples(const ledger_list *ledgers, const struct row *row,
			enum perf_meaning counter)
{
	double samples = 0;

	profile_each(ledger, ledgers) {
		const struct entry *entry = ledger_find(ledger, row->entry->key);

		samples += entry ? tally_or_empty(entry->tally)->of[counter].samples : 0;
	}
	return samples >= RATIO_SAMPLES_MIN;
}

static struct shift count_of(const struct sides *sides, const struct row *row,
			     enum perf_meaning counter)
{
	bool is_rare = counter > PERF_MEANS_INSTRUCTIONS;

	/* A rare event needs samples on one side only: its absence on the other is evidence. */
	if (row && has_samples(sides->of[BEFORE], row, counter) +
				   has_samples(sides->of[AFTER], row, counter) <
			   (is_rare ? 1 : 2))
		return (struct shift){ NAN, NAN };
	return sides_shift(sides, counted, &(struct counter_of){ row, counter });
}

/* A kind of miss says more than the stalls that it causes, so the first to explain enough wins. */
static enum perf_meaning find_culprit(const struct counter_shift *shifts)
{
	struct shift ipc = shifts->ratios[PERF_MEANS_INSTRUCTIONS];
	double added = 1 / ipc.after - 1 / ipc.before, best = EXPLAINS_MIN;
	enum perf_meaning culprit = PERF_MEANS_OTHER;

	for (const struct suspect *s = suspects; s < suspects + ARRAY_SIZE(suspects); s++) {
		struct shift rate = shifts->ratios[s->counter];
		double cycles = s->cycles ? s->cycles * shift_growth(rate)
					  : rate.after / ipc.after - rate.before / ipc.before;

		if (!s->cycles && culprit != PERF_MEANS_OTHER && s[-1].cycles)
			break;
		if (cycles / added > best) {
			best = cycles / added;
			culprit = s->counter;
		}
	}
	return culprit;
}

static bool knows(const struct counter_shift *shifts, enum perf_meaning counter)
{
	return !isnan(shift_growth(shifts->ratios[counter]));
}

static const char *next_preset(const struct counter_shift *shifts)
{
	const char *front = knows(shifts, PERF_MEANS_L1I_MISSES) ? NULL : "frontend";
	const char *cache = knows(shifts, PERF_MEANS_L1D_MISSES) ? NULL : "cache";

	switch (shifts->culprit) {
	case PERF_MEANS_OTHER:
		if (!knows(shifts, PERF_MEANS_CACHE_MISSES) && cache)
			return cache;
		return front ?: cache ?: knows(shifts, PERF_MEANS_SLOTS_FRONTEND) ? NULL : "topdown";
	case PERF_MEANS_STALLED_FRONTEND:
	case PERF_MEANS_SLOTS_FRONTEND:
		return front;
	case PERF_MEANS_CACHE_MISSES:
	case PERF_MEANS_STALLED_BACKEND:
	case PERF_MEANS_SLOTS_BACKEND:
		return cache;
	default:
		return NULL;
	}
}

void counters_compare(const struct sides *sides, const struct row *row, struct counter_shift *out)
{
	struct shift counts[COUNTERS];

	*out = (struct counter_shift){ 0 };
	for (int i = 0; i < COUNTERS; i++)
		counts[i] = count_of(sides, row, i);
	for (int i = 0; i < COUNTERS; i++) {
		struct shift base = counts[counter_base(i)];
		bool has_ratio = i >= PERF_MEANS_CYCLES && base.before > 0 && base.after > 0;

		out->ratios[i] = has_ratio ? (struct shift){ counts[i].before / base.before,
							     counts[i].after / base.after }
					   : (struct shift){ NAN, NAN };
	}
	out->instructions = shift_ratio(counts[PERF_MEANS_INSTRUCTIONS]);
	if (fabs(shift_ratio(out->ratios[PERF_MEANS_INSTRUCTIONS]) - 1) >= IPC_MOVED_MIN) {
		out->culprit = find_culprit(out);
		out->preset = next_preset(out);
	}
}
