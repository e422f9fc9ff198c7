/* The merge of calls and samples, on made-up recordings whose answers are known. */
#include "lib/analysis/hot/callers.h"
#include "lib/profile/timeline.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define assert_ms(ns, ms) ck_assert_double_eq_tol((ns) / MS, ms, 0.01)

/* As near as so many samples, one each millisecond, can tell. */
#define assert_sampled(ns, ms) ck_assert_double_eq_tol((ns) / MS, ms, Z_95 * sqrt(ms))

static const struct component *named(const struct profile *profile, const char *name)
{
	const struct component *component = profile_find_component(profile, name);

	ck_assert_ptr_nonnull(component);
	return component;
}

/* Ends the run, loads it, and checks what must hold of every merged profile. */
static struct profile *merged(int64_t ms, int64_t system_ms)
{
	made_run_end(ms * MS, system_ms * MS);

	struct profile *profile = made_load(NULL);
	double sum_ns = profile->overhead_ns;

	profile_each(c, &profile->components) {
		sum_ns += c->self_ns;
		ck_assert(c->self_ns == c->on_cpu_ns + c->off_cpu_ns);
		ck_assert(c->on_cpu_ns >= 0 && c->off_cpu_ns >= 0 && c->kernel_ns >= 0);
		ck_assert(c->sampled_ns == c->exact_ns - c->off_cpu_ns - c->kernel_ns +
						   c->indirect_ns + c->unexplained_ns);
	}
	assert_ms(sum_ns, (double)ms);
	ck_assert(profile->complete);
	return profile;
}

/* 1,000 ms in main's root, of which the shim puts `ms` down to a million untimed calls of liba. */
static void make_untimed_calls(int64_t ms)
{
	made_run(true);
	made_site(2, MADE_MAIN, MADE_LIBA, "hot");
	made_epoch(1000 * MS);
	MADE(CALLS, calls, 1, MADE_ROOT, .context_ns = 1000 * MS, .estimated_ns = -ms * MS);
	MADE(CALLS, calls, 1, 2, .count = 1000000, .probes = 100, .represented = 1000000,
	     .total_ns = ms * MS, .estimated_ns = ms * MS);
}

START_TEST(sleep_is_off_the_cpu_in_the_component_that_slept)
{
	made_run(true);
	made_site(2, MADE_MAIN, MADE_LIBA, "nap");
	made_site(3, MADE_LIBA, MADE_LIBC, "nanosleep");
	made_samples(1, MADE_MAIN, 0, 100 * MS);
	made_epoch(400 * MS);
	made_calls(1, MADE_ROOT, 0, 100 * MS);
	MADE(CALLS, calls, 1, 2, .count = 3, .timed = 3, .total_ns = 300 * MS);
	made_calls(1, 3, 3, 300 * MS);
	MADE(OFF_CPU, off_cpu, 1, 3, .blocked_ns = 300 * MS, .blocks = 3);

	struct profile *profile = merged(400, 0);

	ck_assert_str_eq(profile->components.at[0]->name, "libc.so.6");
	assert_ms(named(profile, "libc.so.6")->off_cpu_ns, 300);
	assert_ms(named(profile, "liba.so.1")->self_ns, 0);
	assert_ms(named(profile, "main")->on_cpu_ns, 100);
	ck_assert_int_eq(profile->edges.at[0]->timing, TIMING_EXACT);
}
END_TEST

START_TEST(callback_goes_to_its_owner_with_its_faults_and_preemption)
{
	made_run(true);
	made_site(2, MADE_MAIN, MADE_LIBA, "walk");
	made_samples(1, MADE_LIBA, 0, 100 * MS);
	made_samples(1, MADE_MAIN, 100 * MS, 400 * MS);
	made_sample(1, MADE_MAIN, PERF_MEANS_PAGE_FAULTS, 450 * MS, 50000);
	made_mark(1, 2, 0);
	made_epoch(1000 * MS);
	made_calls(1, MADE_ROOT, 0, 0);
	made_calls(1, 2, 1, 1000 * MS);
	MADE(OFF_CPU, off_cpu, 1, 2, .preempted_ns = 500 * MS, .preemptions = 50);

	struct profile *profile = merged(1000, 100);
	const struct component *owner = named(profile, "main");

	assert_ms(owner->exact_ns, 0);
	assert_ms(owner->indirect_ns, 800);
	assert_ms(owner->kernel_ns, 100);
	assert_ms(owner->preempted_ns, 400);
	assert_ms(named(profile, "liba.so.1")->self_ns, 200);
	assert_ms(profile->edges.at[0]->figures.total_ns, 1000);
}
END_TEST

