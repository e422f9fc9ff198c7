/* Splits a change of CPU time into instructions, IPC and clock, and finds what moved the IPC. */
#include "lib/analysis/diff/rows.h"
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"

/* A rate explains a change of IPC if it can account for this share of the cycles. */
#define EXPLAINS_MIN (1.0 / 3)

/* The most that a miss costs, in cycles: a rate whose change cannot pay for the loss is ruled out.
 */
#define MEMORY_MISS_CYCLES_MOST 200
#define L2_MISS_CYCLES_MOST 50
#define L1_MISS_CYCLES_MOST 12

/* The most that one event is likely to cost, in cycles; 0 for a share of cycles or slots. */
static const struct suspect {
	enum perf_meaning counter;
	double cycles;
} suspects[] = {
	{ PERF_MEANS_LLC_MISSES, MEMORY_MISS_CYCLES_MOST },
	{ PERF_MEANS_CACHE_MISSES, L1_MISS_CYCLES_MOST }, /* more where it is known to be further */
	{ PERF_MEANS_BRANCH_MISSES, 20 },
	{ PERF_MEANS_DTLB_MISSES, 40 },
	{ PERF_MEANS_ITLB_MISSES, 40 },
	{ PERF_MEANS_L1I_MISSES, 20 },
	{ PERF_MEANS_L2_MISSES, L2_MISS_CYCLES_MOST },
	{ PERF_MEANS_L1D_MISSES, L1_MISS_CYCLES_MOST },
	{ PERF_MEANS_STALLED_FRONTEND, 0 },
	{ PERF_MEANS_STALLED_BACKEND, 0 },
	{ PERF_MEANS_SLOTS_FRONTEND, 0 },
	{ PERF_MEANS_SLOTS_BACKEND, 0 },
};

/* A counter as one side has it: the sum of some, since each side numbers its kinds of core. */
struct counter_of {
	const struct row *row;
	enum perf_meaning parts[CORE_KINDS];
	size_t n_parts;
};

static const struct tally *tally_in(const struct ledger *ledger, const struct row *row)
{
	const struct entry *entry = ledger_find(ledger, row->entry->key);

	return entry ? entry->tally : NULL;
}

static double counted(const struct ledger *ledger, const void *context)
{
	const struct counter_of *which = context;
	const struct tally *tally = which->row ? tally_in(ledger, which->row) : NULL;
	double sum = NAN;

	for (size_t i = 0; i < which->n_parts && (tally || !which->row); i++)
		if (!isnan(ledger->counts[which->parts[i]]))
			sum = or_zero(sum) + (tally ? tally->of[which->parts[i]].sum
						    : ledger->counts[which->parts[i]]);
	return sum;
}

/* A row's samples of a counter, over all of a side's ledgers. The whole is counted. */
static double samples_of(const ledger_list *ledgers, const struct row *row,
			 enum perf_meaning counter)
{
	double samples = 0;

	if (!row)
		return INFINITY;
	profile_each(ledger, ledgers)
		samples += tally_or_empty(tally_in(ledger, row))->of[counter].samples;
	return samples;
}

static struct shift shift_of(const struct sides *sides, const struct row *row,
			     enum perf_meaning counter)
{
	return sides_shift(sides, counted, &(struct counter_of){ row, { counter }, 1 });
}

static struct shift count_of(const struct sides *sides, const struct row *row,
			     enum perf_meaning counter)
{
	bool is_rare = counter > PERF_MEANS_INSTRUCTIONS;
	int sampled = 0;

	for (int side = 0; side < SIDES; side++)
		sampled += samples_of(sides->of[side], row, counter) >= RATIO_SAMPLES_MIN;
	/* A rare event needs samples on one side only: its absence on the other is evidence. */
	return sampled < (is_rare ? 1 : 2) ? (struct shift){ NAN, NAN }
					   : shift_of(sides, row, counter);
}

static const struct pmu *pmu_at(const struct sides *sides, enum side_index side)
{
	return &sides->of[side]->at[0]->pmu;
}

static double on_side(struct shift shift, enum side_index side)
{
	return side == BEFORE ? shift.before : shift.after;
}

static void find_ratios(const struct sides *sides, const struct row *row, struct shift *out)
{
	double ratios[SIDES][COUNTERS];
	struct shift counts[COUNTERS];

	for (int i = 0; i < COUNTERS; i++)
		counts[i] = count_of(sides, row, i);
	for (int side = 0; side < SIDES; side++) {
		for (int i = 0; i < COUNTERS; i++) {
			struct counter_of of = { .row = row };
			double base = on_side(counts[counter_base(i)], side);

			of.n_parts = pmu_base(pmu_at(sides, side), i, of.parts);
			if (!isnan(base) && of.parts[0] != counter_base(i))
				base = on_side(sides_shift(sides, counted, &of), side);
			ratios[side][i] = i >= PERF_MEANS_CYCLES && base > 0
						  ? on_side(counts[i], side) / base
						  : NAN;
		}
		pmu_correct(pmu_at(sides, side), ratios[side]);
	}
	for (int i = 0; i < COUNTERS; i++)
		out[i] = (struct shift){ ratios[BEFORE][i], ratios[AFTER][i] };
}

/* What ran on one kind of core. */
struct on_kind {
	double share, error; /* of the instructions */
	double cpi;
};

static struct on_kind on_kind(const struct sides *sides, const struct row *row,
			      enum side_index side, const char *name)
{
	const ledger_list *ledgers = sides->of[side];
	int i = 0;

	while (i < CORE_KINDS && strcmp(pmu_at(sides, side)->kinds[i], name) != 0)
		i++;
	if (i == CORE_KINDS)
		return (struct on_kind){ .cpi = NAN };

