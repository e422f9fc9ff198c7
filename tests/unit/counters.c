/* Ratios of hardware counters, on a made-up stream in which components differ. */
#include "lib/analysis/hot/counters.h"
#include "lib/analysis/diff/rows.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define GHZ 3

#define SKYLAKE "GenuineIntel,6,85,4"
#define ALDER_LAKE "GenuineIntel,6,154,3"
#define ZEN3 "AuthenticAMD,25,1,1"
#define ZEN4 "AuthenticAMD,25,97,2"
#define NEOVERSE_N1 "0x00000000413fd0c1"
#define ALL_PRESETS "cache,frontend,branch,topdown"

struct behaviour {
	double ipc, cache_mpki, branch_mpki;
	bool on_atom;
};

static const struct behaviour thrashing = { 0.4, 38, 1, false }, busy = { 3, 0.1, 0.5, false },
			      guessing = { 1, 0.2, 30, false }, puzzling = { 0.7, 0.2, 1, false },
			      slow_core = { 1, 0, 1, true };

/* Samples each event on its own, whenever its count passes its period, as a PMU would. */
static void run_code(enum made_object object, const struct behaviour *how, int64_t from_ms,
		     int64_t to_ms)
{
	static const double periods[] = {
		[PERF_MEANS_CLOCK] = MS,
		[PERF_MEANS_CYCLES] = 2900000,
		[PERF_MEANS_INSTRUCTIONS] = 2e6,
		[PERF_MEANS_CACHE_MISSES] = 30000,
		[PERF_MEANS_BRANCH_MISSES] = 10000,
	};
	static double counts[ARRAY_SIZE(periods)];
	const int64_t step_ns = 50 * NS_PER_US;
	double instructions = GHZ * (double)step_ns * how->ipc;

	for (int64_t ns = from_ms * MS; ns < to_ms * MS; ns += step_ns) {
		counts[PERF_MEANS_CLOCK] += (double)step_ns;
		counts[PERF_MEANS_CYCLES] += GHZ * (double)step_ns;
		counts[PERF_MEANS_INSTRUCTIONS] += instructions;
		counts[PERF_MEANS_CACHE_MISSES] += instructions * how->cache_mpki / 1000;
		counts[PERF_MEANS_BRANCH_MISSES] += instructions * how->branch_mpki / 1000;
		for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
			if (periods[i] > 0 && counts[i] >= periods[i]) {
				counts[i] -= periods[i];
				made_sample(1, object,
					    i + (how->on_atom && i != PERF_MEANS_CLOCK
							 ? MADE_ON_ATOM
							 : 0),
					    ns, (uint64_t)periods[i]);
			}
		}
	}
}

/* liba for a second and libb for another, each in one timed call; then 5 ms in main. */
static void make_run(const struct behaviour *liba)
{
	made_run(true);
	made_site(2, MADE_MAIN, MADE_LIBA, "a");
	made_site(3, MADE_MAIN, MADE_LIBB, "b");
	run_code(MADE_LIBA, liba, 0, 1000);
	run_code(MADE_LIBB, &busy, 1000, 2000);
	run_code(MADE_MAIN, &busy, 2000, 2005);
	made_mark(1, 2, 0);
	made_mark(1, 3, 1000 * MS);
	made_mark(1, MADE_ROOT, 2000 * MS);
	made_epoch(2005 * MS);
	made_calls(1, MADE_ROOT, 0, 5 * MS);
	made_calls(1, 2, 1, 1000 * MS);
	made_calls(1, 3, 1, 1000 * MS);
	made_run_end(2005 * MS, 0);
}

static const struct tally *tally_of(const struct profile *profile, const char *name)
{
	return &profile_find_component(profile, name)->tally;
}

static void assert_ratio(const struct profile *profile, const struct tally *tally,
			 enum perf_meaning counter, double truth)
{
	struct estimate ratio = counters_ratio(profile, tally, counter);

	ck_assert_double_eq_tol(ratio.value, truth, 0.02 * truth);
	ck_assert(ratio.error > 0 && ratio.error < 0.15 * truth);
}

