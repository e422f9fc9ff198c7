/* The tree of a flame graph, and when its time and a table's figures arose. */
#include "lib/analysis/hot/flames.h"
#include "lib/analysis/hot/spread.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

enum {
	WORK = 2,
	READ
};

static const struct slicing halves = { .slice_ns = 100 * MS, .slices = 2 };

/* 100 ms in liba's work(), which calls back into main for 40 ms; then 100 ms blocked in read(). */
static void make_two_acts(void)
{
	made_run(true);
	made_site(WORK, MADE_MAIN, MADE_LIBA, "work");
	made_site(READ, MADE_MAIN, MADE_LIBC, "read");
	made_mark(1, WORK, 0);
	made_samples(1, MADE_LIBA, 0, 60 * MS);
	made_samples(1, MADE_MAIN, 60 * MS, 100 * MS);
	made_epoch(100 * MS);
	made_calls(1, WORK, 4, 100 * MS);
	made_epoch(200 * MS);
	made_calls(1, READ, 1, 100 * MS);
	MADE(OFF_CPU, off_cpu, .thread = 1, .site = READ, .blocked_ns = 100 * MS, .blocks = 1);
	made_run_end(200 * MS, 0);
}

static double share_in(const series *amounts, uint32_t slice)
{
	vec_each(portion, amounts)
		if (portion->slice == slice)
			return portion->amount / series_sum(amounts);
	return 0;
}

static const struct flame *frame_of(const struct flames *flames, const char *parent,
				    const char *name)
{
	profile_each(frame, &flames->frames)
		if (frame->parent && !strcmp(frame->parent->name, parent) &&
		    !strcmp(frame->name, name))
			return frame;
	ck_abort_msg("no %s under %s", name, parent);
	abort();
}

START_TEST(time_stands_under_its_context)
{
	CLEANUP(flames_release) struct flames flames = { 0 };

	make_two_acts();
	flames_init(&flames, made_load(NULL), halves);

	const struct flame *work = frame_of(&flames, "first", "work");
	const struct flame *blocked = frame_of(&flames, "read", "[blocked]");

	ck_assert_double_eq_tol(work->total_ns[FLAME_ON_CPU], 100 * MS, 1);
	ck_assert_double_eq(work->total_ns[FLAME_OFF_CPU], 0);
	ck_assert_double_eq_tol(frame_of(&flames, "work", "first")->self_ns[FLAME_ON_CPU], 60 * MS,
				1);
	ck_assert_double_eq_tol(blocked->self_ns[FLAME_OFF_CPU], 100 * MS, 1);
	ck_assert_double_eq_tol(share_in(&blocked->when[FLAME_OFF_CPU], 1), 1, 1e-6);
}
END_TEST

START_TEST(samples_move_a_components_time)
{
	CLEANUP(spreads_release) struct spreads spreads = { 0 };

	make_two_acts();

	struct profile *profile = made_load(NULL);

	spreads_init(&spreads, profile, halves);

	const series *own =
		spreads.components.at[profile_find_component(profile, "main")->index].of;
	const series *libc = spreads.components.at[profile_find_libc(profile)->index].of;

	ck_assert_double_eq_tol(series_sum(&own[SPREAD_TIME]), 40 * MS, 100);
	ck_assert_double_eq_tol(share_in(&own[SPREAD_TIME], 0), 1, 1e-6);
	ck_assert_double_eq_tol(share_in(&libc[SPREAD_OFF_CPU], 1), 1, 1e-6);
}
END_TEST

START_TEST(a_long_row_reaches_back)
{
	struct slicer slicer = { halves, .start_ns = 200 * MS, .end_ns = 250 * MS };
	series amounts = { 0 };

	series_add_row(&amounts, &slicer, 200 * MS, 8);
	ck_assert_double_eq_tol(share_in(&amounts, 0), 0.25, 1e-6);
	ck_assert_double_eq_tol(share_in(&amounts, 1), 0.5, 1e-6);
	ck_assert_double_eq_tol(share_in(&amounts, 2), 0.25, 1e-6);
	vec_free(&amounts);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("flames");
	TCase *tests = tcase_create("flames");

	tcase_add_test(tests, time_stands_under_its_context);
	tcase_add_test(tests, samples_move_a_components_time);
	tcase_add_test(tests, a_long_row_reaches_back);
	suite_add_tcase(suite, tests);
	return suite;
}
