/* How a recording's sums, stretches and samples are laid out in time, and sorted for export. */
#include "lib/analysis/overview/segments.h"
#include "lib/analysis/overview/instants.h"
#include "lib/analysis/overview/spool.h"
#include "lib/base/error.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define SLEEP_SITE 2

static VEC(struct segment) segments;
static struct profile *profile;

static void keep(void *context, const struct segment *segment)
{
	(void)context;
	ck_assert_int_gt(segment->end_ns, segment->start_ns);
	if (segments.n)
		ck_assert_int_ge(segment->start_ns, segments.at[segments.n - 1].end_ns);
	*vec_add(&segments) = *segment;
}

static void load(struct selection selection)
{
	struct error err;

	profile = made_load(&(struct load_options){ .selection = selection });
	ck_assert_int_eq(segments_lay(profile, keep, NULL, &err), 0);
}

/* In a state, between two times. */
static double milliseconds(const char *state, int64_t from_ms, int64_t to_ms)
{
	double ns = 0;

	vec_each(segment, &segments)
		if (!strcmp(segment_state_name(segment, BY_ACTIVITY), state))
			ns += fmax(0,
				   fmin((double)segment->end_ns, (double)(to_ms * MS)) -
					   fmax((double)segment->start_ns, (double)(from_ms * MS)));
	return ns / MS;
}

#define assert_ms(state, from, to, wanted) \
	ck_assert_double_eq_tol(milliseconds(state, from, to), wanted, 0.6)

static void begin(bool perf)
{
	made_run(perf);
	MADE(SITE, site, .id = SLEEP_SITE, .caller = MADE_MAIN, .callee = MADE_LIBC,
	     .wait_kind = WAIT_SLEEP, .symbol = "sleep");
}

static void asleep(int64_t ms)
{
	made_calls(1, SLEEP_SITE, 1, ms * MS);
	MADE(OFF_CPU, off_cpu, .thread = 1, .site = SLEEP_SITE, .blocked_ns = ms * MS);
}

/* 40 ms in liba, 130 ms asleep across an epoch's end, and 30 ms in main. */
static void make_work_and_sleep(void)
{
	begin(true);
	made_samples(1, MADE_LIBA, 0, 40 * MS);
	made_samples(1, MADE_MAIN, 170 * MS, 200 * MS);
	made_epoch(100 * MS);
	made_calls(1, MADE_ROOT, 0, 40 * MS);
	asleep(60);
	made_epoch(200 * MS);
	made_calls(1, MADE_ROOT, 0, 30 * MS);
	asleep(70);
	MADE(STRETCH, stretch, .thread = 1, .site = SLEEP_SITE, .start_ns = made_time(40 * MS),
	     .duration_ns = 130 * MS);
	made_run_end(200 * MS, 0);
}

START_TEST(samples_and_stretches_stand_where_they_were)
{
	make_work_and_sleep();
	load((struct selection){ 0 });
	assert_ms("liba.so.1", 0, 40, 40);
	ck_assert_double_eq(milliseconds("[sleep]", 0, 200), 130);
	ck_assert_double_eq(milliseconds("[sleep]", 40, 170), 130);
	assert_ms("main", 170, 200, 30);
}
END_TEST

START_TEST(a_sample_in_the_shim_takes_no_preemption_out_of_an_export)
{
	CLEANUP(instants_release) struct instants instants = { 0 };
	struct error err;
	double ns = 0;

	begin(true);
	made_samples(1, MADE_MAIN, 0, 40 * MS);
	made_samples(1, MADE_SHIM, 70 * MS, 71 * MS);
	made_samples(1, MADE_MAIN, 71 * MS, 100 * MS);
	made_epoch(100 * MS);
	made_calls(1, MADE_ROOT, 0, 100 * MS);
	MADE(OFF_CPU, off_cpu, .thread = 1, .site = MADE_ROOT, .preempted_ns = 30 * MS);
	MADE(STRETCH, stretch, .thread = 1, .site = MADE_ROOT, .start_ns = made_time(40 * MS),
	     .duration_ns = 30 * MS, .preempted = true);
	made_run_end(100 * MS, 0);
	ck_assert_int_eq(instants_init(&instants, made_load(NULL), &err), 0);
	vec_each(instant, &instants.threads.at[0])
		ns += (double)instant->weight_ns;
	ck_assert_double_eq_tol(ns / MS, 99, 0.6);
}
END_TEST