START_TEST(unequal_ipc_is_attributed)
{
	make_run(&thrashing);

	struct profile *profile = made_load(NULL);
	const struct component *liba = profile_find_component(profile, "liba.so.1");

	assert_ratio(profile, &liba->tally, PERF_MEANS_INSTRUCTIONS, 0.4);
	assert_ratio(profile, &liba->tally, PERF_MEANS_CACHE_MISSES, 0.038);
	assert_ratio(profile, &liba->tally, PERF_MEANS_CYCLES, GHZ);
	assert_ratio(profile, tally_of(profile, "libb.so"), PERF_MEANS_INSTRUCTIONS, 3);
	assert_ratio(profile, &profile_find_function(profile, liba, "first")->tally,
		     PERF_MEANS_INSTRUCTIONS, 0.4);
	assert_ratio(profile, profile->edges.at[1]->figures.tally, PERF_MEANS_INSTRUCTIONS, 3);
	assert_ratio(profile, &profile->threads.at[0]->tally, PERF_MEANS_INSTRUCTIONS, 1.7);
	assert_ratio(profile, &profile->tally, PERF_MEANS_INSTRUCTIONS, 1.7);
}
END_TEST

START_TEST(few_samples_or_no_counter_give_no_ratio)
{
	make_run(&thrashing);

	struct profile *profile = made_load(NULL);

	ck_assert_double_nan(
		counters_ratio(profile, tally_of(profile, "main"), PERF_MEANS_INSTRUCTIONS).value);
	ck_assert_double_nan(counters_ratio(profile, &profile->tally, PERF_MEANS_L1I_MISSES).value);
}
END_TEST

START_TEST(samples_of_a_multiplexed_counter_are_scaled_to_its_count)
{
	make_run(&thrashing);
	MADE(EVENT_TOTAL, event_total, 6015000000, 1000000, "cycles");
	MADE(EVENT_TOTAL, event_total, 2 * 10245000000, 500000, "instructions");

	struct profile *profile = made_load(NULL);
	struct estimate whole = counters_ratio(profile, &profile->tally, PERF_MEANS_INSTRUCTIONS);

	assert_ratio(profile, tally_of(profile, "liba.so.1"), PERF_MEANS_INSTRUCTIONS, 0.8);
	ck_assert_double_eq_tol(whole.value, 2 * 10245.0 / 6015, 1e-9);
	ck_assert_double_eq(whole.error, 0);
}
END_TEST

START_TEST(counters_read_together_have_only_the_error_of_their_spread)
{
	struct tally steady = { 0 };

	for (int i = 1; i <= 50; i++) {
		tally_add(&steady, PERF_MEANS_CYCLES, 100 * i, 0);
		tally_add(&steady, PERF_MEANS_INSTRUCTIONS, 200 * i, 100 * i);
	}
	ck_assert_double_eq(tally_ratio(&steady, PERF_MEANS_INSTRUCTIONS).value, 2);
	ck_assert_double_eq(tally_ratio(&steady, PERF_MEANS_INSTRUCTIONS).error, 0);
}
END_TEST

static const struct {
	const char *cpu, *offered, *used;
	const struct behaviour *behaviour;
	enum bound bound;
	const char *preset;
} readings[] = {
	{ SKYLAKE, ALL_PRESETS, "", &thrashing, BOUND_MEMORY, "cache" },
	{ SKYLAKE, ALL_PRESETS, "", &guessing, BOUND_SPECULATION, "branch" },
	{ SKYLAKE, ALL_PRESETS, "", &busy, BOUND_CORE, NULL },
	{ SKYLAKE, ALL_PRESETS, "", &puzzling, BOUND_UNKNOWN, "topdown" },
	/* The same misses are of L2, of L1, or of who knows what. */
	{ ZEN4, ALL_PRESETS, "", &thrashing, BOUND_UNKNOWN, "cache" },
	{ NEOVERSE_N1, ALL_PRESETS, "", &thrashing, BOUND_UNKNOWN, "cache" },
	{ NULL, NULL, NULL, &thrashing, BOUND_UNKNOWN, "cache" },
	/* Advice is of what opens there, keeps what was asked for, and comes to an end. */
	{ NULL, NULL, NULL, &puzzling, BOUND_UNKNOWN, "frontend" },
	{ ZEN3, "cache,frontend", "", &puzzling, BOUND_UNKNOWN, "frontend" },
	{ ZEN3, "cache,frontend", "topdown,frontend", &puzzling, BOUND_UNKNOWN, "cache,frontend" },
	{ ZEN3, "cache,frontend", "cache,frontend", &puzzling, BOUND_UNKNOWN, NULL },
	{ ZEN3, "", "", &puzzling, BOUND_UNKNOWN, NULL },
};