START_TEST(kernel_time_is_the_gap_up_to_the_system_time)
{
	made_run(true);
	made_site(2, MADE_MAIN, MADE_LIBC, "write");
	made_samples(1, MADE_MAIN, 0, 490 * MS);
	made_epoch(800 * MS);
	made_calls(1, MADE_ROOT, 0, 500 * MS);
	made_calls(1, 2, 1000, 300 * MS);

	struct profile *profile = merged(800, 200);

	assert_ms(named(profile, "libc.so.6")->kernel_ns, 200);
	assert_ms(named(profile, "libc.so.6")->unexplained_ns, -100);
	assert_ms(named(profile, "libc.so.6")->self_ns, 300);
	assert_ms(named(profile, "main")->kernel_ns, 0);
	assert_ms(profile->edges.at[0]->figures.kernel_ns, 200);
}
END_TEST

START_TEST(untimed_calls_take_their_time_from_samples)
{
	make_untimed_calls(400);
	made_samples(1, MADE_LIBA, 0, 380 * MS);
	made_samples(1, MADE_MAIN, 380 * MS, 1000 * MS);

	struct profile *profile = merged(1000, 0);

	ck_assert_double_eq_tol(named(profile, "liba.so.1")->self_ns / MS, 380, 1);
	assert_ms(named(profile, "liba.so.1")->indirect_ns, 0);
	assert_ms(profile->edges.at[0]->figures.total_ns,
		  named(profile, "liba.so.1")->self_ns / MS);
	ck_assert_int_eq(profile->edges.at[0]->timing, TIMING_ESTIMATED);
}
END_TEST

START_TEST(samples_overrule_an_estimate_that_is_too_high)
{
	make_untimed_calls(400);
	made_samples(1, MADE_LIBA, 0, 100 * MS);
	made_samples(1, MADE_MAIN, 100 * MS, 1000 * MS);

	struct profile *profile = merged(1000, 0);

	const struct component *callee = named(profile, "liba.so.1");

	assert_sampled(callee->self_ns, 100);
	ck_assert_double_le(fabs(callee->unexplained_ns), callee->sampling_error_ns);
	assert_sampled(callee->overruled_ns, 300);
	assert_ms(named(profile, "main")->indirect_ns, 0);
	assert_sampled(profile->edges.at[0]->figures.total_ns, 100);
}
END_TEST

START_TEST(calls_too_rare_for_a_sample_keep_their_estimate)
{
	make_untimed_calls(1);
	made_samples(1, MADE_MAIN, 0, 1000 * MS);
	ck_assert_double_eq_tol(merged(1000, 0)->edges.at[0]->figures.total_ns / MS, 1, 0.1);
}
END_TEST

START_TEST(overruled_time_goes_where_the_samples_are)
{
	make_untimed_calls(600);
	made_site(3, MADE_LIBA, MADE_LIBC, "nested");
	MADE(CALLS, calls, 1, MADE_ROOT, .estimated_ns = -600 * MS);
	MADE(CALLS, calls, 1, 3, .count = 50000000, .probes = 100, .estimated_ns = 600 * MS);
	made_samples(1, MADE_LIBA, 0, 800 * MS);
	made_samples(1, MADE_LIBC, 800 * MS, 1000 * MS);

	struct profile *profile = merged(1000, 0);

	assert_ms(named(profile, "main")->self_ns, 0);
	assert_sampled(named(profile, "liba.so.1")->self_ns, 800);
	assert_sampled(named(profile, "libc.so.6")->self_ns, 200);
}
END_TEST

START_TEST(estimate_stands_where_threads_were_too_short_for_samples)
{
	make_untimed_calls(400);
	MADE(RUN_END, run_end, .end_ns = made_time(1000 * MS), .user_ns = 400 * MS,
	     .system_ns = 900 * MS);

	struct profile *profile = made_load(NULL);

	ck_assert_double_eq_tol(named(profile, "liba.so.1")->self_ns / MS, 400, 2);
	ck_assert_double_eq_tol(named(profile, "main")->kernel_ns / MS, 600, 2);
}
END_TEST

/* Half the run is preempted. With _i the shim has itself caught liba's share, in long calls. */
START_TEST(untimed_calls_get_their_preemption_once)
{
	make_untimed_calls(200);
	made_samples(1, MADE_LIBA, 0, 200 * MS);
	made_samples(1, MADE_MAIN, 200 * MS, 500 * MS);
	MADE(OFF_CPU, off_cpu, 1, MADE_ROOT, .preempted_ns = (500 - _i * 200) * MS);
	if (_i) {
		made_calls(1, MADE_ROOT, 0, -200 * MS);
		made_calls(1, 2, 50, 200 * MS);
		MADE(OFF_CPU, off_cpu, 1, 2, .preempted_ns = 200 * MS);
	}

	struct profile *profile = merged(1000, 0);

	assert_ms(named(profile, "liba.so.1")->preempted_ns, 200);
	assert_ms(profile->edges.at[0]->figures.total_ns, 400);
}
END_TEST

