/* Whatever a recording holds, every table of its time adds up to the same total. Seeded. */
#include "lib/analysis/hot/flames.h"
#include "lib/base/error.h"
#include "lib/profile/charge.h"
#include "lib/profile/select.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define SEEDS 60
#define SITES 12
#define STACKS 60
#define THREADS 4
#define EPOCHS 12
#define EPOCH_NS (100 * MS)
#define ROUNDING_NS 20

static unsigned seed;

static int64_t below(int64_t limit)
{
	return rand_r(&seed) % limit;
}

static int64_t return_offset(int64_t site)
{
	return 0x1000 + 0x20 * site;
}

/* Sites from 2 on are calls; some wait. Location N is the call of site N, as far as there are
 * sites. */
static void put_code(void)
{
	int64_t callers[SITES] = { 0 };

	for (int64_t id = 2; id < SITES; id++) {
		char symbol[] = { (char)('a' + below(6)), 0 };

		callers[id] = MADE_MAIN + below(4);
		MADE(SITE, site, id, 0, callers[id], MADE_MAIN + (callers[id] + below(3)) % 4,
		     return_offset(id), *symbol == 'a' ? WAIT_LOCK : WAIT_NONE, symbol);
	}
	for (int64_t id = 1; id <= STACKS; id++) {
		bool call = id >= 2 && id < SITES;

		MADE(LOCATION, location, id, call ? callers[id] : below(MADE_ANON + 1) - 1,
		     call ? return_offset(id) - 1 : 0x1000 + below(0x300), "");
	}
	for (int64_t id = 1; id <= STACKS; id++)
		MADE(STACK, stack, id, 1 + below(below(2) ? SITES : STACKS), below(id),
		     below(REACHES));
}

/* A thread's contexts fill the epoch, and its estimates only move time between its sites. */
static void put_rows(int64_t thread, int64_t end_ns, bool perf)
{
	int64_t left_ns = EPOCH_NS, hosted_ns = 0;

	for (int64_t site = SITES - 1; site >= MADE_ROOT; site--) {
		int64_t ns = site == MADE_ROOT ? left_ns : below(2) * below(left_ns / 2 + 1);
		int64_t estimated_ns = site == MADE_ROOT ? -hosted_ns
				       : below(3)        ? 0
							 : below(EPOCH_NS / 4);
		int64_t blocked_ns = perf ? below(2) * below(ns / 2 + 1) : 0;
		int64_t timed = site == MADE_ROOT ? 0 : 1 + below(50),
			untimed = estimated_ns > 0 ? 1 + below(1000000) : 0;

		left_ns -= ns;
		hosted_ns += estimated_ns;
		MADE(CALLS, calls, thread, site, timed + untimed, timed,
		     site == MADE_ROOT ? 0 : ns + estimated_ns, ns, estimated_ns, below(ns / 3 + 1),
		     ns, .probes = untimed > 0, .represented = untimed);
		if (perf)
			MADE(OFF_CPU, off_cpu, thread, site, blocked_ns,
			     below(ns / 2 + 1) + below(2) * below(MS / 10), 1, 1);
		if (blocked_ns)
			MADE(WAIT, wait, thread, site, made_time(end_ns - blocked_ns), blocked_ns,
			     .uncalled = true, .stack = below(STACKS));
	}
}

/* Returns the threads' time in the mean run. */
static double make_recording(int number)
{
	int64_t runs = 1 + number % 2;
	bool perf = number % 5;

	seed = number;
	made_in_format_2();
	for (int64_t run = 0; run < runs; run++) {
		int64_t first = 10 * (run + 1);

		made_run(perf);
		if (!run)
			put_code();
		for (int64_t thread = first; thread < first + THREADS; thread++)
			made_thread(thread, "worker");
		for (int64_t end_ns = EPOCH_NS; end_ns <= EPOCHS * EPOCH_NS; end_ns += EPOCH_NS) {
			/* The last thread is never sampled. */
			for (int64_t ns = end_ns - EPOCH_NS + 1; perf && ns < end_ns; ns += MS / 2)
				MADE(SAMPLE, sample, first + below(THREADS - 1),
				     1 + below(2) * below(SITES - 1), below(8) ? 0 : 1, MS,
				     .stack = 1 + below(STACKS), .time_ns = made_time(ns));
			made_epoch(end_ns);
			for (int64_t thread = first; thread < first + THREADS; thread++)
				put_rows(thread, end_ns, perf);
		}
		made_run_end(EPOCHS * EPOCH_NS, below(2) * below(EPOCHS * EPOCH_NS));
	}
	return THREADS * EPOCHS * EPOCH_NS;
}