START_TEST(misses_give_a_reading_or_the_next_preset)
{
	make_run(readings[_i].behaviour);
	if (readings[_i].cpu) {
		MADE(FACT, fact, FACT_CPU_ID, readings[_i].cpu);
		MADE(FACT, fact, FACT_PRESETS, readings[_i].offered);
		MADE(FACT, fact, FACT_PRESETS_USED, readings[_i].used);
	}

	struct profile *profile = made_load(NULL);
	struct bottleneck found = counters_bottleneck(profile, tally_of(profile, "liba.so.1"));

	ck_assert_int_eq(found.bound, readings[_i].bound);
	ck_assert_pstr_eq(found.preset, readings[_i].preset);
}
END_TEST

START_TEST(a_rate_is_of_the_cores_that_counted_it)
{
	made_hybrid();
	made_run(true);
	run_code(MADE_LIBA, &thrashing, 0, 1000);
	run_code(MADE_LIBA, &slow_core, 1000, 2000);
	run_code(MADE_LIBB, &slow_core, 2000, 3000);
	made_run_end(3000 * MS, 0);

	struct profile *profile = made_load(NULL);
	const struct tally *liba = tally_of(profile, "liba.so.1");

	assert_ratio(profile, liba, PERF_MEANS_CACHE_MISSES, 0.038);
	assert_ratio(profile, liba, PERF_MEANS_BRANCH_MISSES, 0.001);
	assert_ratio(profile, liba, PERF_MEANS_INSTRUCTIONS, 0.7);
	ck_assert_double_nan(
		counters_ratio(profile, tally_of(profile, "libb.so"), PERF_MEANS_CACHE_MISSES)
			.value);
	ck_assert_double_eq_tol(counters_kind_sum(profile, 2, PERF_MEANS_INSTRUCTIONS), 6e9, 1e7);
}
END_TEST

/* Counts for a whole run; a name of NULL ends them. */
struct count {
	const char *name;
	double count;
};

static struct profile *counted_on(const char *cpu, const struct count *counts)
{
	struct profile *profile = profile_new(SOURCE_PERF_STAT);

	profile_add_fact(profile, FACT_CPU_ID, cpu);
	profile->selected_runs = 1;
	for (; counts->name; counts++) {
		struct event *event = profile_event(profile, counts->name);

		event->counter = perf_event_meaning(
			&(struct perf_event_attr){ .type = PERF_TYPE_RAW }, counts->name);
		event->count = counts->count;
		event->running = 1;
		profile->counted[event->counter] = true;
	}
	return profile;
}

#define COUNTS(...) ((const struct count[]){ __VA_ARGS__, { NULL, 0 } })

/* 60% of the slots are lost in the back end, at an IPC of 1. Misses are per 1,000 instructions. */
static const struct {
	const char *cpu;
	double cache_misses, l1, l2, memory;
	enum bound bound;
} back_ends[] = {
	{ SKYLAKE, 10, NAN, NAN, NAN, BOUND_MEMORY },
	{ ZEN4, 10, NAN, NAN, NAN, BOUND_BACK_END },
	{ NEOVERSE_N1, 10, NAN, NAN, NAN, BOUND_BACK_END },
	{ NULL, 10, 10, 10, 10, BOUND_BACK_END },
	{ ZEN4, 10, 10, 10, 9, BOUND_MEMORY },
	{ ZEN4, 30, 40, 30, 0.1, BOUND_CACHE },
	{ SKYLAKE, 0.1, NAN, NAN, NAN, BOUND_BACK_END },
	{ SKYLAKE, 0.1, 2, 0.5, 0.1, BOUND_CORE },
	{ NEOVERSE_N1, 0.5, NAN, NAN, NAN, BOUND_CORE },
};

START_TEST(a_stalled_back_end_is_blamed_on_no_more_than_was_counted)
{
	CLEANUP(profile_freep)
	struct profile *profile = counted_on(
		back_ends[_i].cpu,
		COUNTS({ "cycles", 1000 }, { "instructions", 1000 }, { "topdown-slots", 4000 },
		       { "topdown-frontend", 200 }, { "topdown-backend", 2400 },
		       { "topdown-retiring", 1000 }, { "cache-misses", back_ends[_i].cache_misses },
		       { "L1-dcache-load-misses", back_ends[_i].l1 },
		       { "L2-load-misses", back_ends[_i].l2 },
		       { "LLC-load-misses", back_ends[_i].memory }));

	ck_assert_int_eq(counters_bottleneck(profile, &profile->tally).bound, back_ends[_i].bound);
}
END_TEST

