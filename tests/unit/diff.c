/* The engine, on ledgers whose answer is known and on made-up recordings. */
#include "lib/analysis/diff/weigh.h"
#include "lib/base/error.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define RUNS 5

/* One entry of a run, in milliseconds. `path` is its share on the critical path. */
struct cost {
	const char *caller, *component, *function;
	double calls, cpu, kernel, blocked, preempted, faults, serial, uneven, total, path;
	enum wait_kind kind;
};

#define CALL(from, to, name) .caller = (from), .component = (to), .function = (name)
#define LIBC(name, wait) CALL("liba.so", "libc.so.6", name), .kind = (wait)
#define STEADY                                                                        \
	{                                                                             \
		CALL("main", "libb.so", "steady"), .calls = 10, .cpu = 500, .path = 1 \
	}
#define WORK CALL("main", "liba.so", "work")

struct run_of {
	double wall, other_load;
	struct cost costs[5];
};

static ledger_list sides[2];
static struct comparison result;

static struct ledger *add_run(int side, const struct run_of *run, double factor)
{
	struct ledger *ledger = *vec_add(&sides[side]) = ledger_new();
	double ms = factor * MS;

	ledger->wall_ns = run->wall * ms;
	ledger->other_load_ns = run->other_load * ms;
	ledger->weighed = ledger->has_switches = ledger->has_kernel = true;
	for (const struct cost *c = run->costs; c->component; c++) {
		struct entry *entry = ledger_entry(ledger, c->caller, c->component, c->function);
		const double figures[MEASURES] = {
			[MEASURE_CALLS] = c->calls,
			[MEASURE_TOTAL] = fmax(c->total, c->cpu + c->blocked) * ms,
			[MEASURE_CPU] = c->cpu * ms,
			[MEASURE_KERNEL] = c->kernel * ms,
			[MEASURE_BLOCKED] = c->blocked * ms,
			[MEASURE_PREEMPTED] = c->preempted * ms,
			[MEASURE_FAULTS] = c->faults,
			[MEASURE_CPU_WALL] = c->path * c->cpu * ms,
			[MEASURE_PREEMPTED_WALL] = c->path * c->preempted * ms,
			[MEASURE_BLOCKED_WALL] = c->path * c->blocked * ms,
			[MEASURE_SERIAL] = c->serial * ms,
			[MEASURE_UNEVEN] = c->uneven * ms,
		};

		memcpy(entry->of, figures, sizeof(figures));
		entry->wait_kind = c->kind;
		entry->executable = !strcmp(c->component, "main");
	}
	return ledger;
}

static void add_runs(const struct run_of *before, const struct run_of *after, int runs)
{
	for (int i = 0; i < runs; i++) {
		add_run(0, before, 1 + 0.002 * i);
		add_run(1, after, 1 + 0.002 * (runs - 1 - i));
	}
}

static void release(void)
{
	findings_free(&result.findings);
	ledgers_free(&sides[0]);
	ledgers_free(&sides[1]);
}

static enum verdict compare(bool paired)
{
	findings_free(&result.findings);
	diff_compare(&sides[0], &sides[1],
		     &(struct diff_options){ DIFF_MIN_EFFECT, .paired = paired }, &result);
	return result.verdict;
}