	enum perf_meaning work = PERF_MEANS_KIND_INSTRUCTIONS + i,
			  time = PERF_MEANS_KIND_CYCLES + i;
	double instructions = or_zero(on_side(shift_of(sides, row, work), side));
	double share = instructions / on_side(shift_of(sides, row, PERF_MEANS_INSTRUCTIONS), side);
	bool sampled = fmin(samples_of(ledgers, row, work), samples_of(ledgers, row, time)) >=
		       RATIO_SAMPLES_MIN;

	return (struct on_kind){
		share,
		Z_95 * sqrt(fabs(share * (1 - share)) /
			    samples_of(ledgers, row, PERF_MEANS_INSTRUCTIONS)),
		sampled ? on_side(shift_of(sides, row, time), side) / instructions : NAN,
	};
}

/*
 * The same code has another IPC on another kind of core. So each kind is compared with itself, and
 * weighs by how much both sides ran there.
 */
static void hold_placement(const struct sides *sides, const struct row *row,
			   struct counter_shift *out)
{
	struct shift cpi = { 0 }, moved = { 0 };
	double weights = 0;

	for (int i = 0; i < CORE_KINDS && *pmu_at(sides, AFTER)->kinds[i]; i++) {
		const char *name = pmu_at(sides, AFTER)->kinds[i];
		struct on_kind was = on_kind(sides, row, BEFORE, name);
		struct on_kind is = on_kind(sides, row, AFTER, name);
		double weight = was.share * is.share / (was.share + is.share);

		if (weight > 0 && isfinite(was.cpi + is.cpi)) {
			cpi.before += weight * was.cpi;
			cpi.after += weight * is.cpi;
			weights += weight;
		}
		if (is.share - was.share >=
		    fmax(fmax(MOVED_MIN, hypot(was.error, is.error)), shift_growth(moved))) {
			moved = (struct shift){ was.share, is.share };
			memcpy(out->kind, name, sizeof(out->kind));
		}
	}
	if (!*out->kind)
		return;
	for (int i = 0; i < COUNTERS; i++)
		out->ratios[i] = (struct shift){ NAN, NAN };
	out->placement = PERF_MEANS_KIND_INSTRUCTIONS;
	out->ratios[out->placement] = moved;
	out->ratios[PERF_MEANS_INSTRUCTIONS] =
		(struct shift){ weights / cpi.before, weights / cpi.after };
}

static double price_of(const struct suspect *suspect, enum cache_level missed)
{
	if (suspect->counter != PERF_MEANS_CACHE_MISSES || missed < CACHE_L2)
		return suspect->cycles;
	return missed == CACHE_L2 ? L2_MISS_CYCLES_MOST : MEMORY_MISS_CYCLES_MOST;
}

static bool knows(const struct counter_shift *shifts, enum perf_meaning counter)
{
	return !isnan(shift_growth(shifts->ratios[counter]));
}

/* A kind of miss says more than the stalls that it causes, so the first to explain enough wins. */
static void find_culprit(struct counter_shift *shifts)
{
	struct shift ipc = shifts->ratios[PERF_MEANS_INSTRUCTIONS];
	double added = 1 / ipc.after - 1 / ipc.before, best = EXPLAINS_MIN;
	double misses = shift_growth(shifts->ratios[PERF_MEANS_CACHE_MISSES]);

	for (const struct suspect *s = suspects; s < suspects + ARRAY_SIZE(suspects); s++) {
		struct shift rate = shifts->ratios[s->counter];
		double cycles = s->cycles ? price_of(s, shifts->missed) * shift_growth(rate)
					  : rate.after / ipc.after - rate.before / ipc.before;

		if (!s->cycles && shifts->culprit != PERF_MEANS_OTHER && s[-1].cycles)
			break;
		if (cycles / added > best) {
			best = cycles / added;
			shifts->culprit = s->counter;
		}
	}
	shifts->cache_in_doubt = shifts->culprit == PERF_MEANS_OTHER &&
				 !knows(shifts, PERF_MEANS_LLC_MISSES) &&
				 MEMORY_MISS_CYCLES_MOST * misses / added > EXPLAINS_MIN;
}

static const char *next_preset(const struct counter_shift *shifts, const struct pmu *pmu)
{
	const char *front = pmu_advise(pmu, PRESET_FRONTEND),
		   *cache = pmu_advise(pmu, PRESET_CACHE);

	switch (shifts->culprit) {
	case PERF_MEANS_OTHER:
		if ((!knows(shifts, PERF_MEANS_CACHE_MISSES) || shifts->cache_in_doubt) && cache)
			return cache;
		return front ?: cache ?: pmu_advise(pmu, PRESET_TOPDOWN);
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
	const struct pmu *was = pmu_at(sides, BEFORE), *is = pmu_at(sides, AFTER);
	enum cache_level before = cpu_id_missed_cache(was->cpu),
			 after = cpu_id_missed_cache(is->cpu);

	*out = (struct counter_shift){ .missed = before == after ? after : CACHE_UNKNOWN };
	find_ratios(sides, row, out->ratios);
	if (before && after && before != after)
		out->ratios[PERF_MEANS_CACHE_MISSES] = (struct shift){ NAN, NAN };
	out->instructions = shift_ratio(count_of(sides, row, PERF_MEANS_INSTRUCTIONS));
	if (*was->kinds[0] && !isnan(out->instructions))
		hold_placement(sides, row, out);
	if (fabs(shift_ratio(out->ratios[PERF_MEANS_INSTRUCTIONS]) - 1) >= MOVED_MIN &&
	    !out->placement) {
		find_culprit(out);
		out->preset = next_preset(out, is);
	}
}
