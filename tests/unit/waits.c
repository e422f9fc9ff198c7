/* What a wait costs, and who is to blame. */
#include "lib/formats/recording/waits.h"
#include "tests/unit/deeds.h"

static const struct deed held_lock[] = {
	{ 1, ALPHA, 0, 60 },
	{ 1, LOCK, 60, 100, 2, UNLOCK_B },
	{ 1, ALPHA, 100, 200 },
	{ 2, IDLE, 0, 60, 1, SIGNAL },
	{ 2, BETA, 60, 100 },
	{ 2, IDLE, 100, 200 },
	{ 0 },
};

START_TEST(a_held_lock_outranks_a_longer_idle_wait)
{
	play(held_lock, _i);

	const struct wait_group *first = study.waits->groups.at[0];
	const struct wait_object *object = study.waits->objects.at[0];

	ck_assert_ptr_eq(first, group_of("pthread_mutex_lock"));
	ck_assert_int_eq(first->cause, CAUSE_LOCK_WAIT);
	assert_ms(first->wall_ns, 40);
	ck_assert_str_eq(first->blame.component->name, "libb.so");
	ck_assert_str_eq(first->blame.function, "first");
	ck_assert_str_eq(first->meanwhile->function, "beta");
	assert_ms(group_of("sem_wait")->blocked_ns, 160);
	ck_assert_double_eq(group_of("sem_wait")->wall_ns, 0);
	assert_ms(object->held_ns, 40);
	ck_assert_uint_eq(study.waits->cycles.n, 1);
	ck_assert_uint_eq(study.waits->cycles.at[0].links.n, 2);
	assert_ms(predict("beta", 0.5), 180);
	assert_ms(predict("beta", 0), 200);
}
END_TEST

START_TEST(a_range_counts_only_its_part_of_a_wait)
{
	selection = (struct selection){ .from_ns = 90 * MS, .to_ns = 150 * MS };
	play(held_lock, true);
	assert_ms(group_of("pthread_mutex_lock")->wall_ns, 10);
	assert_ms(study.phases->serial_ns, 60);
}
END_TEST

START_TEST(a_join_passes_its_wait_on_to_the_lock_behind_it)
{
	play((struct deed[]){ { 1, JOIN, 0, 100, 3, MADE_ROOT },
			      { 2, BETA, 0, 50 },
			      { 3, LOCK, 0, 50, 2, UNLOCK_B },
			      { 3, ALPHA, 50, 100 },
			      { 0 } },
	     true);
	ck_assert_ptr_eq(study.waits->groups.at[0], group_of("pthread_mutex_lock"));
	assert_ms(group_of("pthread_mutex_lock")->wall_ns, 50);
}
END_TEST

START_TEST(a_row_of_joins_waits_for_the_last_worker)
{
	play((struct deed[]){ { 1, JOIN, 0, 50, 2, MADE_ROOT },
			      { 1, JOIN, 50, 100, 3, MADE_ROOT },
			      { 1, JOIN, 100, 110, 4, MADE_ROOT },
			      { 2, BETA, 0, 50 },
			      { 3, LOCK, 0, 40, 2, UNLOCK_B },
			      { 3, ALPHA, 40, 100 },
			      { 4, SLEEP, 0, 110 },
			      { 0 } },
	     true);
	assert_ms(group_of("pthread_mutex_lock")->wall_ns, 40);
	assert_ms(group_of("usleep")->wall_ns, 10);
}
END_TEST

START_TEST(a_main_thread_that_holds_the_lock_delays_its_own_work)
{
	play((struct deed[]){ { 1, BETA, 0, 40 },
			      { 1, IDLE, 40, 100, 2, SIGNAL },
			      { 2, LOCK, 0, 40, 1, UNLOCK_B },
			      { 2, ALPHA, 40, 100 },
			      { 0 } },
	     true);
	ck_assert_ptr_eq(study.waits->groups.at[0], group_of("pthread_mutex_lock"));
	assert_ms(group_of("pthread_mutex_lock")->wall_ns, 40);
}
END_TEST