static const struct planted {
	enum cause cause;
	const char *function;
	struct run_of before, after;
} planted[] = {
	{ CAUSE_MORE_CALLS,
	  "work",
	  { 600, 0, { STEADY, { WORK, .calls = 10, .cpu = 100, .path = 1 } } },
	  { 900, 0, { STEADY, { WORK, .calls = 400, .cpu = 400, .path = 1 } } } },
	/* The join that waits for it is a consequence. */
	{ CAUSE_SLOWER_CALLS,
	  "work",
	  { 600,
	    0,
	    { STEADY,
	      { WORK, .calls = 10, .cpu = 100, .path = 1 },
	      { LIBC("pthread_join", WAIT_JOIN), .blocked = 600, .path = 1 } } },
	  { 900,
	    0,
	    { STEADY,
	      { WORK, .calls = 10, .cpu = 400, .path = 1 },
	      { LIBC("pthread_join", WAIT_JOIN), .blocked = 900, .path = 1 } } } },
	/* Nothing waits for the background work, though it grows more. */
	{ CAUSE_OWN_CODE,
	  NULL,
	  { 600,
	    0,
	    { STEADY, { .component = "main", .cpu = 100, .path = 1 }, { WORK, .cpu = 1 } } },
	  { 900,
	    0,
	    { STEADY, { .component = "main", .cpu = 400, .path = 1 }, { WORK, .cpu = 800 } } } },
	{ CAUSE_SYSCALLS,
	  "write",
	  { 500, 0, { STEADY } },
	  { 800,
	    0,
	    { STEADY,
	      { LIBC("write", WAIT_IO), .calls = 1e5, .cpu = 300, .kernel = 250, .path = 1 } } } },
	{ CAUSE_PAGE_FAULTS,
	  "work",
	  { 600, 0, { STEADY, { WORK, .calls = 10, .cpu = 100, .path = 1 } } },
	  { 900,
	    0,
	    { STEADY,
	      { WORK, .calls = 10, .cpu = 400, .kernel = 250, .faults = 1e5, .path = 1 } } } },
	/* Contention costs CPU time in the unlock too. */
	{ CAUSE_LOCK_WAIT,
	  "pthread_mutex_lock",
	  { 510,
	    0,
	    { STEADY,
	      { LIBC("pthread_mutex_lock", WAIT_LOCK), .calls = 9, .cpu = 5, .path = 1 },
	      { LIBC("pthread_mutex_unlock", WAIT_NONE), .calls = 9, .cpu = 5, .path = 1 } } },
	  { 810,
	    0,
	    { STEADY,
	      { LIBC("pthread_mutex_lock", WAIT_LOCK), .calls = 9, .cpu = 55, .kernel = 50,
		.blocked = 100, .path = 1 },
	      { LIBC("pthread_mutex_unlock", WAIT_NONE), .calls = 9, .cpu = 155, .kernel = 150,
		.path = 1 } } } },
	/* A heartbeat sleeps longer because the run is longer. */
	{ CAUSE_IO_WAIT,
	  "read",
	  { 500, 0, { STEADY, { LIBC("usleep", WAIT_SLEEP), .blocked = 500 } } },
	  { 800,
	    0,
	    { STEADY,
	      { LIBC("usleep", WAIT_SLEEP), .blocked = 800 },
	      { LIBC("read", WAIT_IO), .blocked = 300, .path = 1 } } } },
	{ CAUSE_SLEEP,
	  "usleep",
	  { 500, 0, { STEADY, { LIBC("read", WAIT_IO), .blocked = 500 } } },
	  { 800,
	    0,
	    { STEADY,
	      { LIBC("read", WAIT_IO), .blocked = 800 },
	      { LIBC("usleep", WAIT_SLEEP), .blocked = 300, .path = 1 } } } },
	{ CAUSE_CPU_CONTENTION,
	  "work",
	  { 500, 0, { { WORK, .calls = 10, .cpu = 1000, .path = 0.5 } } },
	  { 1000, 0, { { WORK, .calls = 10, .cpu = 1000, .preempted = 1000, .path = 0.5 } } } },
	{ CAUSE_SERIAL_PHASE,
	  "merge",
	  { 500, 0, { { WORK, .calls = 10, .cpu = 1000, .path = 0.5 } } },
	  { 700,
	    0,
	    { { WORK, .calls = 10, .cpu = 600, .path = 0.5 },
	      { CALL("main", "liba.so", "merge"), .calls = 5, .cpu = 400, .serial = 400,
		.path = 1 } } } },
	{ CAUSE_IMBALANCE,
	  "pthread_barrier_wait",
	  { 500, 0, { { WORK, .calls = 10, .cpu = 1000, .path = 0.5 } } },
	  { 800,
	    0,
	    { { WORK, .calls = 10, .cpu = 1000, .path = 0.8 },
	      { LIBC("pthread_barrier_wait", WAIT_BARRIER), .blocked = 600, .uneven = 300 } } } },
	/* Neither nested call explains it alone, so the call that makes both does. */
	{ CAUSE_MORE_CALLS,
	  "work",
	  { 530,
	    0,
	    { STEADY,
	      { WORK, .calls = 1, .cpu = 6, .total = 30, .path = 1 },
	      { CALL("liba.so", "libx.so", "x"), .calls = 2, .cpu = 12, .path = 1 },
	      { CALL("liba.so", "liby.so", "y"), .calls = 3, .cpu = 12, .path = 1 } } },
	  { 800,
	    0,
	    { STEADY,
	      { WORK, .calls = 10, .cpu = 60, .total = 300, .path = 1 },
	      { CALL("liba.so", "libx.so", "x"), .calls = 20, .cpu = 120, .path = 1 },
	      { CALL("liba.so", "liby.so", "y"), .calls = 30, .cpu = 120, .path = 1 } } } },
	/* Work whose way to the end of the run was not seen. */
	{ CAUSE_SLOWER_CALLS,
	  "work",
	  { 500, 0, { { WORK, .calls = 10, .cpu = 500 } } },
	  { 800, 0, { { WORK, .calls = 10, .cpu = 800 } } } },
};

