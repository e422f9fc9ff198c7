/* Percentiles, tails and variance, on made-up requests. */
#include "lib/analysis/requests/tail.h"
#include "lib/analysis/requests/variance.h"
#include "lib/analysis/waits/history.h"
#include "lib/base/error.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define US NS_PER_US

enum site_id {
	WORK = 2,
	RARE,
	READ,
};

static int64_t next_index, now_ns;

static void put_calls(int64_t site, int64_t time_ns)
{
	MADE(SPAN_CALLS, span_calls, .thread = 1, .site = site, .count = 1, .timed = 1,
	     .total_ns = time_ns, .context_ns = time_ns, .max_ns = time_ns);
}

/* So many requests alike, of which one is kept. */
static void put_requests(int64_t count, int64_t work_ns, int64_t rare_ns)
{
	int64_t took_ns = work_ns + rare_ns;

	for (int64_t i = 0; i < count; i++, now_ns += took_ns)
		MADE(ITERATION, iteration, .thread = 1, .index = next_index++, .count = 1,
		     .start_ns = made_time(now_ns), .end_ns = made_time(now_ns + took_ns),
		     .total_ns = took_ns, .max_ns = took_ns);
	MADE(SPAN, span, .thread = 1, .index = next_index - 1, .weight = count,
	     .start_ns = made_time(now_ns - took_ns), .duration_ns = took_ns);
	put_calls(WORK, work_ns);
	if (rare_ns)
		put_calls(RARE, rare_ns);
	MADE(STEP, step, .thread = 1, .kind = STEP_LEG, .duration_ns = took_ns);
}

/* Of 1,000 requests, 6 make a rare call and 4 do far more work. Gives the folder. */
static const char *make_recording(void)
{
	made_run(false);
	made_site(WORK, MADE_MAIN, MADE_LIBA, "work");
	made_site(RARE, MADE_MAIN, MADE_LIBB, "rare");
	put_requests(990, 100 * US, 0);
	put_requests(6, 100 * US, 5000 * US);
	put_requests(4, 3100 * US, 0);
	made_epoch(now_ns);
	made_calls(1, MADE_ROOT, 0, now_ns);
	made_run_end(now_ns, 0);
	return made_close();
}

static struct profile *gather(const char *path, struct requests *requests)
{
	struct profile *profile;
	struct error err;

	ck_assert_int_eq(profile_load(path, &(struct load_options){ 0 }, &profile, &err), 0);
	requests_init(requests, profile);
	return profile;
}

START_TEST(a_quantile_is_a_value_that_occurred)
{
	CLEANUP(distribution_release) struct distribution distribution = { 0 };

	ck_assert_double_nan(distribution_quantile(&distribution, 0.5));
	for (int i = 100; i > 0; i--)
		distribution_add(&distribution, i, 1);
	ck_assert_double_eq(distribution_quantile(&distribution, 0), 1);
	ck_assert_double_eq(distribution_quantile(&distribution, 0.07), 7);
	ck_assert_double_eq(distribution_quantile(&distribution, 0.99), 99);
	ck_assert_double_eq(distribution_quantile(&distribution, 1), 100);
	ck_assert(!distribution.rounded);
}
END_TEST

START_TEST(millions_of_values_are_rounded_within_a_percent)
{
	CLEANUP(distribution_release) struct distribution distribution = { 0 };

	for (int i = 1; i <= 3000000; i++)
		distribution_add(&distribution, i, 1);
	ck_assert(distribution.rounded);
	ck_assert_uint_le(distribution.values.cap, 1 << 20);
	ck_assert_double_eq(distribution.count, 3000000);
	ck_assert_double_eq_tol(distribution_quantile(&distribution, 0.1), 300000, 3000);
}
END_TEST

START_TEST(kept_requests_stand_for_their_weight)
{
	CLEANUP(requests_release) struct requests requests = { 0 };
	CLEANUP(tail_release) struct tail tail = { 0 };
	CLEANUP(profile_freep) struct profile *profile = gather(make_recording(), &requests);

	tail_analyse(&tail, &requests, tail_threshold(&requests), profile);
	ck_assert(profile->complete);
	ck_assert_double_eq(tail.slow_count, 10);
	ck_assert_double_eq(tail.typical.mean_ns, 100 * US);
	ck_assert_uint_eq(tail.findings.n, 2);
	ck_assert_int_eq(tail.findings.at[0].cause, CAUSE_MORE_CALLS);
	ck_assert_str_eq(tail.findings.at[0].function, "rare");
	ck_assert_double_eq_tol(tail.findings.at[0].wall_ns, 3000 * US, 1);
	ck_assert_double_eq(tail.kinds.at[0]->group.weight, 6);
	ck_assert_int_eq(tail.findings.at[1].cause, CAUSE_SLOWER_CALLS);
	ck_assert_double_eq_tol(tail.findings.at[1].wall_ns, 1200 * US, 1);
	ck_assert_double_eq(tail.kinds.at[1]->group.weight, 4);
}
END_TEST

