#include "report/sections/counters.h"

#include "lib/analysis/hot/counters.h"
#include "lib/base/util.h"
#include "report/page/format.h"

#define MEASURED(key_, title_, unit_, spare_)                                         \
	{                                                                             \
		.key = (key_), .title = (title_), .unit = (unit_), .spare = (spare_), \
		.error_key = key_ "_error"                                            \
	}

const struct column counter_columns[] = {
	MEASURED("ipc", "IPC", UNIT_RATIO, 0),
	MEASURED("cache_mpki", "Cache MPKI", UNIT_RATIO, 1),
	MEASURED("branch_mpki", "Branch MPKI", UNIT_RATIO, 5),
	MEASURED("ghz", "GHz", UNIT_RATIO, 6),
	MEASURED("cycles", NULL, UNIT_COUNT, 0),
	MEASURED("instructions", NULL, UNIT_COUNT, 0),
	{ 0 },
};

const struct column preset_columns[] = {
	MEASURED("front_end_share", "Front end", UNIT_SHARE, 2),
	MEASURED("back_end_share", "Back end", UNIT_SHARE, 2),
	MEASURED("retiring_share", "Retiring", UNIT_SHARE, 3),
	MEASURED("stalled_front_share", "Front stalls", UNIT_SHARE, 2),
	MEASURED("stalled_back_share", "Back stalls", UNIT_SHARE, 2),
	MEASURED("l1d_mpki", "L1D MPKI", UNIT_RATIO, 3),
	MEASURED("l2_mpki", "L2 MPKI", UNIT_RATIO, 3),
	MEASURED("llc_mpki", "LLC MPKI", UNIT_RATIO, 2),
	MEASURED("dtlb_mpki", "dTLB MPKI", UNIT_RATIO, 4),
	MEASURED("l1i_mpki", "L1I MPKI", UNIT_RATIO, 1),
	MEASURED("itlb_mpki", "iTLB MPKI", UNIT_RATIO, 1),
	MEASURED("branches_pki", "Branches PKI", UNIT_RATIO, 4),
	{ .key = "bound", .title = "Bound by", .unit = UNIT_WORD },
	{ 0 },
};

#define PER_THOUSAND(key, what)                           \
	{                                                 \
		key, 1000, what " per 1,000 instructions" \
	}

static const struct ratio {
	const char *key;
	double factor;
	const char *phrase; /* follows the figure in a sentence */
} ratios[COUNTERS] = {
	[PERF_MEANS_CYCLES] = { "ghz", 1, NULL },
	[PERF_MEANS_INSTRUCTIONS] = { "ipc", 1, NULL },
	[PERF_MEANS_CACHE_MISSES] = PER_THOUSAND("cache_mpki", "cache misses"),
	[PERF_MEANS_BRANCH_MISSES] = PER_THOUSAND("branch_mpki", "branch misses"),
	[PERF_MEANS_BRANCHES] = PER_THOUSAND("branches_pki", "branches"),
	[PERF_MEANS_L1D_MISSES] = PER_THOUSAND("l1d_mpki", "L1 data misses"),
	[PERF_MEANS_L2_MISSES] = PER_THOUSAND("l2_mpki", "L2 misses"),
	[PERF_MEANS_LLC_MISSES] = PER_THOUSAND("llc_mpki", "last-level cache misses"),
	[PERF_MEANS_DTLB_MISSES] = PER_THOUSAND("dtlb_mpki", "data TLB misses"),
	[PERF_MEANS_L1I_MISSES] = PER_THOUSAND("l1i_mpki", "instruction cache misses"),
	[PERF_MEANS_ITLB_MISSES] = PER_THOUSAND("itlb_mpki", "instruction TLB misses"),
	[PERF_MEANS_STALLED_FRONTEND] = { "stalled_front_share", 1,
					  "of cycles stalled in fetching" },
	[PERF_MEANS_STALLED_BACKEND] = { "stalled_back_share", 1,
					 "of cycles stalled in executing" },
	[PERF_MEANS_SLOTS_FRONTEND] = { "front_end_share", 1, "of slots lost in fetching" },
	[PERF_MEANS_SLOTS_BACKEND] = { "back_end_share", 1, "of slots lost in executing" },
	[PERF_MEANS_SLOTS_RETIRING] = { "retiring_share", 1, "of slots retiring" },
};

void table_counters(struct table *table, const struct profile *profile, const struct tally *tally)
{
	table_estimate(table, "cycles", counters_sum(profile, tally, PERF_MEANS_CYCLES));
	table_estimate(table, "instructions",
		       counters_sum(profile, tally, PERF_MEANS_INSTRUCTIONS));
	for (int i = 0; i < COUNTERS; i++) {
		struct estimate ratio = ratios[i].key ? counters_ratio(profile, tally, i)
						      : (struct estimate){ NAN, NAN };

		if (!isnan(ratio.value))
			table_estimate(table, ratios[i].key,
				       (struct estimate){ ratio.value * ratios[i].factor,
							  ratio.error * ratios[i].factor });
	}
	if (profile->counted[PERF_MEANS_CYCLES])
		table_text(table, "bound", bound_name(counters_bottleneck(profile, tally).bound));
}