START_TEST(a_queue_for_a_lock_counts_once_and_blames_the_long_holder)
{
	begin(true);
	put_deeds((struct deed[]){ { 1, ALPHA, 0, 1 },
				   { 1, ALPHA, 52, 60 },
				   { 2, BETA, 0, 50 },
				   { 3, LOCK, 0, 50, 2, UNLOCK_B },
				   { 3, ALPHA, 50, 52 },
				   { 0 } },
		  true);
	MADE(WAIT, wait, 1, LOCK, made_time(MS), 51 * MS, OBJECT, 3, UNLOCK_A, made_time(52 * MS),
	     .hold_ns = 49 * MS, .holder_site = UNLOCK_B);
	made_run_end(60 * MS, 0);
	analyse();
	assert_ms(group_of("pthread_mutex_lock")->wall_ns, 51);
	ck_assert_str_eq(group_of("pthread_mutex_lock")->blame.component->name, "libb.so");
	ck_assert_uint_eq(study.waits->objects.at[0]->most_at_once, 2);
	assert_ms(study.waits->objects.at[0]->longest_hold_ns, 49);
}
END_TEST

START_TEST(a_condition_that_threads_take_turns_at_is_a_lock)
{
	play((struct deed[]){ { 1, ALPHA, 0, 50 },
			      { 1, AWAIT, 50, 100, 2, SIGNAL },
			      { 1, ALPHA, 100, 110 },
			      { 2, AWAIT, 0, 50, 1, SIGNAL },
			      { 2, ALPHA, 50, 100 },
			      { 0 } },
	     true);
	ck_assert(group_of("pthread_cond_wait")->exclusive);
	assert_first_finding(CAUSE_LOCK_WAIT, "pthread_cond_wait", 50);
}
END_TEST

START_TEST(a_wait_that_times_out_and_begins_again_is_one)
{
	play((struct deed[]){ { 1, AWAIT, 0, 40 },
			      { 1, AWAIT, 40, 80 },
			      { 1, AWAIT, 80, 100, 2, SIGNAL },
			      { 2, ALPHA, 0, 100 },
			      { 0 } },
	     true);
	assert_ms(predict("alpha", 0.5), 50);
}
END_TEST

START_TEST(a_sleeping_supervisor_hides_no_lock)
{
	play((struct deed[]){ { 1, SLEEP, 0, 100 },
			      { 2, BETA, 0, 40 },
			      { 3, LOCK, 0, 40, 2, UNLOCK_B },
			      { 3, ALPHA, 40, 100 },
			      { 0 } },
	     true);
	ck_assert_ptr_eq(study.waits->groups.at[0], group_of("pthread_mutex_lock"));
	ck_assert_double_gt(doubts().unexplained, 0.9);
}
END_TEST

START_TEST(a_write_or_the_scheduler_names_who_ended_a_read)
{
	begin(true);
	put_deeds((struct deed[]){ { 1, ALPHA, 0, 10 },
				   { 1, ALPHA, 60, 70 },
				   { 2, SLEEP, 0, 60 },
				   { 2, _i ? BETA : WRITE, 60, 60 },
				   { 0 } },
		  true);
	MADE(LABEL, label, 1, "pipe:[7]");
	MADE(STRETCH, stretch, 1, READ, made_time(10 * MS), 50 * MS, .wake_ns = made_time(60 * MS),
	     .waker = { _i ? WAKE_THREAD : WAKE_UNTRACED, 2, WRITE },
	     .peek = { BLOCKED_DESCRIPTOR, 3, 1 });
	made_run_end(70 * MS, 0);
	analyse();

	const struct wait_group *read = group_of("read");

	ck_assert_int_eq(read->kind, WAIT_PIPE);
	ck_assert_int_eq(read->cause, CAUSE_IO_WAIT);
	ck_assert_str_eq(read->object, "pipe:[7]");
	ck_assert_str_eq(read->blame.component->name, "libb.so");
	ck_assert_int_eq(read->guessed, !_i);
	ck_assert_ptr_eq(read->behind, group_of("usleep"));
	ck_assert_ptr_eq(study.waits->groups.at[0], read);
	assert_ms(read->wall_ns, 50);
}
END_TEST

