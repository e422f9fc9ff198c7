/* Ratios of hardware counters, on a made-up stream in which components differ. */
#include "lib/analysis/hot/counters.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define GHZ 3

struct behaviour {
	double ipc, cache_mpki, branch_mpki;
};

static const struct behaviour thrashing = { 0.4, 38, 1 }, busy = { 3, 0.1, 0.5 },
			      guessing = { 1, 0.2, 30 }, puzzling = { 0.7, 0.2, 1 };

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
				made_sample(1, object, i, ns, (uint64_t)periods[i]);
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
	assert_ratio(profile, counters_of_edge(profile, profile->edges.at[1]),
		     PERF_MEANS_INSTRUCTIONS, 3);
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
	const struct behaviour *behaviour;
	enum bound bound;
	const char *preset;
} readings[] = {
	{ &thrashing, BOUND_MEMORY, "cache" },
	{ &guessing, BOUND_SPECULATION, "branch" },
	{ &busy, BOUND_CORE, NULL },
	{ &puzzling, BOUND_UNKNOWN, "topdown" },
};

START_TEST(misses_give_a_reading_or_the_next_preset)
{
	make_run(readings[_i].behaviour);

	struct profile *profile = made_load(NULL);
	struct bottleneck found = counters_bottleneck(profile, tally_of(profile, "liba.so.1"));

	ck_assert_int_eq(found.bound, readings[_i].bound);
	ck_assert_pstr_eq(found.preset, readings[_i].preset);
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
	suite_add_tcase(suite, tests);
	return suite;
}
