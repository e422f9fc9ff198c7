/* Which of an epoch's stacks each wait gets. A stack that is lent has ten times its own id. */
#include "sampler/stacks/wait_stacks.h"

#include "tests/unit/support.h"

#define PERIOD 1000
#define THREAD 1
#define SITE 7

static struct wait_stacks found = { .period_ns = PERIOD };
static struct waits waits;

static void capture(int64_t start_ns, int64_t duration_ns, int64_t stack, bool is_drawn)
{
	*vec_add(&found.calls) =
		(struct found_stack){ THREAD,   SITE,
				      start_ns, start_ns + duration_ns,
				      stack,    duration_ns < PERIOD ? 10 * stack : 0,
				      is_drawn };
}

static int64_t stack_for(int64_t thread, int64_t site, int64_t start_ns, int64_t duration_ns)
{
	waits.waits.n = 0;
	vec_add(&waits.waits)->record =
		(struct record_wait){ thread, site, start_ns, .duration_ns = duration_ns };
	wait_stacks_assign(&found, &waits, 0);
	return waits.waits.at->record.stack;
}

START_TEST(a_long_wait_neither_lends_nor_borrows)
{
	capture(0, 5000, 1, false);
	ck_assert_int_eq(stack_for(THREAD, SITE, 0, 5000), 1);
	ck_assert_int_eq(stack_for(THREAD, SITE, 6000, 10), 0);
	capture(7000, 10, 2, true);
	ck_assert_int_eq(stack_for(THREAD, SITE, 8000, 5000), 0);
}
END_TEST

START_TEST(a_short_wait_borrows_what_was_drawn_at_its_site)
{
	capture(100, 10, 1, false);
	ck_assert_int_eq(stack_for(THREAD, SITE, 150, 10), 10);
	capture(200, 10, 2, true);
	capture(300, 10, 3, true);
	capture(400, 10, 4, false);
	ck_assert_int_eq(stack_for(THREAD, SITE, 400, 10), 4);
	ck_assert_int_eq(stack_for(THREAD, SITE, 0, 10), 20);
	ck_assert_int_eq(stack_for(THREAD, SITE, 250, 10), 20);
	ck_assert_int_eq(stack_for(THREAD, SITE, 450, 10), 30);
	ck_assert_int_eq(stack_for(THREAD, SITE + 1, 450, 10), 0);
	ck_assert_int_eq(stack_for(THREAD + 1, SITE, 450, 10), 0);
}
END_TEST

START_TEST(a_look_counts_only_if_the_wait_outlasted_it)
{
	*vec_add(&found.looks) = (struct found_stack){ THREAD, 0, 5000, 5100, .stack = 5 };
	ck_assert_int_eq(stack_for(THREAD, SITE, 0, 5050), 0);
	ck_assert_int_eq(stack_for(THREAD, SITE, 5050, 9000), 0);
	ck_assert_int_eq(stack_for(THREAD + 1, SITE, 0, 9000), 0);
	ck_assert_int_eq(stack_for(THREAD, SITE, 0, 9000), 5);
	capture(0, 9000, 1, false);
	ck_assert_int_eq(stack_for(THREAD, SITE, 0, 9000), 1);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("stacks of waits");
	TCase *cases = tcase_create("all");

	tcase_add_test(cases, a_long_wait_neither_lends_nor_borrows);
	tcase_add_test(cases, a_short_wait_borrows_what_was_drawn_at_its_site);
	tcase_add_test(cases, a_look_counts_only_if_the_wait_outlasted_it);
	suite_add_tcase(suite, cases);
	return suite;
}
