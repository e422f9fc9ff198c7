/* How the recorder matches waits with what ended them, and sums very many. */
#include "sampler/threads/waits.h"
#include "tests/unit/support.h"

#include "lib/formats/recording/stream.h"

#define LOCK 0x1000

static struct waits waits = { .budget = 2, .cpus = 2 };
static struct record written[8];
static size_t count;

/* In place of lib/'s. */
void stream_put(struct stream *stream, const struct record *record)
{
	(void)stream;
	ck_assert_uint_lt(count, sizeof(written) / sizeof(*written));
	written[count++] = *record;
}

static void add_wait(int64_t start_ns, int64_t end_ns)
{
	vec_add(&waits.waits)->record = (struct record_wait){ .thread = 1,
							      .site = 1,
							      .start_ns = start_ns,
							      .duration_ns = end_ns - start_ns,
							      .object = LOCK };
}

/* Each thread releases at the site with its own number. */
static struct wake *add_wake(int64_t thread, int64_t time_ns)
{
	struct wake *wake = vec_add(&waits.wakes);

	*wake = (struct wake){
		.object = LOCK, .time_ns = time_ns, .thread = thread, .site = thread
	};
	return wake;
}

START_TEST(the_holder_is_who_kept_the_lock_longest)
{
	add_wait(100, 1000);
	add_wake(4, 50);
	add_wake(2, 900);
	add_wake(3, 950);
	waits_write(&waits, 0, NULL);
	ck_assert_int_eq(written[0].wait.waker_thread, 3);
	ck_assert_int_eq(written[0].wait.holder_site, 2);
	ck_assert_int_eq(written[0].wait.hold_ns, 800);
}
END_TEST

START_TEST(forgotten_releases_make_no_long_hold)
{
	for (int64_t time_ns = 100; time_ns < 1000; time_ns += 100)
		add_wake(2, time_ns);
	waits_write(&waits, 750, NULL);
	add_wait(0, 1000);
	waits_write(&waits, 950, NULL);
	ck_assert_int_eq(written[0].wait.hold_ns, 100);
}
END_TEST

START_TEST(a_late_join_finds_its_thread_once)
{
	add_wake(2, 100)->unjoined = true;
	waits_write(&waits, 500, NULL);
	add_wait(900, 901);
	add_wait(950, 951);
	waits_write(&waits, 950, NULL);
	ck_assert_int_eq(written[0].wait.waker_thread, 2);
	ck_assert_int_eq(written[1].wait.waker_thread, 0);
}
END_TEST

START_TEST(a_storm_keeps_its_longest_waits_and_sums_the_rest)
{
	for (int64_t i = 1; i <= 10; i++) {
		add_wait(100 * i, 101 * i);
		add_wake(2, 101 * i);
	}
	waits_write(&waits, 0, NULL);
	ck_assert_uint_eq(count, 3);
	ck_assert_int_eq(written[0].wait.duration_ns + written[1].wait.duration_ns, 19);
	ck_assert_int_eq(written[2].kind, RECORD_WAIT_SUM);
	ck_assert_int_eq(written[2].wait.count, 8);
	ck_assert_int_eq(written[2].wait.duration_ns, 36);
	ck_assert_int_eq(written[2].wait.waker_thread, 2);
}
END_TEST

START_TEST(each_thread_has_a_budget_up_to_the_number_of_cpus)
{
	for (int64_t i = 1; i <= 9; i++) {
		add_wait(100 * i, 101 * i);
		waits.waits.at[i - 1].record.thread = 1 + i % 3;
	}
	waits_write(&waits, 0, NULL);
	ck_assert_int_eq(written[3].kind, RECORD_WAIT);
	ck_assert_int_eq(written[4].kind, RECORD_WAIT_SUM);
}
END_TEST

START_TEST(a_wait_that_lasts_to_the_end_is_not_summed)
{
	add_wait(0, 400);
	add_wait(400, 900);
	add_wait(999, waits.run_end_ns = 1000);
	waits_write(&waits, 0, NULL);
	ck_assert_int_eq(written[2].kind, RECORD_WAIT);
	ck_assert_int_eq(written[2].wait.start_ns, 999);
}
END_TEST

static void add_ready(int64_t thread, int64_t from_ns, int64_t to_ns)
{
	for (int64_t ns = from_ns; ns < to_ns; ns += 100)
		*vec_add(&waits.ready) = (struct ready_call){ thread, 1, ns, 50, 3 };
}

static void assert_calls_start_at(const int64_t *starts, size_t expected)
{
	size_t calls = 0;

	waits.budget = 100;
	waits_write(&waits, 0, NULL);
	for (size_t i = 0; i < count; i++) {
		if (written[i].wait.uncalled)
			continue;
		ck_assert_uint_lt(calls, expected);
		ck_assert_int_eq(written[i].wait.start_ns, starts[calls++]);
	}
	ck_assert_uint_eq(calls, expected);
}

START_TEST(ready_calls_are_thinned_but_bound_each_gap)
{
	add_ready(1, 0, 1500000);
	add_ready(1, 9000000, 9001000);
	assert_calls_start_at((int64_t[]){ 0, 999900, 1499900, 9000000, 9000900 }, 5);
}
END_TEST

START_TEST(the_ready_call_that_may_have_woken_another_thread_is_kept)
{
	add_ready(1, 0, 10000);
	*vec_add(&waits.off_cpu) = (struct record_wait){ 2, 2, 1000, 3270, .uncalled = true };
	*vec_add(&waits.off_cpu) = (struct record_wait){ 1, 3, 6060, 30, .uncalled = true };
	assert_calls_start_at((int64_t[]){ 0, 4200, 9900 }, 3);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("wakes");
	TCase *tests = tcase_create("wakes");

	tcase_add_test(tests, the_holder_is_who_kept_the_lock_longest);
	tcase_add_test(tests, forgotten_releases_make_no_long_hold);
	tcase_add_test(tests, a_wait_that_lasts_to_the_end_is_not_summed);
	tcase_add_test(tests, a_late_join_finds_its_thread_once);
	tcase_add_test(tests, a_storm_keeps_its_longest_waits_and_sums_the_rest);
	tcase_add_test(tests, each_thread_has_a_budget_up_to_the_number_of_cpus);
	tcase_add_test(tests, ready_calls_are_thinned_but_bound_each_gap);
	tcase_add_test(tests, the_ready_call_that_may_have_woken_another_thread_is_kept);
	suite_add_tcase(suite, tests);
	return suite;
}