START_TEST(untimed_system_calls_keep_their_kernel_time)
{
	make_untimed_calls(400);
	made_samples(1, MADE_LIBA, 0, 100 * MS);
	made_samples(1, MADE_MAIN, 100 * MS, 700 * MS);

	struct profile *profile = merged(1000, 300);

	assert_ms(named(profile, "liba.so.1")->self_ns, 400);
	assert_ms(named(profile, "liba.so.1")->kernel_ns, 300);
	assert_ms(named(profile, "main")->kernel_ns, 0);
}
END_TEST

START_TEST(shim_is_overhead_and_no_component)
{
	made_run(true);
	made_samples(1, MADE_SHIM, 0, 200 * MS);
	made_samples(1, MADE_MAIN, 200 * MS, 1000 * MS);
	made_epoch(1000 * MS);
	MADE(CALLS, calls, 1, MADE_ROOT, .context_ns = 1000 * MS, .overhead_ns = 50 * MS);

	struct profile *profile = merged(1000, 0);

	ck_assert_uint_eq(profile->components.n, 1);
	assert_ms(profile->overhead_ns, 200);
	assert_ms(named(profile, "main")->indirect_ns, 0);
}
END_TEST

/* Whether the shim's time in it is too brief for samples, or they show that it took less. */
START_TEST(a_single_call_is_as_long_as_its_longest)
{
	int64_t ms = _i ? 100 : 3, overhead_ms = _i ? 30 : 1;

	made_run(true);
	made_site(2, MADE_MAIN, MADE_LIBA, "once");
	made_samples(1, MADE_MAIN, 0, (200 - ms) * MS);
	made_epoch(200 * MS);
	made_calls(1, MADE_ROOT, 0, (200 - ms) * MS);
	MADE(CALLS, calls, 1, 2, .count = 1, .timed = 1, .context_ns = ms * MS,
	     .overhead_ns = overhead_ms * MS, .total_ns = (ms - overhead_ms) * MS,
	     .max_ns = (ms - overhead_ms) * MS);

	const struct call_figures *call = &merged(200, ms)->edges.at[0]->figures;

	assert_ms(call->total_ns, _i ? 100 : 2);
	assert_ms(call->max_ns, _i ? 100 : 2);
}
END_TEST

START_TEST(anonymous_code_is_jit_and_the_vdso_is_libc)
{
	made_run(true);
	made_samples(1, MADE_ANON, 0, 70 * MS);
	made_samples(1, MADE_VDSO, 70 * MS, 100 * MS);
	made_epoch(100 * MS);
	made_calls(1, MADE_ROOT, 0, 100 * MS);

	struct profile *profile = merged(100, 0);

	assert_ms(named(profile, COMPONENT_JIT)->self_ns, 70);
	assert_ms(named(profile, "libc.so.6")->self_ns, 30);
}
END_TEST

START_TEST(unseen_root_goes_by_its_samples)
{
	made_run(true);
	MADE(SITE, site, .id = 2, .flags = SITE_ROOT | SITE_UNSEEN, .callee = MADE_MAIN);
	made_samples(1, MADE_LIBB, 0, 30 * MS);
	made_samples(1, MADE_MAIN, 30 * MS, 40 * MS);
	made_epoch(100 * MS);
	made_calls(1, 2, 0, 100 * MS);
	assert_ms(named(merged(100, 20), "libb.so")->self_ns, 75);
}
END_TEST

START_TEST(without_perf_what_was_not_measured_is_unknown)
{
	made_run(false);
	MADE(SITE, site, 2, 0, MADE_MAIN, MADE_LIBC, 0, WAIT_SLEEP, "sleep");
	made_site(3, MADE_MAIN, MADE_LIBA, "counted");
	made_epoch(100 * MS);
	made_calls(1, MADE_ROOT, 0, 40 * MS);
	made_calls(1, 2, 1, 60 * MS);
	MADE(CALLS, calls, 1, 3, .count = 7);

	struct profile *profile = made_load(NULL);
	const struct component *libc = named(profile, "libc.so.6");

	assert_ms(libc->self_ns, 60);
	assert_ms(libc->waiting_ns, 60);
	ck_assert(isnan(libc->on_cpu_ns) && isnan(libc->off_cpu_ns) && isnan(libc->sampled_ns));
	ck_assert_int_eq(profile->edges.at[1]->timing, TIMING_NONE);
	ck_assert(isnan(profile->edges.at[1]->figures.total_ns));
	ck_assert(!profile->complete);
	assert_ms(profile->wall_ns, 100);
}
END_TEST

