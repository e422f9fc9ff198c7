#include "lib/analysis/hot/counters.h"

/* Rough costs in cycles, low rather than high since a core overlaps its misses. */
#define MEMORY_MISS_CYCLES 60
#define L2_MISS_CYCLES 15
#define L1_MISS_CYCLES 4
#define BRANCH_MISS_CYCLES 15
#define FETCH_MISS_CYCLES 12

/* Below this share of cycles or slots, a loss is not what holds code back. */
#define LOSS_MIN 0.2
/* From this IPC on, a core is taken to be busy with useful work. */
#define BUSY_IPC 2

static const struct estimate unknown = { NAN, NAN };

/* The counter's exact count for all that the profile covers, or NAN. */
static double whole_count(const struct profile *profile, enum perf_meaning counter)
{
	double count = 0;

	profile_each(event, &profile->events)
		if ((event->counter == counter ||
		     counter_on_kind(event->counter, event->kind) == counter) &&
		    event->running > 0)
			count += event->count;
	if (profile->source == SOURCE_PERF_STAT) /* where a rare event's 0 was measured */
		return count > 0 || (profile->counted[counter] && counter > PERF_MEANS_INSTRUCTIONS)
			       ? count
			       : NAN;
	return count > 0 && !profile->partial && counter != PERF_MEANS_CLOCK ? count : NAN;
}

struct estimate counters_sum(const struct profile *profile, const struct tally *tally,
			     enum perf_meaning counter)
{
	if (tally == &profile->tally && !isnan(whole_count(profile, counter)))
		return (struct estimate){ whole_count(profile, counter), 0 };
	return tally->of[counter].samples >= RATIO_SAMPLES_MIN ? tally_sum(tally, counter)
							       : unknown;
}

double counters_kind_sum(const struct profile *profile, int kind, enum perf_meaning counter)
{
	double sum = NAN;

	profile_each(event, &profile->events) {
		if (event->kind != kind || event->counter != counter || event->running == 0)
			continue;
		if (!profile->partial && !isnan(event->count))
			sum = or_zero(sum) + event->count;
		else if (event->samples >= RATIO_SAMPLES_MIN)
			sum = or_zero(sum) + event->period / (double)profile->selected_runs;
	}
	return sum;
}

/* As counted, over its base on the kinds of core that counted it. */
static struct estimate plain_ratio(const struct profile *profile, const struct pmu *pmu,
				   const struct tally *place, enum perf_meaning counter)
{
	enum perf_meaning base = counter_base(counter), parts[CORE_KINDS];
	size_t n_parts = pmu_base(pmu, counter, parts);
	struct tally narrowed = { 0 };
	const struct tally *tally = &narrowed;
	double whole_base = 0;

	if (!n_parts)
		return unknown;
	narrowed.of[counter] = place->of[counter];
	for (size_t i = 0; i < n_parts; i++) {
		const struct counter_sum *part = &place->of[parts[i]];

		narrowed.of[base].samples += part->samples;
		narrowed.of[base].sum += part->sum;
		narrowed.of[base].squares += part->squares;
		whole_base += or_zero(whole_count(profile, parts[i]));
	}
	if (place == &profile->tally) {
		double ratio = whole_count(profile, counter) / whole_base;

		if (isfinite(ratio))
			return (struct estimate){ ratio, 0 };
	}
	/* A clock rate needs a clock of its own: time that was inferred from cycles will not do. */
	if (!profile->counted[counter] || !profile->main_event ||
	    (base == PERF_MEANS_CLOCK && profile->main_event->counter != PERF_MEANS_CLOCK))
		return unknown;

	struct estimate ratio = tally_ratio(tally, counter);
	const struct counter_sum *all = &profile->tally.of[counter];

	/* No sample of an event leaves room for three. Code cannot run without instructions. */
	if (tally->of[counter].samples == 0)
		ratio.error = isnan(ratio.value)
				      ? NAN
				      : 3 * all->sum / all->samples / tally->of[base].sum;
	if (counter <= PERF_MEANS_INSTRUCTIONS && tally->of[counter].samples < RATIO_SAMPLES_MIN)
		return unknown;
	return ratio;
}

static void all_ratios(const struct profile *profile, const struct pmu *pmu,
		       const struct tally *tally, double ratios[COUNTERS])
{
	for (int i = 0; i < COUNTERS; i++)
		ratios[i] = i < PERF_MEANS_CYCLES ? NAN : plain_ratio(profile, pmu, tally, i).value;
	pmu_correct(pmu, ratios);
}