static void check_sums(const struct profile *profile, double total_ns)
{
	CLEANUP(flames_release) struct flames flames;
	double components = profile->overhead_ns, calls = profile->overhead_ns, functions = 0,
	       threads = 0;

	flames_init(&flames, profile);
	vec_each(charge, &profile->charges)
		ck_assert(charge->ns >= 0);
	profile_each(component, &profile->components) {
		ck_assert(!(component->on_cpu_ns < 0) &&
			  !(component->kernel_ns > component->self_ns));
		components += component->self_ns;
	}
	profile_each(site, &profile->sites) {
		ck_assert(!site->edge || !(site->figures.self_ns > site->figures.total_ns));
		calls += or_zero(site->figures.self_ns);
	}
	profile_each(function, &profile->functions)
		functions += function->self_ns;
	profile_each(run, &profile->selected)
		profile_each(thread, &run->threads)
			threads += thread->time_ns / (double)profile->selected_runs;

	const double *stacks = flames.frames.at[0]->total_ns;

	ck_assert_double_eq_tol(components, total_ns, ROUNDING_NS);
	ck_assert_double_eq_tol(calls, total_ns, ROUNDING_NS);
	ck_assert_double_eq_tol(functions, total_ns, ROUNDING_NS);
	ck_assert_double_eq_tol(threads, total_ns, ROUNDING_NS);
	ck_assert_double_eq_tol(stacks[FLAME_ON_CPU] + stacks[FLAME_OFF_CPU] + profile->overhead_ns,
				total_ns, ROUNDING_NS);
}

START_TEST(components_calls_functions_stacks_and_threads_sum_to_the_threads_time)
{
	double total_ns = make_recording(_i);
	struct profile *profile = made_load(NULL);

	ck_assert(profile->complete);
	check_sums(profile, total_ns);
	profile_select(profile, &(struct selection){ .to_ns = EPOCHS * EPOCH_NS / 2, .run = 1 });
	check_sums(profile, total_ns / 2);
}
END_TEST

static void check_alike(const struct profile *a, const struct profile *b)
{
	ck_assert_double_eq(a->wall_ns, b->wall_ns);
	ck_assert_uint_eq(a->components.n, b->components.n);
	profile_each(component, &a->components) {
		const struct component *other = profile_find_component(b, component->name);

		ck_assert_double_eq_tol(component->self_ns, other->self_ns, MS);
		ck_assert_double_eq_tol(component->calls_in, other->calls_in, 1);
		ck_assert(isnan(other->sampled_ns) || component->sampled_ns == other->sampled_ns);
	}
}

static struct profile *load_again(const struct load_options *options)
{
	struct profile *profile;
	struct error err;

	ck_assert_int_eq(profile_load(scratch_path("made"), options, &profile, &err), 0);
	return profile;
}

START_TEST(a_timeline_too_large_for_memory_gives_the_same_figures)
{
	make_recording(_i);

	const struct profile *whole = made_load(NULL);
	CLEANUP(profile_freep)
	struct profile *coarse = load_again(&(struct load_options){ .timeline_bytes = 1 });

	ck_assert_uint_lt(coarse->runs.at[0]->timeline->intervals.n, EPOCHS);
	check_alike(whole, coarse);
}
END_TEST

START_TEST(selecting_a_part_is_like_loading_only_that)
{
	const struct selection part = { 250 * MS, 870 * MS, .run = 1 };

	make_recording(_i);

	struct profile *whole = made_load(NULL);
	CLEANUP(profile_freep)
	struct profile *alone = load_again(&(struct load_options){ .selection = part });
	CLEANUP(profile_freep) struct profile *again = load_again(&(struct load_options){ 0 });

	profile_select(whole, &part);
	check_alike(whole, alone);
	profile_select(whole, NULL);
	check_alike(whole, again);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("sums");
	TCase *tests = tcase_create("sums");

	tcase_add_loop_test(tests,
			    components_calls_functions_stacks_and_threads_sum_to_the_threads_time,
			    0, SEEDS);
	tcase_add_loop_test(tests, a_timeline_too_large_for_memory_gives_the_same_figures, 0, 5);
	tcase_add_loop_test(tests, selecting_a_part_is_like_loading_only_that, 0, 5);
	suite_add_tcase(suite, tests);
	return suite;
}