START_TEST(site_resolved_later_keeps_its_earlier_calls)
{
	made_run(false);
	made_site(2, MADE_MAIN, 0, "late");
	made_epoch(1000 * MS);
	made_calls(1, 2, 5, MS);
	made_epoch(9000 * MS);
	made_site(2, MADE_MAIN, MADE_LIBB, "late");
	made_calls(1, 2, 6, MS);

	struct profile *profile = made_load(NULL);

	ck_assert_uint_eq(profile->edges.n, 1);
	ck_assert_str_eq(profile->edges.at[0]->callee->name, "libb.so");
	ck_assert_double_eq(profile->edges.at[0]->figures.count, 11);
}
END_TEST

START_TEST(probes_share_untimed_calls_among_calling_functions)
{
	made_run(false);
	MADE(SITE, site, .id = 2, .caller = MADE_MAIN, .callee = MADE_LIBA, .symbol = "hot");
	made_site(3, MADE_MAIN, MADE_LIBA, "hot");
	made_epoch(MS);
	MADE(CALLS, calls, 1, 2, .count = 900);
	MADE(CALLS, calls, 1, 3, .count = 100, .timed = 100, .probes = 9, .represented = 900);

	size_t count;
	CLEANUP(freep) struct caller *callers = callers_of(made_load(NULL), NULL, &count);

	ck_assert_uint_eq(count, 1);
	ck_assert_str_eq(callers->function->name, "first");
	ck_assert_double_eq(callers->count, 1000);
	ck_assert(!callers->counted);
}
END_TEST

START_TEST(runs_are_averaged_or_chosen)
{
	for (int64_t run = 1; run <= 2; run++) {
		made_run(true);
		made_site(2, MADE_MAIN, MADE_LIBA, "work");
		made_samples(run, MADE_LIBA, 0, run * 100 * MS);
		made_mark(run, 2, 0);
		made_epoch(run * 100 * MS);
		made_calls(run, 2, run * 10, run * 100 * MS);
		made_run_end(run * 100 * MS, 0);
	}

	struct profile *profile = made_load(NULL);

	assert_ms(profile->wall_ns, 150);
	assert_ms(named(profile, "liba.so.1")->sampled_ns, 150);
	assert_ms(named(profile, "liba.so.1")->self_ns, 150);
	ck_assert_double_eq(profile->edges.at[0]->figures.count, 15);
	profile = made_load(&(struct load_options){ .selection.run = 2 });
	assert_ms(named(profile, "liba.so.1")->self_ns, 200);
}
END_TEST

static bool is_worker(const struct thread *thread, const void *name)
{
	return !strcmp(thread->name, name);
}

/* The main thread works in ten epochs; the worker sleeps, and is written once at the end. */
static void make_two_threads(void)
{
	made_run(true);
	made_thread(2, "worker");
	made_site(2, MADE_MAIN, MADE_LIBA, "work");
	made_site(3, MADE_MAIN, MADE_LIBC, "sleep");
	made_samples(1, MADE_LIBA, 0, 1000 * MS);
	made_mark(1, 2, 0);
	for (int64_t end = 100; end <= 1000; end += 100) {
		made_epoch(end * MS);
		made_calls(1, 2, 10, 100 * MS);
	}
	made_calls(2, 3, 1, 1000 * MS);
	MADE(OFF_CPU, off_cpu, 2, 3, .blocked_ns = 1000 * MS, .blocks = 1);
	MADE(WAIT, wait, 2, 3, made_time(0), 1000 * MS, .waker_thread = 1, .waker_site = 2);
	made_run_end(1000 * MS, 0);
}

START_TEST(range_cuts_epochs_and_long_waits)
{
	make_two_threads();

	struct profile *profile = made_load(
		&(struct load_options){ .selection = { .from_ns = 250 * MS, .to_ns = 500 * MS } });

	assert_ms(profile->wall_ns, 250);
	assert_ms(named(profile, "liba.so.1")->self_ns, 250);
	assert_ms(named(profile, "liba.so.1")->sampled_ns, 250);
	ck_assert_double_eq(named(profile, "liba.so.1")->calls_in, 25);
	assert_ms(named(profile, "libc.so.6")->off_cpu_ns, 250);
}
END_TEST

