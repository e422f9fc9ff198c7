/* The tree of a flame graph, and when each charge arose. */
#include "lib/analysis/hot/flames.h"
#include "lib/analysis/overview/spread.h"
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
	flames_init(&flames, made_load(NULL));

	const struct flame *work = frame_of(&flames, "first", "work");
	const struct flame *blocked = frame_of(&flames, "read", "[blocked]");

	ck_assert_double_eq_tol(work->total_ns[FLAME_ON_CPU], 100 * MS, 1);
	ck_assert_double_eq(work->total_ns[FLAME_OFF_CPU], 0);
	ck_assert_double_eq_tol(frame_of(&flames, "work", "first")->self_ns[FLAME_ON_CPU], 60 * MS,
				1);
	ck_assert_double_eq_tol(blocked->self_ns[FLAME_OFF_CPU], 100 * MS, 1);
}
END_TEST

static double time_in(const struct spread *spread, const char *component, size_t slice)
{
	double ns = 0;

	vec_each(charge, &spread->profile->charges)
		if (!strcmp(charge->function->component->name, component))
			ns += series_at(spread_of(spread, charge), slice);
	return ns;
}

START_TEST(samples_place_a_charge_within_its_interval)
{
	CLEANUP(spread_release) struct spread spread = { 0 };
	const char *const owners[] = { "liba.so.1", "liba.so.1",    "liba.so.1",   "main",
				       "main",      COMPONENT_LIBC, COMPONENT_LIBC };

	make_two_acts();
	spread_init(&spread, made_load(NULL),
		    (struct slicing){ .slice_ns = 20 * MS, .slices = 10 });
	for (size_t slice = 0; slice < ARRAY_SIZE(owners); slice++) {
		ck_assert_double_eq_tol(time_in(&spread, owners[slice], slice), 20 * MS, 2 * MS);
		if (slice > 3)
			ck_assert_double_lt(time_in(&spread, owners[0], slice), MS);
	}
}
END_TEST

START_TEST(a_row_follows_its_like)
{
	struct slicer slicer = { halves, .start_ns = 50 * MS, .end_ns = 150 * MS };
	series amounts = { 0 }, like = { 0 };

	series_add_like(&amounts, &slicer, 0, 8, &like);
	series_add(&like, 1, 5);
	series_add_like(&amounts, &slicer, 0, 100, &like);
	ck_assert_double_eq_tol(series_at(&amounts, 0), 4, 1e-4);
	ck_assert_double_eq_tol(series_at(&amounts, 1), 104, 1e-4);
	vec_free(&amounts);
	vec_free(&like);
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
	tcase_add_test(tests, samples_place_a_charge_within_its_interval);
	tcase_add_test(tests, a_row_follows_its_like);
	tcase_add_test(tests, a_long_row_reaches_back);
	suite_add_tcase(suite, tests);
	return suite;
}