/* The reader is at work meanwhile, or else asleep, and then no full pipe ended the wait. */
START_TEST(an_unseen_wait_in_stdio_is_for_the_reader_of_the_pipe)
{
	begin(true);
	made_site(SITES, MADE_MAIN, MADE_LIBC, "fwrite");
	put_deeds((struct deed[]){ { 1, ALPHA, 0, 20 },
				   { 1, ALPHA, 50, 70 },
				   { 2, BETA, 0, 1 },
				   { 2, _i ? SLEEP : BETA, 10, 60 },
				   { 0 } },
		  true);
	MADE(LABEL, label, 1, "pipe:[7]");
	MADE(STRETCH, stretch, 2, READ, made_time(1 * MS), 9 * MS, .wake_ns = made_time(10 * MS),
	     .waker = { WAKE_THREAD, 1, SITES }, .peek = { BLOCKED_DESCRIPTOR, 3, 1 });
	made_calls(1, SITES, 1, 30 * MS);
	MADE(OFF_CPU, off_cpu, 1, SITES, .blocked_ns = 30 * MS, .blocks = 1);
	MADE(STRETCH, stretch, 1, SITES, made_time(20 * MS), 30 * MS);
	made_run_end(70 * MS, 0);
	analyse();
	ck_assert_int_eq(group_of("fwrite")->kind, _i ? WAIT_UNKNOWN : WAIT_PIPE);
}
END_TEST

/* The first stage waits for the second, which waits for the third. */
START_TEST(a_read_stands_for_the_work_at_the_end_of_the_chain)
{
	play((struct deed[]){ { 1, READ, 0, 100, 2, WRITE },
			      { 1, ALPHA, 100, 110 },
			      { 2, READ, 0, 95, 3, WRITE },
			      { 2, BETA, 95, 105 },
			      { 3, _i ? SLEEP : ALPHA, 0, 95 },
			      { 3, ALPHA, 95, 100 },
			      { 0 } },
	     false);
	assert_ms(group_of("read")->wall_ns, _i ? 190 : 0);
	ck_assert_str_eq(group_of("read")->blame.component->name, _i ? "libb.so" : "liba.so.1");
}
END_TEST

START_TEST(time_preempted_weighs_on_what_the_thread_ran)
{
	begin(true);
	put_deeds((struct deed[]){ { 1, ALPHA, 0, 40 }, { 1, WRITE, 100, 100 }, { 0 } }, true);
	made_calls(1, WRITE, 1, 60 * MS);
	MADE(OFF_CPU, off_cpu, 1, WRITE, .preempted_ns = 60 * MS, .preemptions = 1);
	made_run_end(100 * MS, 0);
	analyse();

	const struct component *libc = profile_find_component(study.profile, "libc.so.6");
	const struct component *liba = profile_find_component(study.profile, "liba.so.1");

	assert_ms(study.waits->idle_ns, 0);
	assert_ms(libc->self_ns, 60);
	assert_ms(libc->self_ns - study.waits->component_unweighed_ns[libc->index], 0);
	assert_ms(liba->self_ns - study.waits->component_unweighed_ns[liba->index], 100);
}
END_TEST

START_TEST(blocking_in_other_calls_is_told_by_name_or_by_a_look)
{
	begin(true);
	put_deeds((struct deed[]){ { 1, MALLOC, 0, 30 },
				   { 1, GOMP, 30, 50 },
				   { 1, BETA, 90, 100 },
				   { 2, ALPHA, 0, 60 },
				   { 0 } },
		  true);
	MADE(STRETCH, stretch, 1, BETA, made_time(50 * MS), 20 * MS, .peek = { BLOCKED_FAULT });
	MADE(STRETCH, stretch, 1, BETA, made_time(70 * MS), .duration_ns = 20 * MS);
	made_run_end(100 * MS, 0);
	analyse();
	ck_assert_int_eq(group_of("malloc")->kind, WAIT_ALLOCATOR);
	assert_ms(study.allocator.blocked_ns, 30);
	ck_assert_int_eq(group_of("GOMP_barrier")->kind, WAIT_BARRIER);
	ck_assert(group_of("GOMP_barrier")->guessed);
	ck_assert_str_eq(group_of("GOMP_barrier")->blame.function, "alpha");
	ck_assert_int_eq(group_of("beta")->cause, CAUSE_PAGE_FAULTS);
	assert_ms(group_of("beta")->blocked_ns, 40);
}
END_TEST