struct estimate counters_ratio(const struct profile *profile, const struct tally *tally,
			       enum perf_meaning counter)
{
	if (!profile->counted[counter] && tally != &profile->tally)
		return unknown;

	struct pmu pmu = pmu_of(profile);
	struct estimate ratio = plain_ratio(profile, &pmu, tally, counter);
	double ratios[COUNTERS];

	if (counter < PERF_MEANS_STALLED_FRONTEND || counter >= PERF_MEANS_KIND_CYCLES)
		return ratio;
	all_ratios(profile, &pmu, tally, ratios);
	return isnan(ratios[counter]) ? unknown : (struct estimate){ ratios[counter], ratio.error };
}

struct losses {
	struct pmu pmu;
	double ratio[COUNTERS];
	struct bottleneck worst;
	double worst_share;
};

static void weigh(struct losses *losses, enum bound bound, enum perf_meaning evidence, double share)
{
	if (share >= LOSS_MIN && share > losses->worst_share) {
		losses->worst = (struct bottleneck){ .bound = bound, .evidence = evidence };
		losses->worst_share = share;
	}
}

/* The counter of misses at one level; PERF_MEANS_OTHER, which has no ratio, if none is known to be.
 */
static enum perf_meaning misses_at(const struct losses *losses, enum cache_level level)
{
	static const enum perf_meaning named[] = {
		[CACHE_L1] = PERF_MEANS_L1D_MISSES,
		[CACHE_L2] = PERF_MEANS_L2_MISSES,
		[CACHE_LAST] = PERF_MEANS_LLC_MISSES,
	};
	struct cpu_id cpu = losses->pmu.cpu;
	/* Before Zen, AMD's driver gives L2's misses as the last level's. */
	bool doubtful =
		level == CACHE_LAST && (cpu.maker == MAKER_UNKNOWN ||
					(cpu.maker == MAKER_AMD && cpu.design == DESIGN_UNKNOWN));

	if (!isnan(losses->ratio[named[level]]) && !doubtful)
		return named[level];
	return cpu_id_missed_cache(cpu) == level ? PERF_MEANS_CACHE_MISSES : PERF_MEANS_OTHER;
}

/* On the kinds of core that counted some misses. */
static double ipc_beside(const struct losses *losses, enum perf_meaning misses)
{
	kind_set kinds = losses->pmu.counted_on[misses];
	double instructions = 0, cycles = 0;

	if (!kinds)
		return losses->ratio[PERF_MEANS_INSTRUCTIONS];
	for (int i = 0; i < CORE_KINDS; i++) {
		if (kinds & 1U << i) {
			instructions += or_zero(losses->ratio[PERF_MEANS_KIND_INSTRUCTIONS + i]);
			cycles += or_zero(losses->ratio[PERF_MEANS_KIND_CYCLES + i]);
		}
	}
	return losses->ratio[PERF_MEANS_INSTRUCTIONS] * instructions / cycles;
}

/* The share of cycles that a kind of miss is likely to cost. */
static double cost(const struct losses *losses, enum perf_meaning misses, double cycles)
{
	return losses->ratio[misses] * ipc_beside(losses, misses) * cycles;
}

/*
 * Misses decide what a stalled back end waits for. A level that was not counted has between none
 * and all of the misses of the level before, and a reading must hold at both ends.
 */
static void weigh_back_end(struct losses *losses, enum perf_meaning evidence, double share)
{
	enum perf_meaning first = misses_at(losses, CACHE_L1), second = misses_at(losses, CACHE_L2);
	enum perf_meaning last = misses_at(losses, CACHE_LAST);
	double l1 = cost(losses, first, 1), l2 = cost(losses, second, 1);
	double memory = cost(losses, last, 1), enough = share / 3;
	double most_l2 = isnan(l2) ? l1 : l2, most_memory = isnan(memory) ? most_l2 : memory;
	double in_l2 = or_zero(l1) * L1_MISS_CYCLES, in_l3 = or_zero(l2) * L2_MISS_CYCLES;

	if (memory * MEMORY_MISS_CYCLES >= enough)
		weigh(losses, BOUND_MEMORY, last, share);
	else if (in_l2 + in_l3 >= enough && most_memory * MEMORY_MISS_CYCLES < enough)
		weigh(losses, BOUND_CACHE, in_l2 > in_l3 ? first : second, share);
	else if (l1 * L1_MISS_CYCLES + most_l2 * L2_MISS_CYCLES + most_memory * MEMORY_MISS_CYCLES <
		 enough)
		weigh(losses, BOUND_CORE, evidence, share);
	else
		weigh(losses, BOUND_BACK_END, evidence, share);
}

