#include "lib/analysis/reasons/reason.h"
#include "lib/base/util.h"
#include "tests/unit/support.h"

/* Interpreted, baseline and optimized time. */
#define TIMES(...) .tier_ns = { 0, __VA_ARGS__ }

static const struct conduct warm = { TIMES(10, 10, 80), .compiling_ns = 5 };

static const struct {
	struct conduct slower;
	enum reason reason;
} cases[] = {
	{ { TIMES(30, 30, 240), .compiling_ns = 5 }, REASON_NONE },
	{ { TIMES(30, 30, 240), .cache_full = true }, REASON_NONE },
	{ { TIMES(20, 10, 200), .fallen_ns = 10 }, REASON_NONE },
	{ { TIMES(60, 10, 10) }, REASON_NONE },
	{ { TIMES(900, 10, 0), .fallen_ns = 800, .cache_full = true }, REASON_CODE_CACHE_FULL },
	{ { TIMES(10, 300, 20), .fallen_ns = 250, .compiling_ns = 100 }, REASON_DEOPTIMIZED },
	{ { TIMES(400, 200, 20), .fallen_ns = 20, .compiling_ns = 600 }, REASON_WARM_UP },
	{ { TIMES(900, 0, 0) }, REASON_NOT_COMPILED },
};

START_TEST(tiers_are_a_reason_only_beyond_more_work)
{
	ck_assert_int_eq(reason_of_tiers(&warm, &cases[_i].slower), cases[_i].reason);
}
END_TEST

START_TEST(an_interpreter_with_no_compiler_changes_no_tier)
{
	ck_assert_int_eq(reason_of_tiers(&(struct conduct){ TIMES(100, 0, 0) },
					 &(struct conduct){ TIMES(900, 0, 0) }),
			 REASON_NONE);
}
END_TEST

START_TEST(a_cache_is_full_from_its_first_stop_but_only_while_stopped)
{
	struct record_compiler states[] = { { 1, 10, COMPILER_RUNNING },
					    { 1, 20, COMPILER_CACHE_FULL },
					    { 2, 25, COMPILER_RUNNING },
					    { 1, 30, COMPILER_RUNNING },
					    { 1, 50, COMPILER_DISABLED } };
	const struct run run = { .start.start_ns = 5,
				 .compilers = { states, ARRAY_SIZE(states), 0 } };

	ck_assert_double_nan(conduct_cache_filled(&run, 0, 20));
	ck_assert_double_eq(conduct_cache_filled(&run, 26, 28), 15);
	ck_assert_double_nan(conduct_cache_filled(&run, 30, 50));
	ck_assert_double_eq(conduct_cache_filled(&run, 90, 99), 15);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("reasons");
	TCase *tests = tcase_create("reasons");

	tcase_add_loop_test(tests, tiers_are_a_reason_only_beyond_more_work, 0, ARRAY_SIZE(cases));
	tcase_add_test(tests, an_interpreter_with_no_compiler_changes_no_tier);
	tcase_add_test(tests, a_cache_is_full_from_its_first_stop_but_only_while_stopped);
	suite_add_tcase(suite, tests);
	return suite;
}