/* ", 38.0 last-level cache misses per 1,000 instructions", or "". */
static char *evidence_of(const struct profile *profile, const struct tally *tally,
			 enum perf_meaning counter)
{
	const struct ratio *ratio = &ratios[counter];
	double value = ratio->phrase ? counters_ratio(profile, tally, counter).value : NAN;
	struct pmu pmu = pmu_of(profile);
	const char *level = counter == PERF_MEANS_CACHE_MISSES
				    ? cache_level_name(cpu_id_missed_cache(pmu.cpu))
				    : NULL;
	CLEANUP(freep) char *kinds = pmu_only_on(&pmu, counter);

	if (isnan(value))
		return mem_string("");
	return mem_format(
		", %s %s%s%s%s%s",
		(ratio->factor > 1 ? format_ratio(value * ratio->factor) : format_share(value))
			.text,
		level ?: "", level ? " " : "", ratio->phrase, kinds ? " on " : "", kinds ?: "");
}

static const char *title_of(const char *key)
{
	const struct column *lists[] = { counter_columns, preset_columns };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct column *column = lists[i]; column->key; column++)
			if (!strcmp(column->key, key))
				return column->title;
	return key;
}

void page_counter_meanings(struct page *page, const struct profile *profile)
{
	struct pmu pmu = pmu_of(profile);
	const char *level = cache_level_name(cpu_id_missed_cache(pmu.cpu));

	if (profile->counted[PERF_MEANS_CACHE_MISSES] && level)
		page_add(page, SECTION_SENTENCE, "On this CPU, Cache MPKI counts %s cache misses.",
			 level);
	else if (profile->counted[PERF_MEANS_CACHE_MISSES])
		page_add(page, SECTION_SENTENCE,
			 "The CPU is not known, so Cache MPKI may count misses of any level.");
	for (int i = 0; i < COUNTERS; i++) {
		CLEANUP(freep) char *kinds = pmu_only_on(&pmu, i);

		if (kinds && ratios[i].key &&
		    !isnan(counters_ratio(profile, &profile->tally, i).value))
			page_add(page, SECTION_SENTENCE, "%s is of the work on %s alone.",
				 title_of(ratios[i].key), kinds);
	}
}

void page_core_kinds(struct page *page, const struct profile *profile)
{
	static const struct column kind_columns[] = {
		{ .key = "name", .title = "Kind of core", .unit = UNIT_NAME },
		{ .key = "share", .title = "Cycles", .unit = UNIT_SHARE },
		{ 0 },
	};
	struct table *table = page_table(page, "core_kinds", kind_columns);
	double cycles = counters_sum(profile, &profile->tally, PERF_MEANS_CYCLES).value;
	struct pmu pmu = pmu_of(profile);

	table_extend(table, counter_columns);
	table_extend(table, preset_columns);
	table->json_only = !*profile->kinds[1];
	for (int kind = 1; kind <= CORE_KINDS && *profile->kinds[kind - 1]; kind++) {
		double sums[COUNTERS], rates[COUNTERS];

		for (int i = 0; i < COUNTERS; i++)
			sums[i] = counters_kind_sum(profile, kind, i);
		for (int i = 0; i < COUNTERS; i++)
			rates[i] =
				sums[counter_base(i)] > 0 ? sums[i] / sums[counter_base(i)] : NAN;
		pmu_correct(&pmu, rates);
		table_row(table);
		table_text(table, "name", profile->kinds[kind - 1]);
		table_number(table, "share", sums[PERF_MEANS_CYCLES] / cycles);
		table_number(table, "cycles", sums[PERF_MEANS_CYCLES]);
		table_number(table, "instructions", sums[PERF_MEANS_INSTRUCTIONS]);
		for (int i = 0; i < COUNTERS; i++)
			if (ratios[i].key)
				table_number(table, ratios[i].key, rates[i] * ratios[i].factor);
	}
}

static const struct component *busiest_with_ipc(const struct profile *profile)
{
	const struct component *busiest = NULL;

	profile_each(component, &profile->components) {
		const struct tally *tally = &component->tally;

		if (!isnan(counters_ratio(profile, tally, PERF_MEANS_INSTRUCTIONS).value) &&
		    (!busiest ||
		     tally->of[PERF_MEANS_CYCLES].sum > busiest->tally.of[PERF_MEANS_CYCLES].sum))
			busiest = component;
	}
	return busiest;
}

void page_reading_of(struct page *page, const struct profile *profile, const char *name,
		     const struct tally *tally)
{
	static const char *const verdicts[] = {
		[BOUND_UNKNOWN] = "these counters do not tell what limits it",
		[BOUND_FRONT_END] = "front-end-bound",
		[BOUND_SPECULATION] = "bound by bad speculation",
		[BOUND_MEMORY] = "memory-bound",
		[BOUND_CACHE] = "cache-bound",
		[BOUND_BACK_END] = "back-end-bound",
		[BOUND_CORE] = "core-bound",
	};
	struct bottleneck bottleneck = counters_bottleneck(profile, tally);
	CLEANUP(freep) char *evidence = evidence_of(profile, tally, bottleneck.evidence);
	CLEANUP(freep)
	char *advice = bottleneck.preset ? mem_format(" Record with scaler-record -e %s next.",
						      bottleneck.preset)
					 : mem_string("");

	page_add(page, SECTION_SENTENCE, "%s: IPC %s%s; %s.%s", name,
		 format_ratio(counters_ratio(profile, tally, PERF_MEANS_INSTRUCTIONS).value).text,
		 evidence, verdicts[bottleneck.bound], advice);
}

void page_reading(struct page *page, const struct profile *profile)
{
	const struct component *component = busiest_with_ipc(profile);

	if (component)
		page_reading_of(page, profile, component->name, &component->tally);
}
