#include "lib/analysis/hot/counters.h"

/* Rough costs in cycles, low rather than high since a core overlaps its misses. */
#define MEMORY_MISS_CYCLES 60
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
		if (event->counter == counter && event->running > 0)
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

struct estimate counters_ratio(const struct profile *profile, const struct tally *tally,
			       enum perf_meaning counter)
{
	enum perf_meaning base = counter_base(counter);

	if (tally == &profile->tally) {
		double ratio = whole_count(profile, counter) / whole_count(profile, base);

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

const struct tally *counters_of_edge(const struct profile *profile, const struct edge *edge)
{
	const struct function *function = NULL;

	if (edge->timing != TIMING_EXACT)
		function = profile_find_function(profile, edge->callee, edge->symbol);
	return function ? &function->tally : tally_or_empty(edge->figures.tally);
}

struct losses {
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

static enum perf_meaning memory_counter(const struct losses *losses)
{
	return isnan(losses->ratio[PERF_MEANS_LLC_MISSES]) ? PERF_MEANS_CACHE_MISSES
							   : PERF_MEANS_LLC_MISSES;
}

/* The share of cycles that a kind of miss is likely to cost. */
static double cost(const struct losses *losses, enum perf_meaning misses, double cycles)
{
	return losses->ratio[misses] * losses->ratio[PERF_MEANS_INSTRUCTIONS] * cycles;
}

/* Misses decide whether a stalled back end waits for memory or for its own units. */
static void weigh_back_end(struct losses *losses, enum perf_meaning evidence, double share)
{
	double memory = cost(losses, memory_counter(losses), MEMORY_MISS_CYCLES);

	if (isnan(memory))
		weigh(losses, BOUND_BACK_END, evidence, share);
	else if (memory >= share / 3)
		weigh(losses, BOUND_MEMORY, memory_counter(losses), share);
	else
		weigh(losses, BOUND_CORE, evidence, share);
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

	weigh(losses, BOUND_MEMORY, memory_counter(losses),
	      cost(losses, memory_counter(losses), MEMORY_MISS_CYCLES));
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

static const char *next_preset(const struct profile *profile, enum bound bound)
{
	bool counted[COUNTERS] = { false };

	/* An event that was recorded and never occurred would not occur next time either. */
	profile_each(event, &profile->events)
		if (event->counter < COUNTERS)
			counted[event->counter] = true;
	switch (bound) {
	case BOUND_UNKNOWN:
		if (!counted[PERF_MEANS_SLOTS] && !counted[PERF_MEANS_STALLED_BACKEND])
			return "topdown";
		/* fall through */
	case BOUND_FRONT_END:
		return counted[PERF_MEANS_L1I_MISSES] ? NULL : "frontend";
	case BOUND_SPECULATION:
		return counted[PERF_MEANS_BRANCHES] ? NULL : "branch";
	case BOUND_MEMORY:
	case BOUND_BACK_END:
		return counted[PERF_MEANS_L1D_MISSES] ? NULL : "cache";
	default:
		return NULL;
	}
}

struct bottleneck counters_bottleneck(const struct profile *profile, const struct tally *tally)
{
	struct losses losses = { 0 };

	for (int i = PERF_MEANS_INSTRUCTIONS; i < COUNTERS; i++)
		losses.ratio[i] = counters_ratio(profile, tally, i).value;
	if (!isnan(losses.ratio[PERF_MEANS_SLOTS_RETIRING]))
		weigh_slots(&losses);
	else
		weigh_misses(&losses);
	if (losses.worst.bound != BOUND_UNKNOWN || !isnan(losses.ratio[PERF_MEANS_INSTRUCTIONS]))
		losses.worst.preset = next_preset(profile, losses.worst.bound);
	return losses.worst;
}

const char *bound_name(enum bound bound)
{
	static const char *const names[] = {
		NULL, "front end", "bad speculation", "memory", "back end", "core",
	};

	return names[bound];
}
