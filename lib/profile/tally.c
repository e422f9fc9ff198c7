#include "lib/profile/tally.h"

#include <math.h>

#include "lib/base/memory.h"

enum perf_meaning counter_base(enum perf_meaning counter)
{
	if (counter >= PERF_MEANS_KIND_CYCLES)
		return counter < PERF_MEANS_KIND_INSTRUCTIONS ? PERF_MEANS_CYCLES
							      : PERF_MEANS_INSTRUCTIONS;
	switch (counter) {
	case PERF_MEANS_INSTRUCTIONS:
	case PERF_MEANS_STALLED_FRONTEND:
	case PERF_MEANS_STALLED_BACKEND:
	case PERF_MEANS_STALLED_FLUSH:
		return PERF_MEANS_CYCLES;
	case PERF_MEANS_CACHE_MISSES:
	case PERF_MEANS_BRANCH_MISSES:
	case PERF_MEANS_BRANCHES:
	case PERF_MEANS_L1D_MISSES:
	case PERF_MEANS_L2_MISSES:
	case PERF_MEANS_LLC_MISSES:
	case PERF_MEANS_DTLB_MISSES:
	case PERF_MEANS_L1I_MISSES:
	case PERF_MEANS_ITLB_MISSES:
		return PERF_MEANS_INSTRUCTIONS;
	case PERF_MEANS_SLOTS_FRONTEND:
	case PERF_MEANS_SLOTS_BACKEND:
	case PERF_MEANS_SLOTS_RETIRING:
	case PERF_MEANS_SLOTS_ISSUED:
	case PERF_MEANS_SLOTS_RECOVERY:
		return PERF_MEANS_SLOTS;
	default:
		return PERF_MEANS_CLOCK;
	}
}

enum perf_meaning counter_on_kind(enum perf_meaning counter, int kind)
{
	if (kind < 1 || kind > CORE_KINDS)
		return PERF_MEANS_OTHER;
	if (counter == PERF_MEANS_CYCLES)
		return PERF_MEANS_KIND_CYCLES + kind - 1;
	return counter == PERF_MEANS_INSTRUCTIONS ? PERF_MEANS_KIND_INSTRUCTIONS + kind - 1
						  : PERF_MEANS_OTHER;
}

void tally_add(struct tally *tally, enum perf_meaning counter, double value, double base)
{
	struct counter_sum *sum = &tally->of[counter];

	sum->samples++;
	sum->sum += value;
	sum->squares += value * value;
	sum->products += value * base;
}

void tally_merge(struct tally *into, const struct tally *from)
{
	for (int i = 0; i < COUNTERS; i++)
		counter_add(&into->of[i], &from->of[i]);
}

void tally_scale(struct tally *tally, const double factors[COUNTERS])
{
	for (int i = 0; i < COUNTERS; i++) {
		tally->of[i].sum *= factors[i];
		tally->of[i].squares *= factors[i] * factors[i];
		tally->of[i].products *= factors[i] * factors[counter_base(i)];
	}
}

/* Samples are taken as arriving independently, which overstates the error of a regular clock. */
struct estimate tally_sum(const struct tally *tally, enum perf_meaning counter)
{
	const struct counter_sum *sum = &tally->of[counter];

	return (struct estimate){ sum->sum, Z_95 * sqrt(sum->squares) };
}

/*
 * The variance of a ratio estimator, sum((y - ratio x)^2) / sum(x)^2. For events sampled each on
 * its own no sample has both x and y, and it reduces to the sum of two relative variances.
 */
struct estimate tally_ratio(const struct tally *tally, enum perf_meaning counter)
{
	const struct counter_sum *y = &tally->of[counter], *x = &tally->of[counter_base(counter)];

	if (x->samples < RATIO_SAMPLES_MIN || x->sum <= 0)
		return (struct estimate){ NAN, NAN };

	double ratio = y->sum / x->sum;
	double residue = y->squares - 2 * ratio * y->products + ratio * ratio * x->squares;

	return (struct estimate){ ratio, Z_95 * sqrt(fmax(residue, 0)) / x->sum };
}

const struct tally *tally_or_empty(const struct tally *tally)
{
	static const struct tally empty;

	return tally ? tally : &empty;
}

struct tally *tally_needed(struct tally **tally)
{
	if (!*tally)
		*tally = NEW(struct tally);
	return *tally;
}