START_TEST(a_storm_counts_by_its_sums)
{
	begin(true);
	put_deeds((struct deed[]){ { 1, ALPHA, 0, 100 }, { 2, ALPHA, 0, 100 }, { 0 } }, true);
	for (int thread = 1; thread <= 2; thread++)
		MADE(WAIT_SUM, wait, thread, LOCK, 0, 50 * MS, OBJECT, 3 - thread, UNLOCK_B,
		     .count = 5000);
	made_run_end(100 * MS, 0);
	analyse();
	ck_assert_double_eq(group_of("pthread_mutex_lock")->count, 10000);
	ck_assert_str_eq(group_of("pthread_mutex_lock")->blame.component->name, "libb.so");
	assert_first_finding(CAUSE_LOCK_WAIT, "pthread_mutex_lock", 50);
	ck_assert_double_eq_tol(study.phases->mean_running_threads, 1, 0.01);
	ck_assert_double_eq_tol(doubts().summed, 0.5, 0.01);
}
END_TEST

/* With `_i`, the first interval has a sum of its own, so the later one cannot widen over it. */
START_TEST(a_summed_wait_may_have_begun_in_an_earlier_interval)
{
	int64_t first_ns = _i ? 20 * MS : 0;

	begin(true);
	made_thread(1, "busy");
	made_thread(2, "idle");
	for (int64_t end_ns = 100 * MS; end_ns <= 300 * MS; end_ns += 100 * MS) {
		made_epoch(end_ns);
		made_calls(1, ALPHA, 1, 100 * MS);
		if (end_ns == 100 * MS && first_ns)
			MADE(WAIT_SUM, wait, 2, IDLE, 0, first_ns, OBJECT, .count = 1);
	}
	MADE(WAIT_SUM, wait, 2, IDLE, 0, 270 * MS - first_ns, OBJECT, .count = 1);
	made_run_end(300 * MS, 0);
	analyse();
	ck_assert_double_eq_tol(study.phases->mean_running_threads, 1.1, 0.01);
}
END_TEST

START_TEST(a_wait_in_progress_is_seen_in_an_unfinished_recording)
{
	begin(_i);
	made_epoch(100 * MS);
	made_calls(1, ALPHA, 1, 30 * MS);
	MADE(CALLS, calls, 1, LOCK, .count = 1, .context_ns = 70 * MS, .max_ns = 70 * MS,
	     .open = 1);
	if (_i)
		MADE(OFF_CPU, off_cpu, 1, LOCK, .blocked_ns = 70 * MS, .blocks = 1);
	analyse();
	ck_assert(group_of("pthread_mutex_lock")->in_progress);
	assert_ms(group_of("pthread_mutex_lock")->wall_ns, 70);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("waits");
	TCase *tests = tcase_create("waits");

	tcase_add_loop_test(tests, a_held_lock_outranks_a_longer_idle_wait, 0, 2);
	tcase_add_test(tests, a_range_counts_only_its_part_of_a_wait);
	tcase_add_test(tests, a_join_passes_its_wait_on_to_the_lock_behind_it);
	tcase_add_test(tests, a_row_of_joins_waits_for_the_last_worker);
	tcase_add_test(tests, a_main_thread_that_holds_the_lock_delays_its_own_work);
	tcase_add_test(tests, a_queue_for_a_lock_counts_once_and_blames_the_long_holder);
	tcase_add_test(tests, a_condition_that_threads_take_turns_at_is_a_lock);
	tcase_add_test(tests, a_wait_that_times_out_and_begins_again_is_one);
	tcase_add_test(tests, a_sleeping_supervisor_hides_no_lock);
	tcase_add_loop_test(tests, a_write_or_the_scheduler_names_who_ended_a_read, 0, 2);
	tcase_add_loop_test(tests, a_read_stands_for_the_work_at_the_end_of_the_chain, 0, 2);
	tcase_add_loop_test(tests, an_unseen_wait_in_stdio_is_for_the_reader_of_the_pipe, 0, 2);
	tcase_add_test(tests, time_preempted_weighs_on_what_the_thread_ran);
	tcase_add_test(tests, blocking_in_other_calls_is_told_by_name_or_by_a_look);
	tcase_add_test(tests, a_storm_counts_by_its_sums);
	tcase_add_loop_test(tests, a_summed_wait_may_have_begun_in_an_earlier_interval, 0, 2);
	tcase_add_loop_test(tests, a_wait_in_progress_is_seen_in_an_unfinished_recording, 0, 2);
	suite_add_tcase(suite, tests);
	return suite;
}
