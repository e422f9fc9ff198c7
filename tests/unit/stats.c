/* The statistics, against published worked examples and against brute force. */
#include <math.h>
#include <stdbool.h>

#include "lib/base/util.h"
#include "lib/stats/segment.h"
#include "lib/stats/student.h"
#include "tests/unit/support.h"

#define ALL(array) ((struct values){ array, ARRAY_SIZE(array) })

/* Cushny and Peebles's hours of extra sleep, from Student (1908): `sleep` in R. */
static const double drug_1[] = { 0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0 };
static const double drug_2[] = { 1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4 };

/* The Nile's yearly flow at Aswan from 1871, in which Cobb (1978) finds a change after 1898. */
static const double nile[] = {
	1120, 1160, 963, 1210, 1160, 1160, 813,  1230, 1370, 1140, 995,  935,  1110, 994,  1020,
	960,  1180, 799, 958,  1140, 1100, 1210, 1150, 1250, 1260, 1220, 1030, 1100, 774,  840,
	874,  694,  940, 833,  701,  916,  692,  1020, 1050, 969,  831,  726,  456,  824,  702,
	1120, 1100, 832, 764,  821,  768,  845,  864,  862,  698,  845,  744,  796,  1040, 759,
	781,  865,  845, 944,  984,  897,  822,  1010, 771,  676,  649,  846,  812,  742,  801,
	1040, 860,  874, 848,  890,  744,  749,  838,  1050, 918,  986,  797,  923,  975,  815,
	1020, 906,  901, 1170, 912,  746,  919,  718,  714,  740,
};