START_TEST(shares_of_the_variance_are_covariances)
{
	CLEANUP(requests_release) struct requests requests = { 0 };
	CLEANUP(profile_freep) struct profile *profile = gather(make_recording(), &requests);
	variance_list shares = variance_shares(&requests);
	/* In microseconds, the mean latency is 142. */
	double rare = 6 * 5000.0 * (5100 - 142);
	double all = 990 * 42.0 * 42 + 6 * 4958.0 * 4958 + 4 * 2958.0 * 2958;

	ck_assert(profile->complete);
	ck_assert_uint_eq(shares.n, 2);
	ck_assert_str_eq(shares.at[0].site->edge->symbol, "rare");
	ck_assert_double_eq_tol(shares.at[0].share, rare / all, 1e-9);
	ck_assert_double_eq_tol(shares.at[1].share, 1 - rare / all, 1e-9);
	vec_free(&shares);
}
END_TEST

static const struct {
	int64_t parent_pid; /* of a second process */
	int64_t site;       /* where that runs throughout; the first only answers */
	int64_t request_ns, from_ns;
	size_t requests;
} purposes[] = {
	{ MADE_PID - 1, WORK, 20 * MS, .requests = 2 }, /* a client beside its server */
	{ MADE_PID, READ, 20 * MS, .requests = 2 },     /* one that the server started */
	{ MADE_PID, WORK, 20 * MS, .requests = 0 },     /* a launcher's worker */
	{ MADE_PID, WORK, 500 * MS, .requests = 2 },    /* one that works for the requests */
	{ MADE_PID - 1, WORK, 1 * MS, .requests = 0 },  /* a build with a status port */
	{ MADE_PID - 1, WORK, 6 * MS, 900 * MS, 1 },    /* a range is judged by its own time */
};

START_TEST(only_a_server_has_inferred_requests)
{
	int64_t took_ns = purposes[_i].request_ns;

	made_run(true);
	made_site(WORK, MADE_MAIN, MADE_LIBA, "work");
	MADE(SITE, site, .id = READ, .caller = MADE_MAIN, .callee = MADE_LIBC, .wait_kind = WAIT_IO,
	     .symbol = "read");
	MADE(PROCESS, process, MADE_PID + 1, purposes[_i].parent_pid, .start_ns = made_time(0));
	MADE(THREAD, thread, .id = 2, .pid = MADE_PID + 1, .tid = MADE_PID + 1,
	     .start_ns = made_time(0), .name = "second");
	for (int64_t end_ns = 500 * MS; end_ns <= 1000 * MS; end_ns += 500 * MS) {
		made_epoch(end_ns);
		made_calls(1, READ, 1, 0);
		made_calls(2, purposes[_i].site, 1, 500 * MS);
		MADE(ITERATION, iteration, .thread = 1, .count = 1, .kind = ITERATION_INFERRED,
		     .start_ns = made_time(end_ns - took_ns), .end_ns = made_time(end_ns),
		     .total_ns = took_ns);
	}
	MADE(RUN_END, run_end, made_time(1000 * MS), .user_ns = 1000 * MS);

	struct profile *profile =
		made_load(&(struct load_options){ .selection.from_ns = purposes[_i].from_ns });
	CLEANUP(history_freep) struct history *history = history_new(profile);

	ck_assert_uint_eq(profile->runs.at[0]->timeline->iterations.n, purposes[_i].requests);
	ck_assert_int_eq(history_goal(history), purposes[_i].requests ? GOAL_REQUESTS : GOAL_RUN);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("tail");
	TCase *tests = tcase_create("tail");

	tcase_add_test(tests, a_quantile_is_a_value_that_occurred);
	tcase_add_test(tests, millions_of_values_are_rounded_within_a_percent);
	tcase_add_test(tests, kept_requests_stand_for_their_weight);
	tcase_add_test(tests, shares_of_the_variance_are_covariances);
	tcase_add_loop_test(tests, only_a_server_has_inferred_requests, 0, ARRAY_SIZE(purposes));
	suite_add_tcase(suite, tests);
	return suite;
}