START_TEST(each_cause_is_named_first)
{
	const struct planted *p = &planted[_i];
	double grown_ns = (p->after.wall - p->before.wall) * MS;

	add_runs(&p->before, &p->after, RUNS);
	ck_assert_int_eq(compare(false), VERDICT_SLOWER);
	ck_assert(result.low < grown_ns / MS / p->before.wall);
	ck_assert(result.high > grown_ns / MS / p->before.wall);
	ck_assert_uint_eq(result.findings.n, 1);
	ck_assert_int_eq(result.findings.at->cause, p->cause);
	ck_assert_pstr_eq(result.findings.at->function, p->function);
	ck_assert_double_eq_tol(result.findings.at->wall_ns, grown_ns, grown_ns / 20);
	ck_assert(!result.findings.at->tentative);
}
END_TEST

START_TEST(the_other_way_round_it_is_a_gain)
{
	const struct planted *p = &planted[_i];

	add_runs(&p->after, &p->before, RUNS);
	ck_assert_int_eq(compare(false), VERDICT_FASTER);
	ck_assert_int_eq(result.findings.at->cause, p->cause);
	ck_assert(result.findings.at->wall_ns < 0);
}
END_TEST

START_TEST(equal_runs_are_the_same)
{
	add_runs(&planted[_i].after, &planted[_i].after, RUNS);
	ck_assert_int_eq(compare(false), VERDICT_SAME);
	ck_assert_uint_eq(result.findings.n, 0);
}
END_TEST

static const struct run_of usual = { 1000,
				     0,
				     { STEADY, { WORK, .calls = 10, .cpu = 500, .path = 1 } } };
static const struct run_of longer = { 1200,
				      0,
				      { STEADY, { WORK, .calls = 10, .cpu = 700, .path = 1 } } };

START_TEST(single_runs_are_unsure_whatever_their_counts)
{
	const struct run_of more = { 1200,
				     0,
				     { STEADY, { WORK, .calls = 14, .cpu = 700, .path = 1 } } };

	add_runs(&usual, &longer, 1);
	ck_assert_int_eq(compare(false), VERDICT_UNSURE);
	ck_assert_double_nan(result.low);
	ck_assert_uint_ge(result.runs_needed, 2);
	release();
	add_runs(&usual, &more, 1);
	ck_assert_int_eq(compare(false), VERDICT_UNSURE);
	ck_assert_int_eq(result.findings.at->cause, CAUSE_MORE_CALLS);
}
END_TEST

/* A million more calls, which cost only what the shim adds. Its estimates vary from run to run. */
START_TEST(the_shims_cost_is_no_slowdown)
{
	const struct run_of more = { 1200,
				     0,
				     { STEADY, { WORK, .calls = 1e6, .cpu = 500, .path = 1 } } };

	add_runs(&usual, &more, RUNS);
	for (int i = 0; i < RUNS; i++) {
		sides[0].at[i]->overhead_ns = 0;
		sides[1].at[i]->overhead_ns = (100 + 50 * i) * MS;
		sides[1].at[i]->entries.at[1]->of[MEASURE_CPU] += (100 - 50 * i) * MS;
	}
	ck_assert_int_eq(compare(true), VERDICT_SAME);
	ck_assert_double_eq_tol(result.change, 0, 0.005);
}
END_TEST

/* What a run takes for the shim's time, it takes from its own. */
START_TEST(a_stray_estimate_of_the_shims_cost_changes_nothing)
{
	add_runs(&usual, &usual, RUNS);
	for (int i = 0; i < RUNS; i++) {
		sides[0].at[i]->overhead_ns = 50 * MS;
		sides[1].at[i]->overhead_ns = (50 + 100 * i) * MS;
		sides[0].at[i]->entries.at[0]->of[MEASURE_CPU] -= 50 * MS;
		sides[1].at[i]->entries.at[0]->of[MEASURE_CPU] -= (50 + 100 * i) * MS;
	}
	ck_assert_int_eq(compare(true), VERDICT_SAME);
	ck_assert_double_eq_tol(result.change, 0, 0.001);
}
END_TEST