START_TEST(critical_values_are_those_of_the_t_table)
{
	static const double table[][3] = {
		{ 1, 0.05, 12.706 }, { 2, 0.05, 4.303 },  { 4, 0.05, 2.776 },
		{ 9, 0.05, 2.262 },  { 30, 0.05, 2.042 }, { 120, 0.05, 1.980 },
		{ 1, 0.01, 63.657 }, { 10, 0.01, 3.169 }, { 5, 0.001, 6.869 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		ck_assert_double_eq_tol(student_t(table[i][1], table[i][0]), table[i][2], 0.0006);
	ck_assert_double_eq(student_p(0, 5), 1);
	ck_assert_double_eq(student_p(INFINITY, 5), 0);
}
END_TEST

/* As R prints t.test(extra ~ group, data = sleep). */
START_TEST(welch_test_matches_r)
{
	struct inferred d = stats_unpaired(ALL(drug_2), ALL(drug_1), 0);

	ck_assert_double_eq_tol(d.value / d.error, -1.8608, 1e-4);
	ck_assert_double_eq_tol(d.freedom, 17.776, 1e-3);
	ck_assert_double_eq_tol(stats_p(d), 0.07939, 1e-5);
	ck_assert_double_eq_tol(d.value - stats_margin(d, 0.05), -3.3654832, 1e-6);
	ck_assert_double_eq_tol(d.value + stats_margin(d, 0.05), 0.2054832, 1e-6);
}
END_TEST

/* The same with paired = TRUE. */
START_TEST(paired_test_matches_r)
{
	struct inferred d = stats_paired(ALL(drug_2), ALL(drug_1), 0);

	ck_assert_double_eq_tol(d.value / d.error, -4.0621, 1e-4);
	ck_assert_double_eq(d.freedom, 9);
	ck_assert_double_eq_tol(stats_p(d), 0.002833, 1e-6);
	ck_assert_double_eq_tol(d.value - stats_margin(d, 0.05), -2.4598858, 1e-6);
}
END_TEST

/* SciPy's examples for ttest_ind(trim=0.2, equal_var=False). */
START_TEST(yuen_test_matches_scipy)
{
	static const double tailed[] = { 56, 128.6, 12, 123.8, 64.34, 78, 763.3 };
	static const double small[] = { 1.1, 2.9, 4.2 };
	static const double a[] = { 2.7, 2.7, 1.1, 3.0, 1.9, 3.0, 3.8, 3.8, 0.3, 1.9, 1.9 };
	static const double b[] = { 6.5, 5.4, 8.1, 3.5, 0.5, 3.8, 6.8, 4.9, 9.5, 6.2, 4.1 };
	struct inferred d = stats_unpaired(ALL(small), ALL(tailed), 0.2);

	ck_assert_double_eq_tol(d.value / d.error, 4.591598691, 1e-8);
	ck_assert_double_eq_tol(stats_p(d), 0.009989092521, 1e-10);
	d = stats_unpaired(ALL(b), ALL(a), 0.2);
	ck_assert_double_eq_tol(d.value / d.error, -4.246116897, 1e-8);
	ck_assert_double_eq_tol(stats_p(d), 0.002878909511, 1e-10);
}
END_TEST

/* Wikipedia's example of the method: the first and the last are rejected at 0.05. */
START_TEST(holm_rejects_as_in_the_worked_example)
{
	double p[] = { 0.01, 0.03, 0.04, 0.005 };
	const double adjusted[] = { 0.03, 0.06, 0.06, 0.02 };

	stats_holm(p, ARRAY_SIZE(p));
	for (size_t i = 0; i < ARRAY_SIZE(p); i++)
		ck_assert_double_eq_tol(p[i], adjusted[i], 1e-12);
}
END_TEST

/* Cohen's tables: 64 and 26 a group for effects of 0.5 and 0.8 deviations. */
START_TEST(runs_needed_are_those_of_the_power_tables)
{
	const struct inferred from_ten = { .error = sqrt(2.0 / 10), .freedom = 18 };

	ck_assert_uint_eq(stats_needed(from_ten, 10, 0.5, 1000), 64);
	ck_assert_uint_eq(stats_needed(from_ten, 10, 0.8, 1000), 26);
	ck_assert_uint_eq(stats_needed(from_ten, 10, 0, 1000), 1000);
}
END_TEST

START_TEST(one_value_has_no_interval_and_equal_ones_a_certain_one)
{
	static const double one[] = { 3 }, threes[] = { 3, 3 }, fours[] = { 4, 4 };

	ck_assert_double_nan(stats_p(stats_unpaired(ALL(one), ALL(fours), 0.2)));
	ck_assert_double_eq(stats_p(stats_unpaired(ALL(threes), ALL(fours), 0.2)), 0);
	ck_assert_double_eq(stats_p(stats_unpaired(ALL(threes), ALL(threes), 0.2)), 1);
}
END_TEST

START_TEST(the_nile_changes_after_1898)
{
	const struct segment_options options = { 4 * log(100), 5, 1 };
	cut_list cuts = { 0 };

	segment_series(ALL(nile), &options, &cuts);
	ck_assert_uint_eq(cuts.n, 1);
	ck_assert_uint_eq(1871 + cuts.at[0], 1899);
	vec_free(&cuts);
}
END_TEST

static double segment_cost(size_t from, size_t to)
{
	return (double)(to - from) *
	       log(segment_fit_line((struct values){ nile + from, to - from }).spread /
		   (double)(to - from));
}

START_TEST(pruning_loses_nothing)
{
	const struct segment_options options = { 1 + _i, 3 + _i % 3, 1e-3 };
	double best[ARRAY_SIZE(nile) + 1] = { 0 }, found = 0;
	cut_list cuts = { 0 };
	size_t from = 0;

	for (size_t end = 1; end <= ARRAY_SIZE(nile); end++) {
		best[end] = INFINITY;
		for (size_t start = 0; start + options.shortest <= end; start++)
			best[end] = fmin(best[end],
					 best[start] + segment_cost(start, end) + options.penalty);
	}
	segment_series(ALL(nile), &options, &cuts);
	*vec_add(&cuts) = ARRAY_SIZE(nile);
	vec_each(cut, &cuts) {
		found += segment_cost(from, *cut) + options.penalty;
		from = *cut;
	}
	ck_assert_double_eq_tol(found, best[ARRAY_SIZE(nile)], 1e-6);
	vec_free(&cuts);
}
END_TEST

START_TEST(a_spike_is_dropped_and_a_step_is_kept)
{
	double series[] = { 1, 1, 1, 9, 1, 1, 1, 1, 2, 2, 2, 2, 2 };

	ck_assert_uint_eq(segment_drop_outliers(series, ARRAY_SIZE(series), 3), 1);
	ck_assert_double_eq(series[3], 1);
	ck_assert_double_eq(series[7], 1);
	ck_assert_double_eq(series[8], 2);
}
END_TEST

/* Anscombe's (1973) first set, by x from 4 to 14: y = 3 + 0.5 x, the slope's error 0.118. */
START_TEST(a_line_fits_as_anscombe_says)
{
	static const double y[] = { 4.26, 5.68, 7.24,  4.82, 6.95, 8.81,
				    8.04, 8.33, 10.84, 7.58, 9.96 };
	struct line line = segment_fit_line(ALL(y));

	ck_assert_double_eq_tol(line.slope.value, 0.5, 1e-3);
	ck_assert_double_eq_tol(line.first, 3 + 0.5 * 4, 1e-3);
	ck_assert_double_eq_tol(line.slope.error, 0.118, 1e-3);
}
END_TEST

#define TRIALS 1000
#define PAIRS 80
#define TRUTH 0.05

/* A machine on which pairs of runs are made. Times are logarithms. */
static const struct machine {
	double wander;    /* how far its speed moves from one run to the next */
	double trend;     /* likewise, always one way */
	double disturbed; /* the share of runs that take far longer */
	double halved;    /* the share that have one CPU where the rest have two */
	double following; /* what a run gains by being the second of its pair */
} machines[] = {
	{ 0 },
	{ .wander = 0.03 },
	{ .trend = 0.02 },
	{ .disturbed = 0.1 },
	{ 0.03, 0.01, 0.15, 0, 0 },
	{ .halved = 0.4 },
	{ .following = 0.15 },
};

static double normal(unsigned short *seed)
{
	double radius = sqrt(-2 * log(1 - erand48(seed)));

	return radius * cos(2 * M_PI * erand48(seed));
}

static void run_pairs(const struct machine *machine, unsigned short *seed, double times[2][PAIRS])
{
	double pace = 0;
	int first = 0;

	for (int pair = 0; pair < PAIRS; pair++) {
		first = pair % 2 ? !first : erand48(seed) < 0.5;
		for (int turn = 0; turn < 2; turn++) {
			int side = first ^ turn;

			pace += machine->trend + machine->wander * normal(seed);
			times[side][pair] = pace + side * TRUTH + 0.02 * normal(seed) -
					    turn * machine->following;
			times[side][pair] += erand48(seed) < machine->halved ? M_LN2 : 0;
			if (erand48(seed) < machine->disturbed)
				times[side][pair] -= 0.5 * log(1 - erand48(seed));
		}
	}
}

/* No rule for stopping does worse than one that stops as soon as the interval is wrong. */
START_TEST(an_interval_holds_at_every_look)
{
	unsigned short seed[3] = { 18, _i, 1 };
	double fixed[PAIRS + 1], widened[PAIRS + 1], times[2][PAIRS];
	int fixed_held = 0, held = 0, found = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		bool fixed_holds = true, holds = true, finds = false;

		run_pairs(&machines[_i], seed, times);
		for (size_t n = STATS_FIRST_LOOK; n <= PAIRS; n++) {
			const struct values base = { times[0], n }, new = { times[1], n };
			struct inferred mean = stats_paired(base, new, STATS_TRIM);
			struct bounds range = stats_paired_median(base, new);

			/* A margin in errors depends only on the count, and is slow to find. */
			if (!trial) {
				fixed[n] = stats_margin(mean, STATS_ALPHA) / mean.error;
				widened[n] = stats_margin(stats_at_every_look(mean), STATS_ALPHA) /
					     mean.error;
				ck_assert_double_finite(widened[n]);
			}
			fixed_holds &= fabs(mean.value - TRUTH) <= fixed[n] * mean.error;
			range.low = fmin(range.low, mean.value - widened[n] * mean.error);
			range.high = fmax(range.high, mean.value + widened[n] * mean.error);
			holds &= range.low <= TRUTH && TRUTH <= range.high;
			finds |= range.low > 0;
		}
		fixed_held += fixed_holds;
		held += holds;
		found += finds;
	}
	ck_assert_int_ge(held, 0.95 * TRIALS);
	/* The last two make the noise far larger than the change. */
	if (machines[_i].halved > 0 || machines[_i].following > 0)
		return;
	ck_assert_int_lt(fixed_held, 0.85 * TRIALS);
	ck_assert_int_ge(found, 0.8 * TRIALS);
}
END_TEST

START_TEST(the_extremes_bound_a_shift_from_five_values_a_side)
{
	static const double a[] = { 3, 1, 2, 5, 4 }, b[] = { 9, 20, 7, 8, 21 };
	struct bounds five = stats_extremes((struct values){ a, 5 }, (struct values){ b, 5 });
	struct bounds four = stats_extremes((struct values){ a, 4 }, (struct values){ b, 5 });

	ck_assert(five.low == 2 && five.high == 20);
	ck_assert(four.low == -INFINITY && four.high == INFINITY);
}
END_TEST

/* The ranks are those of the binomial distribution's tables. */
START_TEST(the_sign_tests_interval_has_the_tabled_ranks)
{
	static const size_t ranks[][2] = { { 2, 1 },  { 8, 1 },  { 9, 2 },
					   { 12, 3 }, { 20, 6 }, { 100, 40 } };
	double zeroes[100] = { 0 }, falling[100];
	size_t n = ranks[_i][0], rank = ranks[_i][1];

	for (size_t i = 0; i < n; i++)
		falling[i] = (double)(n - i);

	struct bounds median =
		stats_paired_median((struct values){ zeroes, n }, (struct values){ falling, n });

	ck_assert_double_eq(median.low, rank);
	ck_assert_double_eq(median.high, n + 1 - rank);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("stats");
	TCase *tests = tcase_create("stats");

	tcase_add_test(tests, critical_values_are_those_of_the_t_table);
	tcase_add_test(tests, welch_test_matches_r);
	tcase_add_test(tests, paired_test_matches_r);
	tcase_add_test(tests, yuen_test_matches_scipy);
	tcase_add_test(tests, holm_rejects_as_in_the_worked_example);
	tcase_add_test(tests, runs_needed_are_those_of_the_power_tables);
	tcase_add_test(tests, one_value_has_no_interval_and_equal_ones_a_certain_one);
	tcase_add_loop_test(tests, an_interval_holds_at_every_look, 0, ARRAY_SIZE(machines));
	tcase_add_loop_test(tests, the_sign_tests_interval_has_the_tabled_ranks, 0, 6);
	tcase_add_test(tests, the_extremes_bound_a_shift_from_five_values_a_side);
	tcase_add_test(tests, the_nile_changes_after_1898);
	tcase_add_loop_test(tests, pruning_loses_nothing, 0, 12);
	tcase_add_test(tests, a_spike_is_dropped_and_a_step_is_kept);
	tcase_add_test(tests, a_line_fits_as_anscombe_says);
	suite_add_tcase(suite, tests);
	return suite;
}