/* As counted, 40% of slots are the front end's and 30% the back's; 5% of cycles mispredict. */
static const struct {
	const char *cpu;
	double front, back, retiring;
} neoverses[] = {
	{ "0x00000000411fd401", 0.2, 0.3, 0.15 },   /* V1 */
	{ "0x00000000410fd4f1", 0.35, 0.15, 0.15 }, /* V2 */
	{ "0x00000000410fd493", 0.35, 0.15, 0.15 }, /* N2 r0p3 */
	{ "0x00000000410fd490", 0.15, 0.15, 0.25 }, /* N2 r0p0 */
	{ "0x00000000410fd841", 0.1, 0.3, 0.15 },   /* V3 */
};

START_TEST(arms_slots_follow_arms_formulas)
{
	CLEANUP(profile_freep)
	struct profile *profile = counted_on(
		neoverses[_i].cpu,
		COUNTS({ "cycles", 1000 }, { "instructions", 1200 }, { "branch-misses", 50 },
		       { "topdown-slots", 8000 }, { "topdown-frontend", 3200 },
		       { "topdown-backend", 2400 }, { "topdown-retiring", 1400 },
		       { "topdown-issued", 2800 }, { "stalled-cycles-flush", 300 }));
	const struct tally *all = &profile->tally;

	ck_assert_double_eq_tol(counters_ratio(profile, all, PERF_MEANS_SLOTS_FRONTEND).value,
				neoverses[_i].front, 1e-9);
	ck_assert_double_eq_tol(counters_ratio(profile, all, PERF_MEANS_SLOTS_BACKEND).value,
				neoverses[_i].back, 1e-9);
	ck_assert_double_eq_tol(counters_ratio(profile, all, PERF_MEANS_SLOTS_RETIRING).value,
				neoverses[_i].retiring, 1e-9);
}
END_TEST

START_TEST(the_kernels_stall_codes_are_not_believed_on_zen)
{
	const struct count *counts = COUNTS({ "cycles", 1000 }, { "instructions", 500 },
					    { "stalled-cycles-backend", 800 });
	CLEANUP(profile_freep) struct profile *zen = counted_on(ZEN3, counts);
	CLEANUP(profile_freep) struct profile *arm = counted_on(NEOVERSE_N1, counts);

	ck_assert_int_eq(counters_bottleneck(arm, &arm->tally).bound, BOUND_BACK_END);
	ck_assert_int_eq(counters_bottleneck(zen, &zen->tally).bound, BOUND_UNKNOWN);
	profile_add_fact(zen, FACT_PRESETS, ALL_PRESETS);
	profile_add_fact(zen, FACT_PRESETS_USED, "topdown");
	ck_assert_int_eq(counters_bottleneck(zen, &zen->tally).bound, BOUND_BACK_END);
}
END_TEST

static struct counter_shift compare(const char *cpu, const struct count *before,
				    const struct count *after)
{
	ledger_list lists[SIDES] = { 0 };
	struct counter_shift shift;

	for (int side = 0; side < SIDES; side++) {
		CLEANUP(profile_freep)
		struct profile *profile = counted_on(cpu, side ? after : before);

		*vec_add(&lists[side]) = ledger_of_profile(profile, NULL);
	}
	counters_compare(&(struct sides){ { &lists[BEFORE], &lists[AFTER] }, false }, NULL, &shift);
	for (int side = 0; side < SIDES; side++) {
		ledger_free(lists[side].at[0]);
		vec_free(&lists[side]);
	}
	return shift;
}

/* Each added miss would have to cost 200 cycles. */
START_TEST(a_change_is_blamed_on_misses_at_their_own_price)
{
	const struct count *before =
		COUNTS({ "cycles", 1000 }, { "instructions", 2000 }, { "cache-misses", 1 });
	const struct count *after =
		COUNTS({ "cycles", 1600 }, { "instructions", 2000 }, { "cache-misses", 4 });
	struct counter_shift intel = compare(SKYLAKE, before, after);

	ck_assert(intel.culprit == PERF_MEANS_CACHE_MISSES && intel.missed == CACHE_LAST);
	for (const char *const *cpu = (const char *[]){ ZEN4, NEOVERSE_N1, "", NULL }; *cpu;
	     cpu++) {
		struct counter_shift other = compare(*cpu, before, after);

		ck_assert(other.culprit == PERF_MEANS_OTHER && other.cache_in_doubt);
		ck_assert_str_eq(other.preset, "cache");
	}
}
END_TEST