START_TEST(a_range_cuts_segments_exactly)
{
	make_work_and_sleep();
	load((struct selection){ .from_ns = 120 * MS, .to_ns = 180 * MS });
	ck_assert_int_eq(segments.at[0].start_ns, 120 * MS);
	ck_assert_int_eq(segments.at[segments.n - 1].end_ns, 180 * MS);
	ck_assert_double_eq(milliseconds("[sleep]", 0, 200), 50);
}
END_TEST

START_TEST(sums_without_a_place_are_spread_evenly)
{
	begin(false);
	made_epoch(100 * MS);
	made_calls(1, MADE_ROOT, 0, 75 * MS);
	made_calls(1, SLEEP_SITE, 1000, 25 * MS);
	made_run_end(100 * MS, 0);
	load((struct selection){ 0 });
	assert_ms("[sleep]", 0, 100, 25);
	assert_ms("main", 0, 100, 75);
	ck_assert_double_eq_tol(milliseconds("[sleep]", 0, 50), 12.5, 3.2);
	vec_each(segment, &segments)
		ck_assert(!segment->exact);
}
END_TEST

START_TEST(a_thread_that_is_written_seldom_reaches_back)
{
	begin(true);
	made_epoch(100 * MS);
	made_epoch(200 * MS);
	made_epoch(300 * MS);
	asleep(300);
	made_run_end(300 * MS, 0);
	load((struct selection){ 0 });
	ck_assert_uint_eq(segments.n, 1);
	ck_assert_double_eq(milliseconds("[sleep]", 0, 300), 300);
}
END_TEST

struct drained {
	int64_t last_ns;
	size_t segments, stops;
};

static void count_in_order(void *context, const struct segment *segment)
{
	struct drained *drained = context;

	if (segment->start_ns < drained->last_ns)
		ck_abort_msg("out of order");
	drained->last_ns = segment->start_ns;
	++*(segment->component ? &drained->segments : &drained->stops);
}

START_TEST(the_spool_sorts_more_than_it_holds)
{
	enum {
		THREADS = 5,
		EACH = 50000
	};
	CLEANUP(spool_freep) struct spool *spool = spool_new(false);
	struct component components[2];
	struct thread threads[THREADS];
	struct drained drained = { 0 };
	struct error err;

	for (size_t t = 0; t < THREADS; t++) {
		int64_t step_ns = 3 + (int64_t)t;

		threads[t].index = t;
		for (int64_t i = 0; i < EACH; i++)
			spool_add(spool,
				  &(struct segment){ &threads[t], i * step_ns, (i + 1) * step_ns,
						     .component = &components[i % 2] });
	}
	ck_assert_int_eq(spool_drain(spool, count_in_order, &drained, &err), 0);
	ck_assert_uint_eq(drained.segments, (size_t)THREADS * EACH);
	ck_assert_uint_eq(drained.stops, THREADS);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("spans");
	TCase *tests = tcase_create("spans");

	tcase_set_timeout(tests, 60);
	tcase_add_test(tests, samples_and_stretches_stand_where_they_were);
	tcase_add_test(tests, a_sample_in_the_shim_takes_no_preemption_out_of_an_export);
	tcase_add_test(tests, a_range_cuts_segments_exactly);
	tcase_add_test(tests, sums_without_a_place_are_spread_evenly);
	tcase_add_test(tests, a_thread_that_is_written_seldom_reaches_back);
	tcase_add_test(tests, the_spool_sorts_more_than_it_holds);
	suite_add_tcase(suite, tests);
	return suite;
}
