/* What can be tested of the perf events without the kernel's help. */
#include <errno.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/perf/burden.h"
#include "sampler/perf/counter.h"
#include "sampler/perf/event_plan.h"
#include "sampler/perf/ring.h"
#include "tests/unit/support.h"

static event_plan plan;
static const struct cpus cpus;
static struct error err;

/* The plan's names, with "+" before one that joins the group before it and " " before others. */
static void expect_plan(const char *list, const char *expected)
{
	char names[1024] = "";

	ck_assert_int_eq(event_plan_make(&plan, list, true, &cpus, &err), 0);
	vec_each(event, &plan)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%c%s",
			 event->follower ? '+' : ' ', event->name);
	ck_assert_str_eq(names + 1, expected);
	event_plan_free(&plan);
}

START_TEST(named_events_add_to_the_defaults_and_none_comes_twice)
{
	expect_plan(NULL, "task-clock page-faults cycles instructions cache-misses branch-misses");
	expect_plan("{cpu-clock,cycles,instructions},faults,r1a,faults",
		    "task-clock cycles+instructions faults r1a cache-misses branch-misses");
}
END_TEST

static const char *const bad_lists[][2] = {
	{ "cycles,nonesuch", "'nonesuch'" },
	{ "cycles:k", "only user mode" },
	{ "", "A,B" },
	{ "cycles,", "A,B" },
	{ "{cycles", "A,B" },
	{ "cycles}", "A,B" },
	{ "{{cycles}}", "A,B" },
	{ "{cache}", "'cache'" },
	{ "cache", "--no-counters" },
};

START_TEST(a_bad_list_is_refused_with_its_fault)
{
	ck_assert_int_eq(event_plan_make(&plan, bad_lists[_i][0], false, &cpus, &err), -EINVAL);
	ck_assert_msg(strstr(err.message, bad_lists[_i][1]), "%s", err.message);
	event_plan_free(&plan);
}
END_TEST

static void expect_scaled(uint64_t running_ns, uint64_t due_ns, int64_t count, int64_t ppm)
{
	int64_t got_count, got_ppm;

	counter_scale((struct counter_reading){ running_ns ? 1000 : 0, 0, running_ns }, due_ns,
		      &got_count, &got_ppm);
	ck_assert_int_eq(got_count, count);
	ck_assert_int_eq(got_ppm, ppm);
}

START_TEST(only_a_counter_that_shared_the_pmu_is_scaled)
{
	expect_scaled(250000, 1000000, 4000, 250000);
	expect_scaled(999900, 1000000, 1000, 1000000);
	expect_scaled(1000100, 1000000, 1000, 1000000);
	expect_scaled(0, 1000000, 0, 0);
	expect_scaled(0, 0, 0, 1000000);
}
END_TEST

START_TEST(a_record_that_wraps_comes_whole)
{
	struct perf_event_mmap_page control = { .data_head = 72 };
	uint64_t data[4] = { 22, 0, 0, 11 }, spare[8];
	struct ring ring = { &control, (uint8_t *)data, sizeof(data), 48, 48 };

	memcpy(&data[2], &(struct perf_event_header){ .size = 24 }, 8);
	ck_assert_ptr_null(ring_peek(&ring, spare));
	ring_refresh(&ring);

	const uint64_t *record = ring_peek(&ring, spare);

	ck_assert(record[1] == 11 && record[2] == 22);
	ring_skip(&ring, record);
	ring_release(&ring);
	ck_assert_uint_eq(control.data_tail, 72);
}
END_TEST

START_TEST(many_events_are_warned_of_only_where_they_cost)
{
	CLEANUP(freep) char *warning = burden_warning((struct burden){ 1536, 100, 3000 }, NS_PER_S);

	ck_assert_ptr_nonnull(strstr(warning, "39% of the CPU time"));
	ck_assert_ptr_null(burden_warning((struct burden){ 1536, 4, 100 }, NS_PER_S));
	ck_assert_ptr_null(burden_warning((struct burden){ 12, 10000, 100000 }, NS_PER_S));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("planning perf events");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, named_events_add_to_the_defaults_and_none_comes_twice);
	tcase_add_loop_test(tests, a_bad_list_is_refused_with_its_fault, 0, ARRAY_SIZE(bad_lists));
	tcase_add_test(tests, only_a_counter_that_shared_the_pmu_is_scaled);
	tcase_add_test(tests, a_record_that_wraps_comes_whole);
	tcase_add_test(tests, many_events_are_warned_of_only_where_they_cost);
	suite_add_tcase(suite, tests);
	return suite;
}
