/* Steps, warm-up and drift: in series whose shape is known, and in made-up recordings. */
#include "lib/analysis/phases/changes.h"
#include "lib/base/error.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define N 600
#define EPOCH (100 * MS)

static turn_list turns;

static void release(void)
{
	vec_free(&turns);
}

/* With 2% of noise, and one value in fifty tripled. Gives the trend. */
static enum trend detect(double (*shape)(size_t), size_t n, int seed)
{
	unsigned short state[3] = { 7, 11, seed };
	CLEANUP(freep) double *times = mem_zeroed(n, sizeof(*times));

	for (size_t i = 0; i < n; i++)
		times[i] = shape(i) * (0.965 + 0.07 * erand48(state)) *
			   (erand48(state) < 0.02 ? 3 : 1);
	detect_turns((struct values){ times, n }, CHANGES_MIN_EFFECT, &turns);
	return detect_trend(&turns, n, CHANGES_MIN_EFFECT);
}

static double small_step(size_t i)
{
	return i < 300 ? 100 : 102;
}

static double step(size_t i)
{
	return i < 370 ? 100 : 110;
}

static double late_step(size_t i)
{
	return i < 71234 ? 100 : 120;
}

static double warm_up(size_t i)
{
	return 100 + 400 * exp(-(double)i / 5);
}

static double drift(size_t i)
{
	return 100 + 50.0 * (double)i / N;
}

static double every_fourth(size_t i)
{
	return i >= 300 && i % 4 == 0 ? 300 : 100;
}

START_TEST(noise_and_a_small_step_are_flat)
{
	ck_assert_int_eq(detect(small_step, N, _i), TREND_FLAT);
}
END_TEST

START_TEST(a_step_is_placed_and_sized)
{
	ck_assert_int_eq(detect(step, N, _i), TREND_SLOWDOWN);
	ck_assert_uint_eq(turns.n, 1);
	ck_assert_double_eq_tol((double)turns.at->at, 370, 2.5);
	ck_assert_double_eq_tol(turns.at->level_after / turns.at->level_before, 1.1, 0.015);
}
END_TEST

START_TEST(a_step_in_a_long_series_is_placed_as_well)
{
	detect(late_step, 100000, 0);
	ck_assert_uint_eq(turns.n, 1);
	ck_assert_double_eq_tol((double)turns.at->at, 71234, 2.5);
}
END_TEST

START_TEST(a_warm_up_is_no_step)
{
	ck_assert_int_eq(detect(warm_up, N, _i), TREND_WARM_UP);
	ck_assert_uint_eq(turns.n, 1);
	ck_assert_int_eq(turns.at->shape, SHAPE_WARM_UP);
}
END_TEST

START_TEST(a_slope_is_no_staircase)
{
	ck_assert_int_eq(detect(drift, N, _i), TREND_UNSTEADY);
	ck_assert_uint_eq(turns.n, 1);
	ck_assert_int_eq(turns.at->shape, SHAPE_DRIFT);
}
END_TEST

START_TEST(slow_iterations_that_recur_are_a_step)
{
	detect(every_fourth, N, _i);
	ck_assert_uint_eq(turns.n, 1);
	ck_assert_double_eq_tol((double)turns.at->at, 300, 10.5);
}
END_TEST

static void find_changes(struct changes *changes)
{
	struct error err;

	ck_assert_int_eq(changes_find(made_load(NULL), CHANGES_MIN_EFFECT, changes, &err), 0);
}

/* An iteration is 4 ms in liba and 1 ms in libb, which from iteration 200 on takes 6 ms. */
static void make_step(bool marked)
{
	int64_t index = 0;

	made_run(false);
	made_site(2, MADE_MAIN, MADE_LIBA, "steady");
	made_site(3, MADE_MAIN, MADE_LIBB, "culprit");
	for (int epoch = 0; epoch < 24; epoch++) {
		int64_t each = epoch < 10 ? 5 * MS : 10 * MS, count = EPOCH / each;

		made_epoch((epoch + 1) * EPOCH);
		made_calls(1, 2, count, count * 4 * MS);
		made_calls(1, 3, count, count * (each - 4 * MS));
		for (int64_t at = epoch * EPOCH; marked && at < (epoch + 1) * EPOCH; at += each)
			MADE(ITERATION, iteration, 1, index++, 1, made_time(at),
			     made_time(at + each), .total_ns = each, .max_ns = each);
	}
	made_run_end(24 * EPOCH, 0);
}

START_TEST(a_step_is_explained_with_marks_or_without)
{
	CLEANUP(changes_release) struct changes changes = { 0 };

	make_step(_i);
	find_changes(&changes);
	ck_assert_uint_eq(changes.list.n, 1);

	const struct change *change = changes.list.at;
	const struct finding *first = change->comparison.findings.at;

	ck_assert_double_eq(change->at_ns, 10 * EPOCH);
	ck_assert(_i ? change->at_iteration == 200 : isnan(change->at_iteration));
	ck_assert_uint_eq(changes.shares.n, _i ? 0 : 2);
	ck_assert_ptr_nonnull(first);
	ck_assert_int_eq(first->cause, CAUSE_SLOWER_CALLS);
	ck_assert_str_eq(first->function, "culprit");
	ck_assert_double_eq_tol(first->wall_ns, 5 * MS, 0.1 * MS);
	ck_assert_int_eq(change->suspicions[SUSPECT_JIT].alibi, ALIBI_UNKNOWN);
	ck_assert_int_eq(change->suspicions[SUSPECT_MIGRATIONS].alibi, ALIBI_UNKNOWN);
}
END_TEST

/* Calls of `tick` halve in number. They hold 5 ms of each 100, or with `idle` all of the work. */
START_TEST(a_call_that_is_made_less_often_is_no_slowdown)
{
	CLEANUP(changes_release) struct changes changes = { 0 };
	const bool idle = _i;

	made_run(false);
	made_site(2, MADE_MAIN, MADE_LIBA, "tick");
	MADE(SITE, site, .id = 3, .caller = MADE_MAIN, .callee = MADE_LIBC, .wait_kind = WAIT_IO,
	     .symbol = "poll");
	for (int epoch = 0; epoch < 24; epoch++) {
		int64_t count = epoch < 10 ? 20 : 10, ticks_ns = count * MS / 4;

		made_epoch((epoch + 1) * EPOCH);
		made_calls(1, 2, count, ticks_ns);
		made_calls(1, idle ? 3 : MADE_ROOT, idle ? count : 0, EPOCH - ticks_ns);
	}
	made_run_end(24 * EPOCH, 0);
	find_changes(&changes);
	ck_assert_uint_eq(changes.list.n, 0);
	ck_assert_int_eq(changes.course.pace != NULL, idle);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("changes");
	TCase *tests = tcase_create("changes");

	tcase_add_checked_fixture(tests, NULL, release);
	tcase_add_loop_test(tests, noise_and_a_small_step_are_flat, 0, 10);
	tcase_add_loop_test(tests, a_step_is_placed_and_sized, 0, 10);
	tcase_add_test(tests, a_step_in_a_long_series_is_placed_as_well);
	tcase_add_loop_test(tests, a_warm_up_is_no_step, 0, 10);
	tcase_add_loop_test(tests, a_slope_is_no_staircase, 0, 10);
	tcase_add_loop_test(tests, slow_iterations_that_recur_are_a_step, 0, 10);
	tcase_add_loop_test(tests, a_step_is_explained_with_marks_or_without, 0, 2);
	tcase_add_loop_test(tests, a_call_that_is_made_less_often_is_no_slowdown, 0, 2);
	suite_add_tcase(suite, tests);
	return suite;
}
