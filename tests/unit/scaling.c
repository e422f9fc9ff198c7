/* Serial phases, imbalance, and what stops scaling. */
#include "tests/unit/deeds.h"

/* Whichever thread is the late one. */
START_TEST(uneven_shares_are_an_imbalance_and_no_serial_phase)
{
	int late = 1 + _i % 2, early = 3 - late;

	play((struct deed[]){ { late, ALPHA, 0, 80 },
			      { late, BARRIER, 80, 80 },
			      { late, BETA, 80, 90 },
			      { early, ALPHA, 0, 20 },
			      { early, BARRIER, 20, 80, late, BARRIER },
			      { early, BETA, 80, 90 },
			      { 0 } },
	     true);
	assert_first_finding(CAUSE_IMBALANCE, "pthread_barrier_wait", 30);
	ck_assert_int_eq(study.waits->groups.at[0]->cause, CAUSE_IMBALANCE);
	assert_ms(study.waits->groups.at[0]->wall_ns, 30);
	assert_ms(study.phases->serial_ns, 60);
	assert_ms(study.phases->parallel_ns, 30);
}
END_TEST

static const struct deed fork_join[] = {
	{ 1, JOIN, 0, 40, 2, MADE_ROOT },
	{ 1, JOIN, 40, 40, 3, MADE_ROOT },
	{ 1, BETA, 40, 100 },
	{ 2, ALPHA, 0, 40 },
	{ 3, ALPHA, 0, 40 },
	{ 0 },
};

START_TEST(a_serial_phase_is_named_and_limits_the_speed_up)
{
	play(fork_join, _i);
	assert_first_finding(CAUSE_SERIAL_PHASE, "beta", 60);
	ck_assert_double_eq_tol(study.phases->mean_running_threads, 1.4, 0.01);
	ck_assert_double_eq_tol(study.phases->speedup_limit, 140.0 / 60, 0.01);
	ck_assert_double_eq(study.phases->workers, 2);
	ck_assert_double_eq(group_of("pthread_join")->wall_ns, 0);
	assert_ms(predict("beta", 0.5), 70);
	assert_ms(predict("alpha", 0.5), 80);
}
END_TEST

START_TEST(a_thread_that_ends_its_share_early_and_joins_is_a_worker)
{
	play((struct deed[]){ { 1, ALPHA, 0, 30 },
			      { 1, JOIN, 30, 100, 2, MADE_ROOT },
			      { 2, ALPHA, 0, 100 },
			      { 0 } },
	     true);
	ck_assert_double_eq(study.phases->workers, 2);
	assert_first_finding(CAUSE_IMBALANCE, "pthread_join", 35);
}
END_TEST

/* However much it does before they start. */
START_TEST(a_thread_that_only_sets_others_going_is_none_of_them)
{
	int start = _i ? 120 : 20, end = start + 80;

	play((struct deed[]){ { 1, BETA, 0, start + 4 },
			      { 1, JOIN, start + 4, end, 2, MADE_ROOT },
			      { 1, JOIN, end, end, 3, MADE_ROOT },
			      { 2, ALPHA, start, end },
			      { 3, ALPHA, start, end },
			      { 0 } },
	     true);
	ck_assert_double_eq(study.phases->workers, 2);
}
END_TEST

static finding_list growths;
static growth_list components;

/* The recording's first run has one thread, and its second two. */
static void begin_comparison(void)
{
	begin(false);
	made_epoch(140 * MS);
	made_calls(1, ALPHA, 10, 100 * MS);
	made_calls(1, BETA, 10, 40 * MS);
	made_run_end(140 * MS, 0);
	begin(false);
	made_thread(3, "t");
	made_epoch(115 * MS);
}

static void compare_runs(void)
{
	static struct study fewer;
	struct error err;

	made_run_end(115 * MS, 0);
	selection.run = 2;
	analyse();

	struct profile *first;

	ck_assert(!profile_load(scratch_path("made"), &(struct load_options){ .selection.run = 1 },
				&first, &err));
	study_init(&fewer, first);
	scaling_compare(&fewer, &study, &components, &growths);
}

START_TEST(growth_is_told_as_more_work_or_slower_work)
{
	begin_comparison();
	for (int thread = 2; thread <= 3; thread++) {
		made_calls(thread, ALPHA, 5, 75 * MS);
		made_calls(thread, BETA, 10, 40 * MS);
	}
	compare_runs();
	ck_assert_uint_eq(growths.n, 2);
	ck_assert_int_eq(growths.at[0].cause, CAUSE_SLOWER_CALLS);
	ck_assert_str_eq(growths.at[0].function, "alpha");
	assert_ms(growths.at[0].wall_ns, 25);
	ck_assert_int_eq(growths.at[1].cause, CAUSE_MORE_CALLS);
	assert_ms(components.at[0].slower_work_ns, 50);
	assert_ms(components.at[1].more_work_ns, 40);
}
END_TEST

START_TEST(calls_that_split_the_work_are_no_more_work)
{
	begin_comparison();
	for (int thread = 2; thread <= 3; thread++) {
		made_calls(thread, ALPHA, 10, 75 * MS);
		made_calls(thread, BETA, 10, 40 * MS);
	}
	compare_runs();
	ck_assert_uint_eq(growths.n, 2);
	ck_assert_str_eq(growths.at[0].function, "alpha");
	ck_assert_int_eq(growths.at[0].cause, CAUSE_SLOWER_CALLS);
	ck_assert(isnan(components.at[0].more_work_ns));
}
END_TEST

START_TEST(work_that_moves_within_a_library_is_no_growth)
{
	begin_comparison();
	made_site(SITES, MADE_MAIN, MADE_LIBA, "alpha_in_threads");
	for (int thread = 2; thread <= 3; thread++) {
		made_calls(thread, ALPHA, 5, MS);
		made_calls(thread, SITES, 5, 49 * MS);
		made_calls(thread, BETA, 5, 65 * MS);
	}
	compare_runs();
	ck_assert_uint_eq(growths.n, 1);
	ck_assert_str_eq(growths.at[0].function, "beta");
	assert_ms(components.at[1].wall_ns, 0);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("scaling");
	TCase *tests = tcase_create("scaling");

	tcase_add_loop_test(tests, uneven_shares_are_an_imbalance_and_no_serial_phase, 0, 2);
	tcase_add_loop_test(tests, a_serial_phase_is_named_and_limits_the_speed_up, 0, 2);
	tcase_add_test(tests, a_thread_that_ends_its_share_early_and_joins_is_a_worker);
	tcase_add_loop_test(tests, a_thread_that_only_sets_others_going_is_none_of_them, 0, 2);
	tcase_add_test(tests, growth_is_told_as_more_work_or_slower_work);
	tcase_add_test(tests, calls_that_split_the_work_are_no_more_work);
	tcase_add_test(tests, work_that_moves_within_a_library_is_no_growth);
	suite_add_tcase(suite, tests);
	return suite;
}