START_TEST(the_verdict_is_read_off_the_interval)
{
	const double ms = 940 + _i;

	add_runs(&usual, &(struct run_of){ ms, 0, { { WORK, .cpu = ms, .path = 1 } } }, RUNS);
	compare(true);

	bool shown = (result.low > 0 || result.high < 0) && fabs(result.change) >= DIFF_MIN_EFFECT;
	bool within = result.low >= -DIFF_MIN_EFFECT && result.high <= DIFF_MIN_EFFECT;

	ck_assert_int_eq(result.verdict >= VERDICT_SLOWER, shown);
	ck_assert_int_eq(result.verdict == VERDICT_SAME, within);
}
END_TEST

START_TEST(pairs_that_were_watched_get_a_wider_interval)
{
	struct diff_options options = { DIFF_MIN_EFFECT, .paired = true, .until_firm = true };

	add_runs(&usual, &longer, 10);
	compare(true);

	double fixed = result.high - result.low;

	findings_free(&result.findings);
	diff_compare(&sides[0], &sides[1], &options, &result);
	ck_assert(result.at_every_look);
	ck_assert_double_gt(result.high - result.low, 1.5 * fixed);
}
END_TEST

START_TEST(one_disturbed_run_in_five_changes_nothing)
{
	add_runs(&usual, &longer, RUNS - 1);
	add_run(0, &usual, 3);
	add_run(1, &longer, 1);
	ck_assert_int_eq(compare(false), VERDICT_SLOWER);
	ck_assert_double_eq_tol(result.change, 0.2, 0.01);
}
END_TEST

START_TEST(pairs_cancel_the_drift_of_the_machine)
{
	for (int i = 0; i < RUNS; i++) {
		add_run(0, &usual, 1 + 0.2 * i);
		add_run(1, &longer, 1 + 0.2 * i);
	}
	ck_assert_int_eq(compare(false), VERDICT_UNSURE);
	ck_assert_int_eq(compare(true), VERDICT_SLOWER);
}
END_TEST

START_TEST(a_machine_that_slows_all_alike_is_told_as_that)
{
	for (int i = 0; i < RUNS; i++) {
		add_run(0, &usual, 1 + 0.001 * i);
		add_run(1, &usual, 1.15 + 0.001 * i);
	}
	ck_assert_int_eq(compare(false), VERDICT_UNSURE);
	ck_assert_int_eq(result.machine, MACHINE_SPEED);
	ck_assert(result.low < 0 && result.high > 0.15);
	ck_assert_uint_eq(result.findings.n, 0);
	ck_assert_int_eq(compare(true), VERDICT_SLOWER);
}
END_TEST

START_TEST(other_programs_are_not_blamed_on_this_one)
{
	const struct run_of crowded = {
		1500,
		2000,
		{ STEADY, { WORK, .calls = 10, .cpu = 500, .preempted = 500, .path = 1 } }
	};

	add_runs(&usual, &crowded, RUNS);
	ck_assert_int_eq(compare(_i), VERDICT_UNSURE);
	ck_assert_int_eq(result.machine, MACHINE_LOAD);
	ck_assert(result.low <= 0 && result.high > 0.5);
	ck_assert_int_eq(result.findings.at->cause, CAUSE_CPU_CONTENTION);
}
END_TEST

START_TEST(a_hypervisor_is_not_taken_for_the_program)
{
	add_runs(&usual, &longer, RUNS);
	profile_each(ledger, &sides[1])
		ledger->stolen_ns = _i ? 200 * MS : 20 * MS;
	ck_assert_int_eq(compare(false), _i ? VERDICT_UNSURE : VERDICT_SLOWER);
	ck_assert_int_eq(result.machine, _i ? MACHINE_LOAD : MACHINE_NONE);
}
END_TEST

/* Near to normal, with a standard deviation of 1, and the same in every run of the test. */
static double noise(void)
{
	static unsigned short state[3] = { 1, 2, 3 };
	double sum = -6;

	for (int i = 0; i < 12; i++)
		sum += erand48(state);
	return sum;
}

START_TEST(noise_seldom_raises_an_alarm_and_seldom_hides_a_tenth)
{
	int alarms = 0, found = 0;

	for (int trial = 0; trial < 400; trial++) {
		double extra = trial % 2 * 100;

		for (int i = 0; i < 20; i++) {
			double ms = 1000 + i % 2 * extra + 40 * noise();

			add_run(i % 2,
				&(struct run_of){ ms, 0, { { WORK, .cpu = ms, .path = 1 } } }, 1);
		}
		compare(false);
		alarms += !extra && result.verdict >= VERDICT_SLOWER;
		found += extra && result.verdict == VERDICT_SLOWER;
		release();
	}
	ck_assert_int_le(alarms, 10);
	ck_assert_int_ge(found, 190);
}
END_TEST

