/* Whether the machine may have made a change, in a program whose time is all in one call. */
#include "lib/analysis/diff/diff.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define RUNS 5
#define PIECES 3
#define BRIEF_CALLS 6

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const char *const names[PIECES] = { "parse", "match", "emit" };

/* In milliseconds, by sampled function and by line of a script. */
struct shape {
	double functions[PIECES], lines[PIECES];
	double calls, bytes_read, faults;
	double brief_calls_ms; /* each of BRIEF_CALLS functions */
};

static const struct shape base = { { 600, 300, 100 }, { 500, 400, 100 }, 100, 1e6, 1000, 0.1 };

static const struct {
	struct shape later;
	enum verdict verdict;
} cases[] = {
	/* All alike, either way. */
	{ { { 1080, 560, 170 }, { 900, 730, 180 }, 100, 1e6 }, VERDICT_UNSURE },
	{ { { 330, 160, 60 }, { 280, 215, 55 }, 100, 1e6 }, VERDICT_UNSURE },
	/* One function. */
	{ { { 1400, 300, 100 }, { 900, 720, 180 }, 100, 1e6 }, VERDICT_SLOWER },
	/* One line, which the interpreter runs as it does the others. */
	{ { { 1080, 540, 180 }, { 500, 1200, 100 }, 100, 1e6 }, VERDICT_SLOWER },
	/* More work. */
	{ { { 1080, 540, 180 }, { 900, 720, 180 }, 180, 1e6 }, VERDICT_SLOWER },
	{ { { 1080, 540, 180 }, { 900, 720, 180 }, 100, 1.8e6 }, VERDICT_SLOWER },
	{ { { 1080, 540, 180 }, { 900, 720, 180 }, 100, 1e6, 1800 }, VERDICT_SLOWER },
	/* One function, and with it calls that are too brief for a sample; or those by far less. */
	{ { { 900, 300, 100 }, { 650, 520, 130 }, 100, 1e6, 1000, 0.14 }, VERDICT_UNSURE },
	{ { { 900, 300, 100 }, { 650, 520, 130 }, 100, 1e6, 1000, 0.105 }, VERDICT_SLOWER },
	/* More than a machine does. */
	{ { { 1800, 900, 300 }, { 1500, 1200, 300 }, 100, 1e6 }, VERDICT_SLOWER },
};

static struct ledger *ledger_of(const struct shape *shape, double ms)
{
	struct ledger *ledger = ledger_new();
	struct component program = { .name = "main" };
	struct entry *own = ledger_entry(ledger, NULL, program.name, NULL);
	struct spot spot = { .component = &program, .function = "script" };
	struct entry *script = ledger_part(ledger, own, &spot, false);

	for (int i = 0; i < PIECES; i++) {
		const struct function function = { .component = &program,
						   .name = (char *)names[i] };

		spot.line = i + 1;
		ledger_function(ledger, &function)->of[MEASURE_CPU] = shape->functions[i] * ms;
		ledger_part(ledger, script, &spot, true)->of[MEASURE_CPU] = shape->lines[i] * ms;
		ledger->wall_ns += shape->functions[i] * ms;
	}
	own->executable = true;
	own->of[MEASURE_TOTAL] = own->of[MEASURE_CPU] = script->of[MEASURE_CPU] = ledger->wall_ns;
	ledger->work[WORK_CALLS] = shape->calls;
	ledger->work[WORK_READ] = shape->bytes_read;
	ledger->work[WORK_FAULTS] = shape->faults ?: base.faults;
	for (int i = 0; i < BRIEF_CALLS; i++) {
		struct entry *call = ledger_entry(ledger, program.name, "libc.so.6",
						  (char[]){ (char)('a' + i), 0 });

		call->of[MEASURE_CALLS] = 1;
		call->of[MEASURE_TOTAL] = call->of[MEASURE_CPU] =
			(shape->brief_calls_ms ?: base.brief_calls_ms) * ms;
	}
	return ledger;
}

START_TEST(only_the_same_work_in_the_same_shares_points_to_the_machine)
{
	ledger_list before = { 0 }, after = { 0 };
	struct comparison result;

	for (int i = 0; i < RUNS; i++) {
		*vec_add(&before) = ledger_of(&base, (1 + 0.002 * i) * MS);
		*vec_add(&after) = ledger_of(&cases[_i].later, (1 + 0.002 * i) * MS);
	}
	diff_compare(&before, &after, &(struct diff_options){ .min_effect = DIFF_MIN_EFFECT },
		     &result);
	ck_assert_int_eq(result.verdict, cases[_i].verdict);
	ck_assert_int_eq(result.machine,
			 cases[_i].verdict == VERDICT_UNSURE ? MACHINE_SPEED : MACHINE_NONE);
	findings_free(&result.findings);
	ledgers_free(&before);
	ledgers_free(&after);
}
END_TEST

/* The later runs have one of two lengths, both longer. */
START_TEST(runs_that_scatter_but_never_overlap_differ)
{
	static const double lengths[RUNS] = { 1.9, 1.4, 1.95, 1.38, 1.41 };
	ledger_list before = { 0 }, after = { 0 };
	struct comparison result;

	for (int i = 0; i < RUNS; i++) {
		struct shape later = base;

		later.functions[0] += 1000 * (lengths[i] - 1);
		*vec_add(&before) = ledger_of(&base, (1 + 0.002 * i) * MS);
		*vec_add(&after) = ledger_of(&later, MS);
	}
	diff_compare(&before, &after, &(struct diff_options){ .min_effect = DIFF_MIN_EFFECT },
		     &result);
	ck_assert_int_eq(result.verdict, VERDICT_SLOWER);
	ck_assert_double_eq_tol(result.low, 1.38 / 1.008 / 1.02 - 1, 0.005);
	findings_free(&result.findings);
	ledgers_free(&before);
	ledgers_free(&after);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("drift");
	TCase *tests = tcase_create("drift");

	tcase_add_loop_test(tests, only_the_same_work_in_the_same_shares_points_to_the_machine, 0,
			    ARRAY_SIZE(cases));
	tcase_add_test(tests, runs_that_scatter_but_never_overlap_differ);
	suite_add_tcase(suite, tests);
	return suite;
}