START_TEST(call_lasts_at_least_as_long_as_it_was_off_the_cpu)
{
	make_untimed_calls(200);
	made_samples(1, MADE_LIBA, 0, 200 * MS);
	made_samples(1, MADE_MAIN, 200 * MS, 900 * MS);
	MADE(OFF_CPU, off_cpu, 1, 2, .preempted_ns = 100 * MS);

	struct profile *profile = merged(1000, 0);

	assert_ms(named(profile, "liba.so.1")->on_cpu_ns, 200);
	assert_ms(named(profile, "main")->self_ns, 700);
	assert_ms(profile->edges.at[0]->figures.total_ns, 300);
}
END_TEST

START_TEST(threads_can_be_selected)
{
	make_two_threads();

	struct profile *profile = made_load(&(struct load_options){
		.selection = { .keep_thread = is_worker, .context = "worker" } });

	assert_ms(profile->thread_ns, 1000);
	assert_ms(named(profile, "liba.so.1")->sampled_ns, 0);
	ck_assert_str_eq(profile->threads.at[1]->busiest->name, "libc.so.6");
}
END_TEST

START_TEST(the_timeline_holds_samples_and_waits_in_their_intervals)
{
	int samples = 0, waits = 0;

	make_two_threads();

	const struct profile *profile = made_load(NULL);

	each_interval(interval, run, profile)
	{
		vec_each(sample, &interval->samples)
			samples += sample->time_ns > interval->start_ns &&
				   sample->time_ns <= interval->end_ns &&
				   !strcmp(sample->site->edge->symbol, "work") &&
				   !strcmp(stack_function(sample->stack)->name, "first");
		vec_each(wait, &interval->waits) {
			ck_assert_str_eq(wait->thread->name, "worker");
			ck_assert_str_eq(wait->site->edge->symbol, "sleep");
			ck_assert_int_eq(wait->duration_ns, 1000 * MS);
			ck_assert_str_eq(wait->waker.thread->name, "main");
			ck_assert_str_eq(wait->waker.site->edge->symbol, "work");
			waits++;
		}
	}
	ck_assert_int_eq(samples, 1000);
	ck_assert_int_eq(waits, 1);
}
END_TEST

START_TEST(row_of_an_undefined_site_is_damage)
{
	made_run(false);
	made_epoch(MS);
	made_calls(1, 99, 1, MS);
	made_run_end(MS, 0);

	struct profile *profile = made_load(NULL);

	ck_assert(!profile->complete);
	ck_assert_ptr_nonnull(strstr(profile->notes.at[0].text, "damaged"));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("profile");
	TCase *tests = tcase_create("profile");

	tcase_add_test(tests, sleep_is_off_the_cpu_in_the_component_that_slept);
	tcase_add_test(tests, callback_goes_to_its_owner_with_its_faults_and_preemption);
	tcase_add_test(tests, kernel_time_is_the_gap_up_to_the_system_time);
	tcase_add_test(tests, untimed_calls_take_their_time_from_samples);
	tcase_add_test(tests, samples_overrule_an_estimate_that_is_too_high);
	tcase_add_test(tests, calls_too_rare_for_a_sample_keep_their_estimate);
	tcase_add_test(tests, overruled_time_goes_where_the_samples_are);
	tcase_add_test(tests, estimate_stands_where_threads_were_too_short_for_samples);
	tcase_add_loop_test(tests, untimed_calls_get_their_preemption_once, 0, 2);
	tcase_add_test(tests, untimed_system_calls_keep_their_kernel_time);
	tcase_add_test(tests, shim_is_overhead_and_no_component);
	tcase_add_loop_test(tests, a_single_call_is_as_long_as_its_longest, 0, 2);
	tcase_add_test(tests, anonymous_code_is_jit_and_the_vdso_is_libc);
	tcase_add_test(tests, unseen_root_goes_by_its_samples);
	tcase_add_test(tests, without_perf_what_was_not_measured_is_unknown);
	tcase_add_test(tests, site_resolved_later_keeps_its_earlier_calls);
	tcase_add_test(tests, probes_share_untimed_calls_among_calling_functions);
	tcase_add_test(tests, runs_are_averaged_or_chosen);
	tcase_add_test(tests, range_cuts_epochs_and_long_waits);
	tcase_add_test(tests, call_lasts_at_least_as_long_as_it_was_off_the_cpu);
	tcase_add_test(tests, threads_can_be_selected);
	tcase_add_test(tests, the_timeline_holds_samples_and_waits_in_their_intervals);
	tcase_add_test(tests, row_of_an_undefined_site_is_damage);
	suite_add_tcase(suite, tests);
	return suite;
}