static void count(struct ledger *ledger, enum perf_meaning counter, double value)
{
	struct entry *entry = ledger_entry(ledger, "main", "liba.so", "work");

	ledger->counts[counter] = value;
	for (int i = 0; i < 100; i++)
		tally_add(tally_needed(&entry->tally), counter, value / 100, 0);
}

START_TEST(counters_say_which_miss_rate_moved)
{
	add_runs(&usual, &longer, RUNS);
	for (int side = 0; side < 2; side++) {
		profile_each(ledger, &sides[side]) {
			count(ledger, PERF_MEANS_CLOCK, side ? 7e8 : 5e8);
			count(ledger, PERF_MEANS_CYCLES, side ? 14e8 : 10e8);
			count(ledger, PERF_MEANS_INSTRUCTIONS, 2e9);
			count(ledger, PERF_MEANS_CACHE_MISSES, 1e6);
			count(ledger, PERF_MEANS_BRANCH_MISSES, side ? 25e6 : 1e6);
		}
	}
	compare(false);

	const struct counter_shift *counters = &result.findings.at->counters;

	ck_assert_double_eq_tol(counters->instructions, 1, 1e-9);
	ck_assert_double_eq_tol(shift_ratio(counters->ratios[PERF_MEANS_CYCLES]), 1, 1e-9);
	ck_assert_double_eq_tol(counters->ratios[PERF_MEANS_INSTRUCTIONS].after, 2 / 1.4, 1e-9);
	ck_assert_int_eq(counters->culprit, PERF_MEANS_BRANCH_MISSES);
}
END_TEST

START_TEST(whole_counts_are_compared_by_ratios)
{
	add_runs(&(struct run_of){ .wall = 1000 }, &(struct run_of){ .wall = 500 }, 1);
	for (int side = 0; side < 2; side++) {
		double *counts = sides[side].at[0]->counts;

		counts[PERF_MEANS_CYCLES] = side ? 1e9 : 2e9;
		counts[PERF_MEANS_INSTRUCTIONS] = side ? 0.9e9 : 2e9;
		counts[PERF_MEANS_CACHE_MISSES] = counts[PERF_MEANS_INSTRUCTIONS] / 1000;
	}
	ck_assert_int_eq(compare(false), VERDICT_SLOWER);
	ck_assert_int_eq(result.findings.at->cause, CAUSE_LOWER_IPC);
	ck_assert_str_eq(result.findings.at->counters.preset, "frontend");
}
END_TEST

/* 100 ms of a sort's own code, then 100 ms of its callback in the first run and 400 in the next. */
START_TEST(a_callback_is_the_executables_own_code)
{
	for (int run = 1; run <= 2; run++) {
		int64_t end = run == 1 ? 200 * MS : 500 * MS;

		made_run(true);
		made_site(2, MADE_MAIN, MADE_LIBC, "qsort");
		made_mark(run, 2, 0);
		made_samples(run, MADE_LIBC, 0, 100 * MS);
		made_samples(run, MADE_MAIN, 100 * MS, end);
		made_epoch(end);
		made_calls(run, 2, 1, end);
		made_run_end(end, 0);
	}

	struct profile *profile = made_load(NULL);

	for (size_t side = 0; side < 2; side++)
		ledgers_add(&sides[side], profile, &(struct selection){ .run = side + 1 });
	ck_assert_int_eq(compare(false), VERDICT_SLOWER);
	ck_assert_uint_eq(result.findings.n, 1);
	ck_assert_int_eq(result.findings.at->cause, CAUSE_OWN_CODE);
	ck_assert_str_eq(result.findings.at->within, "first");
	ck_assert_double_eq_tol(result.findings.at->wall_ns, 300 * MS, 3 * MS);
}
END_TEST