START_TEST(a_change_of_placement_is_no_change_of_ipc)
{
	const struct count *before =
		COUNTS({ "cpu_core/cycles/", 300 }, { "cpu_core/instructions/", 900 },
		       { "cpu_atom/cycles/", 100 }, { "cpu_atom/instructions/", 100 });
	struct counter_shift moved =
		compare(ALDER_LAKE, before,
			COUNTS({ "cpu_atom/cycles/", 700 }, { "cpu_atom/instructions/", 700 },
			       { "cpu_core/cycles/", 100 }, { "cpu_core/instructions/", 300 }));
	struct counter_shift also_slower =
		compare(ALDER_LAKE, before,
			COUNTS({ "cpu_core/cycles/", 200 }, { "cpu_core/instructions/", 300 },
			       { "cpu_atom/cycles/", 1400 }, { "cpu_atom/instructions/", 700 }));
	struct counter_shift apart = compare(
		ALDER_LAKE, COUNTS({ "cpu_core/cycles/", 300 }, { "cpu_core/instructions/", 900 }),
		COUNTS({ "cpu_atom/cycles/", 900 }, { "cpu_atom/instructions/", 900 }));

	ck_assert_double_eq_tol(shift_ratio(moved.ratios[PERF_MEANS_INSTRUCTIONS]), 1, 1e-9);
	ck_assert_str_eq(moved.kind, "cpu_atom");
	ck_assert_double_eq_tol(shift_growth(moved.ratios[moved.placement]), 0.6, 1e-9);
	ck_assert_double_eq_tol(shift_ratio(also_slower.ratios[PERF_MEANS_INSTRUCTIONS]), 0.5,
				1e-9);
	ck_assert_double_nan(shift_ratio(apart.ratios[PERF_MEANS_INSTRUCTIONS]));
	ck_assert_str_eq(apart.kind, "cpu_atom");
}
END_TEST

static const struct {
	double front, back, retiring;
	enum bound bound;
} slots[] = {
	{ 0.5, 0.1, 0.3, BOUND_FRONT_END },
	{ 0.1, 0.1, 0.3, BOUND_SPECULATION },
	{ 0.1, 0.6, 0.2, BOUND_BACK_END },
	{ 0.1, 0.1, 0.75, BOUND_CORE },
};

START_TEST(slots_give_a_reading)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new(SOURCE_PERF_DATA);
	const double shares[COUNTERS] = {
		[PERF_MEANS_SLOTS] = 1,
		[PERF_MEANS_SLOTS_FRONTEND] = slots[_i].front,
		[PERF_MEANS_SLOTS_BACKEND] = slots[_i].back,
		[PERF_MEANS_SLOTS_RETIRING] = slots[_i].retiring,
	};

	profile->main_event = profile_event(profile, "topdown-slots");
	for (int counter = 0; counter < COUNTERS; counter++) {
		profile->counted[counter] = shares[counter] > 0;
		for (int i = 0; i < 100 && profile->counted[counter]; i++)
			tally_add(&profile->tally, counter, 1000 * shares[counter], 0);
	}
	ck_assert_int_eq(counters_bottleneck(profile, &profile->tally).bound, slots[_i].bound);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("counters");
	TCase *tests = tcase_create("counters");

	tcase_add_test(tests, unequal_ipc_is_attributed);
	tcase_add_test(tests, few_samples_or_no_counter_give_no_ratio);
	tcase_add_test(tests, samples_of_a_multiplexed_counter_are_scaled_to_its_count);
	tcase_add_test(tests, counters_read_together_have_only_the_error_of_their_spread);
	tcase_add_loop_test(tests, misses_give_a_reading_or_the_next_preset, 0,
			    ARRAY_SIZE(readings));
	tcase_add_loop_test(tests, slots_give_a_reading, 0, ARRAY_SIZE(slots));
	tcase_add_test(tests, a_rate_is_of_the_cores_that_counted_it);
	tcase_add_loop_test(tests, a_stalled_back_end_is_blamed_on_no_more_than_was_counted, 0,
			    ARRAY_SIZE(back_ends));
	tcase_add_loop_test(tests, arms_slots_follow_arms_formulas, 0, ARRAY_SIZE(neoverses));
	tcase_add_test(tests, the_kernels_stall_codes_are_not_believed_on_zen);
	tcase_add_test(tests, a_change_is_blamed_on_misses_at_their_own_price);
	tcase_add_test(tests, a_change_of_placement_is_no_change_of_ipc);
	suite_add_tcase(suite, tests);
	return suite;
}
