/* What the replay predicts. */
#include "tests/unit/deeds.h"

static const struct {
	const char *symbol;
	double share, ms;
} questions[] = {
	{ "alpha", 0.25, 75 }, /* on the critical path */
	{ "alpha", 0.9, 60 },  /* the other thread becomes the limit */
	{ "beta", 0.9, 100 },  /* off the path */
	{ "*", 0.5, 50 },
};

START_TEST(a_join_that_did_not_wait_limits_the_gain)
{
	play((struct deed[]){ { 1, JOIN, 0, 100, 2, MADE_ROOT },
			      { 1, JOIN, 100, 100, 3, MADE_ROOT },
			      { 2, ALPHA, 0, 100 },
			      { 3, BETA, 0, 60 },
			      { 0 } },
	     true);
	assert_ms(predict(questions[_i].symbol, questions[_i].share), questions[_i].ms);
	ck_assert_ptr_null(doubts().site);
}
END_TEST

START_TEST(the_last_at_a_barrier_may_come_to_wait)
{
	play((struct deed[]){ { 1, ALPHA, 0, 50 },
			      { 1, BETA, 50, 80 },
			      { 1, BARRIER, 80, 100, 2, BARRIER },
			      { 2, BETA, 0, 30 },
			      { 2, BARRIER, 30, 50, 1, BARRIER },
			      { 2, ALPHA, 50, 100 },
			      { 2, BETA, 100, 101 },
			      { 0 } },
	     true);
	assert_ms(predict("alpha", 1), 60);
}
END_TEST

/* Each step lies between the same two calls and has few samples, but those agree. */
START_TEST(short_steps_of_different_work_are_told_apart)
{
	struct deed deeds[3 * 20 + 1] = { 0 }, *next = deeds;

	for (int step = 0; step < 20; step++) {
		int slow = 1 + step % 2, quick = 2 - step % 2, at = 5 * step;

		*next++ = (struct deed){ slow, ALPHA, at, at + 5 };
		*next++ = (struct deed){ quick, BETA, at, at + 3 };
		*next++ = (struct deed){ quick, BARRIER, at + 3, at + 5, slow, BARRIER };
	}
	play(deeds, true);
	assert_ms(predict("alpha", 0.8), 60);
	assert_ms(predict("beta", 0.8), 100);
}
END_TEST

START_TEST(a_pool_is_done_when_its_last_worker_is)
{
	play((struct deed[]){ { 1, AWAIT, 0, 50, 2, SIGNAL },
			      { 1, SLEEP, 50, 100 },
			      { 2, ALPHA, 0, 50 },
			      { 2, IDLE, 50, 100 },
			      { 3, BETA, 0, 30 },
			      { 3, IDLE, 30, 100 },
			      { 0 } },
	     true);
	assert_ms(predict("alpha", 1), 80);
}
END_TEST

START_TEST(threads_share_the_cpus_in_a_replay)
{
	begin(true);
	put_deeds(
		(struct deed[]){
			{ 1, ALPHA, 0, 90 }, { 2, BETA, 0, 90 }, { 3, BETA, 0, 90 }, { 0 } },
		true);
	for (int thread = 1; thread <= 3; thread++)
		MADE(OFF_CPU, off_cpu, thread, thread == 1 ? ALPHA : BETA, .preempted_ns = 30 * MS,
		     .preemptions = 10);
	made_run_end(90 * MS, 0);
	analyse();
	ck_assert_double_eq_tol(study.phases->mean_running_threads, 2, 0.01);
	assert_ms(predict("beta", 1), 60);
}
END_TEST

/* The thread with time to spare lost 20 ms: to another program, or else to the recorder. */
START_TEST(the_recorders_turns_do_not_limit_the_gain)
{
	begin(true);
	put_deeds((struct deed[]){ { 1, JOIN, 0, 100, 2, MADE_ROOT },
				   { 1, JOIN, 100, 100, 3, MADE_ROOT },
				   { 2, ALPHA, 0, 100 },
				   { 3, BETA, 0, 60 },
				   { 0 } },
		  true);
	MADE(OFF_CPU, off_cpu, 3, BETA, .preempted_ns = 20 * MS, .preemptions = 10);
	MADE(RUN_END, run_end, .end_ns = made_time(100 * MS), .recorder_ns = _i ? 20 * MS : 0);
	analyse();
	assert_ms(predict("alpha", 0.9), _i ? 40 : 60);
}
END_TEST

START_TEST(a_wait_within_a_call_is_shortened_with_it)
{
	begin(true);
	put_deeds(
		(struct deed[]){
			{ 1, ALPHA, 0, 20 }, { 1, READ, 20, 80 }, { 1, BETA, 80, 100 }, { 0 } },
		true);
	MADE(CALLS, calls, 1, ALPHA, .total_ns = 60 * MS);
	made_run_end(100 * MS, 0);
	analyse();
	assert_ms(predict("alpha", 0.5), 60);
	assert_ms(predict("read", 0.5), 70);
	assert_ms(predict("beta", 0.5), 90);
}
END_TEST

static void put_idling(const struct deed *idle, enum idle_end end)
{
	MADE(OPERATION, operation, idle->waker, GOMP, .kind = OPERATION_RELEASE, .count = 1,
	     .start_ns = made_time((idle->to - 1) * MS), .end_ns = made_time(idle->to * MS),
	     .peer = end, .match = idle->to);
	MADE(OPERATION, operation, idle->thread, GOMP, .kind = OPERATION_IDLE, .count = 1,
	     .start_ns = made_time(idle->from * MS), .end_ns = made_time(idle->to * MS),
	     .total_ns = (idle->to - idle->from) * MS, .peer = end, .match = idle->to);
}

/* The second beta follows the first. It went to the thread that had run alpha, but need not. */
START_TEST(a_chain_of_tasks_does_not_queue_behind_a_free_one)
{
	static const struct deed deeds[] = { { 1, BETA, 0, 100 },   { 1, GOMP, 100, 202, 2 },
					     { 2, ALPHA, 0, 90 },   { 2, GOMP, 90, 101, 1 },
					     { 2, BETA, 101, 201 }, { 0 } };

	begin(true);

	int end = put_deeds(deeds, true);

	put_idling(&deeds[1], IDLE_BARRIER);
	put_idling(&deeds[3], IDLE_TASK);
	made_run_end(end * MS, 0);
	analyse();
	assert_ms(predict("alpha", 1), 202);
	assert_ms(predict("beta", 0.5), 102);
	assert_ms(predict("beta", 0.9), 91);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("replay");
	TCase *tests = tcase_create("replay");

	tcase_add_loop_test(tests, a_join_that_did_not_wait_limits_the_gain, 0,
			    ARRAY_SIZE(questions));
	tcase_add_test(tests, the_last_at_a_barrier_may_come_to_wait);
	tcase_add_test(tests, short_steps_of_different_work_are_told_apart);
	tcase_add_test(tests, a_pool_is_done_when_its_last_worker_is);
	tcase_add_test(tests, threads_share_the_cpus_in_a_replay);
	tcase_add_loop_test(tests, the_recorders_turns_do_not_limit_the_gain, 0, 2);
	tcase_add_test(tests, a_wait_within_a_call_is_shortened_with_it);
	tcase_add_test(tests, a_chain_of_tasks_does_not_queue_behind_a_free_one);
	suite_add_tcase(suite, tests);
	return suite;
}