/* Short system calls leave a gap in their caller's context, where the shim took one page fault. */
START_TEST(untimed_system_calls_are_not_overhead)
{
	made_run(true);
	made_site(2, MADE_MAIN, MADE_LIBC, "getppid");
	made_sample(1, MADE_SHIM, PERF_MEANS_PAGE_FAULTS, 1, 1);
	made_samples(1, MADE_MAIN, 0, 100 * MS);
	made_epoch(400 * MS);
	MADE(CALLS, calls, 1, MADE_ROOT, .context_ns = 400 * MS, .estimated_ns = -300 * MS);
	MADE(CALLS, calls, 1, 2, .count = 1000000, .total_ns = 300 * MS, .estimated_ns = 300 * MS,
	     .probes = 1000, .represented = 1000000);
	made_run_end(400 * MS, 300 * MS);

	CLEANUP(ledger_freep) struct ledger *ledger = ledger_of_profile(made_load(NULL), NULL);

	ck_assert_double_eq_tol(
		ledger_entry(ledger, "main", "libc.so.6", "getppid")->of[MEASURE_KERNEL], 300 * MS,
		10 * MS);
}
END_TEST

START_TEST(a_longer_wait_is_named_though_the_machine_varies)
{
	static const double cpu[2][RUNS] = { { 1000, 1150, 1300, 1450, 1600 },
					     { 900, 1050, 1200, 1350, 1500 } };

	for (int side = 0; side < 2; side++)
		for (int i = 0; i < RUNS; i++) {
			double blocked = 100 + i + 350 * side * _i;

			add_run(side,
				&(struct run_of){
					cpu[side][i] + blocked,
					0,
					{ { WORK, .calls = 10, .cpu = cpu[side][i], .path = 1 },
					  { LIBC("read", WAIT_IO), .blocked = blocked,
					    .path = 1 } } },
				1);
		}
	ck_assert_int_eq(compare(false), VERDICT_UNSURE);
	ck_assert(result.low < 0);
	ck_assert(!_i || result.findings.at[0].cause == CAUSE_IO_WAIT);
}
END_TEST

/* Five pairs of six agree closely, as they do by chance where a run has one of two lengths. */
START_TEST(a_few_watched_pairs_are_firm_only_if_all_agree)
{
	add_runs(&usual, &longer, 5);
	add_runs(_i ? &longer : &usual, _i ? &usual : &longer, 1);
	diff_compare(&sides[0], &sides[1],
		     &(struct diff_options){ DIFF_MIN_EFFECT, .paired = true, .until_firm = true,
					     .gated = true, .limit = 0.05 },
		     &result);
	ck_assert_int_eq(result.verdict, _i ? VERDICT_UNSURE : VERDICT_SLOWER);
	ck_assert_int_eq(result.gate, _i ? GATE_OPEN : GATE_SHOWN);
	ck_assert_int_eq(result.low < 0, _i);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("diff");
	TCase *tests = tcase_create("diff");

	tcase_add_checked_fixture(tests, NULL, release);
	tcase_add_loop_test(tests, each_cause_is_named_first, 0, ARRAY_SIZE(planted));
	tcase_add_loop_test(tests, the_other_way_round_it_is_a_gain, 0, ARRAY_SIZE(planted));
	tcase_add_loop_test(tests, equal_runs_are_the_same, 0, ARRAY_SIZE(planted));
	tcase_add_loop_test(tests, a_longer_wait_is_named_though_the_machine_varies, 0, 2);
	tcase_add_loop_test(tests, a_few_watched_pairs_are_firm_only_if_all_agree, 0, 2);
	tcase_add_test(tests, single_runs_are_unsure_whatever_their_counts);
	tcase_add_test(tests, the_shims_cost_is_no_slowdown);
	tcase_add_test(tests, a_stray_estimate_of_the_shims_cost_changes_nothing);
	tcase_add_loop_test(tests, the_verdict_is_read_off_the_interval, 0, 120);
	tcase_add_test(tests, pairs_that_were_watched_get_a_wider_interval);
	tcase_add_test(tests, one_disturbed_run_in_five_changes_nothing);
	tcase_add_test(tests, pairs_cancel_the_drift_of_the_machine);
	tcase_add_loop_test(tests, a_hypervisor_is_not_taken_for_the_program, 0, 2);
	tcase_add_test(tests, a_machine_that_slows_all_alike_is_told_as_that);
	tcase_add_loop_test(tests, other_programs_are_not_blamed_on_this_one, 0, 2);
	tcase_add_test(tests, noise_seldom_raises_an_alarm_and_seldom_hides_a_tenth);
	tcase_add_test(tests, counters_say_which_miss_rate_moved);
	tcase_add_test(tests, whole_counts_are_compared_by_ratios);
	tcase_add_test(tests, a_callback_is_the_executables_own_code);
	tcase_add_test(tests, untimed_system_calls_are_not_overhead);
	suite_add_tcase(suite, tests);
	return suite;
}