static void weigh_slots(struct losses *losses)
{
	const double *ratio = losses->ratio;
	double front = ratio[PERF_MEANS_SLOTS_FRONTEND], back = ratio[PERF_MEANS_SLOTS_BACKEND];
	double retiring = ratio[PERF_MEANS_SLOTS_RETIRING];
	double wasted = ratio[PERF_MEANS_SLOTS_ISSUED] + fmax(ratio[PERF_MEANS_SLOTS_RECOVERY], 0) -
			retiring;

	if (isnan(wasted))
		wasted = 1 - front - back - retiring;
	if (isnan(back))
		back = 1 - front - wasted - retiring;
	losses->worst = (struct bottleneck){ BOUND_CORE, PERF_MEANS_SLOTS_RETIRING, NULL };
	weigh(losses, BOUND_FRONT_END, PERF_MEANS_SLOTS_FRONTEND, front);
	weigh(losses, BOUND_SPECULATION, PERF_MEANS_BRANCH_MISSES, wasted);
	weigh_back_end(losses, PERF_MEANS_SLOTS_BACKEND, back);
}

static void weigh_misses(struct losses *losses)
{
	const double *ratio = losses->ratio;
	enum perf_meaning last = misses_at(losses, CACHE_LAST);

	weigh(losses, BOUND_MEMORY, last, cost(losses, last, MEMORY_MISS_CYCLES));
	weigh(losses, BOUND_SPECULATION, PERF_MEANS_BRANCH_MISSES,
	      cost(losses, PERF_MEANS_BRANCH_MISSES, BRANCH_MISS_CYCLES));
	weigh(losses, BOUND_FRONT_END, PERF_MEANS_L1I_MISSES,
	      cost(losses, PERF_MEANS_L1I_MISSES, FETCH_MISS_CYCLES));
	weigh(losses, BOUND_FRONT_END, PERF_MEANS_STALLED_FRONTEND,
	      ratio[PERF_MEANS_STALLED_FRONTEND]);
	weigh_back_end(losses, PERF_MEANS_STALLED_BACKEND, ratio[PERF_MEANS_STALLED_BACKEND]);
	if (losses->worst.bound == BOUND_UNKNOWN && ratio[PERF_MEANS_INSTRUCTIONS] >= BUSY_IPC)
		losses->worst = (struct bottleneck){ BOUND_CORE, PERF_MEANS_INSTRUCTIONS, NULL };
}

static const char *next_preset(const struct losses *losses)
{
	const struct pmu *pmu = &losses->pmu;
	const char *cache = pmu_advise(pmu, PRESET_CACHE);

	switch (losses->worst.bound) {
	case BOUND_UNKNOWN:
		/* Misses of a nearer cache would be the loss, if they went on to memory. */
		if (cache && cost(losses, PERF_MEANS_CACHE_MISSES, MEMORY_MISS_CYCLES) >= LOSS_MIN)
			return cache;
		return pmu_advise(pmu, PRESET_TOPDOWN) ?: pmu_advise(pmu, PRESET_FRONTEND) ?: cache;
	case BOUND_FRONT_END:
		return pmu_advise(pmu, PRESET_FRONTEND);
	case BOUND_SPECULATION:
		return pmu_advise(pmu, PRESET_BRANCH);
	case BOUND_MEMORY:
	case BOUND_BACK_END:
		return cache;
	default:
		return NULL;
	}
}

struct bottleneck counters_bottleneck(const struct profile *profile, const struct tally *tally)
{
	struct losses losses = { .pmu = pmu_of(profile) };

	all_ratios(profile, &losses.pmu, tally, losses.ratio);
	if (!isnan(losses.ratio[PERF_MEANS_SLOTS_RETIRING] +
		   losses.ratio[PERF_MEANS_SLOTS_FRONTEND]))
		weigh_slots(&losses);
	else
		weigh_misses(&losses);
	if (losses.worst.bound != BOUND_UNKNOWN || !isnan(losses.ratio[PERF_MEANS_INSTRUCTIONS]))
		losses.worst.preset = next_preset(&losses);
	return losses.worst;
}

const char *bound_name(enum bound bound)
{
	static const char *const names[] = {
		NULL, "front end", "bad speculation", "memory", "cache", "back end", "core",
	};

	return names[bound];
}
