/* How the recorder matches waits with what ended them, and sums very many. */
#include "sampler/threads/waits.h"
#include "tests/unit/support.h"

#include "lib/formats/recording/stream.h"

#define LOCK 0x1000

static struct waits waits = { .budget = 2 };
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

Suite *test_suite(void)
{
	Suite *suite = suite_create("wakes");
	TCase *tests = tcase_create("wakes");

	tcase_add_test(tests, the_holder_is_who_kept_the_lock_longest);
	tcase_add_test(tests, forgotten_releases_make_no_long_hold);
	tcase_add_test(tests, a_wait_that_lasts_to_the_end_is_not_summed);
	tcase_add_test(tests, a_late_join_finds_its_thread_once);
	tcase_add_test(tests, a_storm_keeps_its_longest_waits_and_sums_the_rest);
	suite_add_tcase(suite, tests);
	return suite;
}
