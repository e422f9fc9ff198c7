#include "lib/analysis/hot/pmu.h"

#include "lib/base/util.h"

/* Every kind, even those that the profile has no room to name. */
#define ALL_KINDS ((2U << CORE_KINDS) - 1)

/* By their bits. */
static const char *const preset_lists[] = {
	NULL,
	"topdown",
	"cache",
	"topdown,cache",
	"frontend",
	"topdown,frontend",
	"cache,frontend",
	"topdown,cache,frontend",
	"branch",
	"topdown,branch",
	"cache,branch",
	"topdown,cache,branch",
	"frontend,branch",
	"topdown,frontend,branch",
	"cache,frontend,branch",
	"topdown,cache,frontend,branch",
};

static unsigned presets_in(const char *list)
{
	unsigned bits = 0;

	for (unsigned bit = 1; list && bit < ARRAY_SIZE(preset_lists); bit *= 2)
		bits |= strstr(list, preset_lists[bit]) ? bit : 0;
	return bits;
}

/* An event that was recorded and never occurred would not occur next time either. */
static unsigned preset_of(enum perf_meaning counter)
{
	switch (counter) {
	case PERF_MEANS_SLOTS:
		return PRESET_TOPDOWN;
	case PERF_MEANS_L1D_MISSES:
		return PRESET_CACHE;
	case PERF_MEANS_L1I_MISSES:
		return PRESET_FRONTEND;
	case PERF_MEANS_BRANCHES:
		return PRESET_BRANCH;
	default:
		return 0;
	}
}

static void find_kinds(struct pmu *pmu, const struct profile *profile)
{
	kind_set present = 0;

	memcpy(pmu->kinds, profile->kinds, sizeof(pmu->kinds));
	profile_each(event, &profile->events)
		if (event->kind && event->counter != PERF_MEANS_OTHER)
			present |= 1U << (event->kind - 1);
	profile_each(event, &profile->events)
		if (event->running != 0)
			pmu->counted_on[event->counter] |=
				event->kind ? 1U << (event->kind - 1) : ALL_KINDS;
	for (int i = 0; i < COUNTERS; i++)
		if ((pmu->counted_on[i] & present) == present)
			pmu->counted_on[i] = 0;
	/* Someone's choice of one of Intel's kinds: the clock ran on the other too. */
	if (profile->source != SOURCE_RECORDING && !strncmp(pmu->kinds[0], "cpu_", 4) &&
	    !*pmu->kinds[1])
		pmu->counted_on[PERF_MEANS_CLOCK] = ALL_KINDS;
}

struct pmu pmu_of(const struct profile *profile)
{
	const char *offered = profile_fact(profile, FACT_PRESETS);
	struct pmu pmu = { .cpu = cpu_id_parse(profile_fact(profile, FACT_CPU_ID)),
			   .knows_presets = offered,
			   .offered = presets_in(offered),
			   .used = presets_in(profile_fact(profile, FACT_PRESETS_USED)) };

	/* For years Linux gave later Zens the first one's codes, and those count fetches. */
	pmu.false_stalls = pmu.cpu.maker == MAKER_AMD && pmu.cpu.design != DESIGN_UNKNOWN &&
			   !(pmu.used & pmu.offered & PRESET_TOPDOWN);
	if (!offered)
		profile_each(event, &profile->events)
			pmu.used |= preset_of(event->counter);
	if (*profile->kinds[0])
		find_kinds(&pmu, profile);
	return pmu;
}

size_t pmu_base(const struct pmu *pmu, enum perf_meaning counter,
		enum perf_meaning parts[CORE_KINDS])
{
	enum perf_meaning base = counter_base(counter);
	kind_set own = pmu->counted_on[counter], of_base = pmu->counted_on[base];
	size_t count = 0;

	if (own == of_base) {
		parts[0] = base;
		return 1;
	}
	if (!own || (of_base && own & ~of_base) || own >> CORE_KINDS)
		return 0;
	for (int kind = 1; kind <= CORE_KINDS; kind++)
		if (own & 1U << (kind - 1))
			parts[count++] = counter_on_kind(base, kind);
	return parts[0] == PERF_MEANS_OTHER ? 0 : count;
}

char *pmu_only_on(const struct pmu *pmu, enum perf_meaning counter)
{
	char *text = NULL;

	for (int i = 0; i < CORE_KINDS; i++) {
		if (!(pmu->counted_on[counter] & 1U << i))
			continue;

		CLEANUP(freep) char *before = text;

		text = mem_format("%s%s%s", before ?: "", before ? " and " : "", pmu->kinds[i]);
	}
	return text;
}

/* Unlike fmax, keeps NAN. */
static double not_negative(double share)
{
	return share < 0 ? 0 : share;
}

/*
 * Arm's stalled slots include the wait after a misprediction, and its operations are not one to a
 * slot. These are the formulas of its telemetry specifications; bad speculation is what they leave.
 */
static void correct_arm_slots(struct cpu_id cpu, double *ratio)
{
	double *front = &ratio[PERF_MEANS_SLOTS_FRONTEND], *back = &ratio[PERF_MEANS_SLOTS_BACKEND];
	double misses = ratio[PERF_MEANS_BRANCH_MISSES] * ratio[PERF_MEANS_INSTRUCTIONS];

	if (cpu.design == DESIGN_NEOVERSE_N2 && cpu.revision < 3)
		*front -= 1.0 / 5; /* an erratum: one of its five slots always counts as stalled */
	if (ratio[PERF_MEANS_SLOTS_ISSUED] > 0)
		ratio[PERF_MEANS_SLOTS_RETIRING] *=
			not_negative(1 - *front - *back) / ratio[PERF_MEANS_SLOTS_ISSUED];
	ratio[PERF_MEANS_SLOTS_ISSUED] = NAN;
	switch (cpu.design) {
	case DESIGN_NEOVERSE_V1:
		*front -= 4 * misses;
		break;
	case DESIGN_NEOVERSE_N2:
	case DESIGN_NEOVERSE_V2:
		*front -= misses;
		*back -= 3 * misses;
		break;
	default:
		*front -= or_zero(ratio[PERF_MEANS_STALLED_FLUSH]);
	}
	*front = not_negative(*front);
	*back = not_negative(*back);
}

void pmu_correct(const struct pmu *pmu, double ratios[COUNTERS])
{
	if (pmu->cpu.maker == MAKER_ARM)
		correct_arm_slots(pmu->cpu, ratios);
	if (pmu->false_stalls)
		ratios[PERF_MEANS_STALLED_FRONTEND] = ratios[PERF_MEANS_STALLED_BACKEND] = NAN;
}

/* The other presets have generic events to fall back on. */
bool pmu_offers(const struct pmu *pmu, enum preset_bit preset)
{
	return (pmu->knows_presets ? pmu->offered : ~(unsigned)PRESET_TOPDOWN) & ~pmu->used &
	       preset;
}

const char *pmu_advise(const struct pmu *pmu, enum preset_bit preset)
{
	return pmu_offers(pmu, preset) ? preset_lists[(pmu->used & pmu->offered) | preset] : NULL;
}
