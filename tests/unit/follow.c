/* Reading a recording while it is written. */
#include <fcntl.h>
#include <stdio.h>

#include "lib/analysis/freezes/present.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"
#include "lib/profile/load/follow.h"
#include "tests/unit/support.h"

#define FORMAT RECORDING_MAGIC "2\n"
#define START_NS NS_PER_S
#define WINDOW_NS FOLLOW_WINDOW_LEAST_NS
#define THREADS 2
#define CALL_OFFSET 0x100
#define LOCK_SITE 1

#define PUT(stream, KIND, member, ...) \
	stream_put(stream, &(struct record){ .kind = RECORD_##KIND, .member = { __VA_ARGS__ } })

static struct stream *calls, *names;
static struct follower *follower;
static struct error err;
static int folder;
static int64_t now_ns;

static void define_all(void)
{
	PUT(calls, RUN, run, START_NS, .pid = 1, .flags = RUN_SWITCHES, .cpus = 1);
	PUT(calls, OBJECT, object, 1, .name = "main", .path = "/main");
	PUT(calls, SITE, site, LOCK_SITE, .caller = 1, .callee = 1,
	    .return_offset = CALL_OFFSET + 1, .wait_kind = WAIT_LOCK, .symbol = "lock");
	for (int64_t id = 1; id <= THREADS; id++)
		PUT(calls, THREAD, thread, id, .pid = 1, .tid = id, .start_ns = START_NS);
}

static void begin(void)
{
	folder = open(scratch_folder("live"), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scratch_file("live/" RECORDING_FORMAT_FILE, FORMAT, strlen(FORMAT));
	ck_assert_int_eq(stream_create(folder, RECORDING_CALLS_FILE, &calls, &err), 0);
	ck_assert_int_eq(stream_create(folder, RECORDING_NAMES_FILE, &names, &err), 0);
	follower = follower_new(scratch_path("live"), WINDOW_NS);
	now_ns = START_NS;
	define_all();
}

static void end(void)
{
	follower_free(follower);
	stream_close(calls, &err);
	stream_close(names, &err);
}

/* In each, the first thread makes so many calls. */
static void add_epochs(int epochs, int64_t count)
{
	while (epochs--) {
		PUT(calls, EPOCH, epoch, .end_ns = now_ns += INTERVAL_NS);
		PUT(calls, CALLS, calls, 1, LOCK_SITE, count, count, INTERVAL_NS,
		    .context_ns = INTERVAL_NS);
	}
}

static struct profile *update(void)
{
	struct profile *profile;

	ck_assert_int_eq(stream_flush(calls, &err) | stream_flush(names, &err), 0);
	ck_assert_int_eq(follower_update(follower, &profile, &err), 0);
	return profile;
}

static void check_window(const struct profile *profile, int64_t calls_an_epoch)
{
	int64_t epochs = WINDOW_NS / INTERVAL_NS;

	ck_assert_double_eq(profile->wall_ns, WINDOW_NS);
	ck_assert_int_eq(profile->runs.at[0]->timeline->intervals.n, epochs);
	ck_assert_double_eq(profile->edges.at[0]->figures.count, (double)(calls_an_epoch * epochs));
}

START_TEST(only_the_window_is_kept)
{
	ck_assert_ptr_null(update());
	add_epochs(1000, 5);
	check_window(update(), 5);
	add_epochs(30, 7);
	PUT(calls, WAIT, wait, 2, LOCK_SITE, START_NS, .duration_ns = now_ns - START_NS);

	const struct profile *profile = update();
	const struct timeline *timeline = profile->runs.at[0]->timeline;

	check_window(profile, 7);
	ck_assert_int_eq(timeline->intervals.at[timeline->intervals.n - 1].waits.at->duration_ns,
			 WINDOW_NS);
}
END_TEST

START_TEST(a_fold_starts_the_reading_afresh)
{
	add_epochs(100, 5);
	PUT(calls, THREAD, thread, THREADS + 1, .pid = 1, .tid = THREADS + 1);
	ck_assert_int_eq(update()->threads.n, THREADS + 1);
	stream_close(calls, &err);
	ck_assert_int_eq(stream_create(folder, "new", &calls, &err), 0);
	define_all();
	PUT(calls, EPOCH, epoch, .end_ns = now_ns -= INTERVAL_NS, .folded = true);
	add_epochs(2, 5);
	ck_assert_int_eq(renameat(folder, "new", folder, RECORDING_CALLS_FILE), 0);

	const struct profile *profile = update();

	ck_assert_double_eq(profile->wall_ns, 2 * INTERVAL_NS);
	ck_assert_double_eq(profile->edges.at[0]->figures.count, 10);
	ck_assert_int_eq(profile->threads.n, THREADS);
	ck_assert_int_eq(profile->notes.n, 0);
}
END_TEST

START_TEST(a_name_that_comes_late_is_taken)
{
	add_epochs(1, 1);
	ck_assert_ptr_null(update()->sites.at[0]->function);
	PUT(names, FUNCTION, function, 1, CALL_OFFSET, 8, "late");
	PUT(names, LINE, line, 1, CALL_OFFSET + 1, .line = 1, .function = "late", .file = "main.c");
	ck_assert_str_eq(update()->sites.at[0]->function->name, "late");
}
END_TEST

START_TEST(operations_are_matched_and_leave_the_window)
{
	const int64_t epochs = WINDOW_NS / INTERVAL_NS;

	for (int64_t match = 1; match <= 3 * epochs; match++) {
		add_epochs(1, 0);
		PUT(calls, OPERATION, operation, 1, LOCK_SITE, .kind = OPERATION_RELEASE,
		    .count = 1, .start_ns = now_ns - 2, .end_ns = now_ns - 2, .match = match);
		PUT(calls, OPERATION, operation, 2, LOCK_SITE, .kind = OPERATION_IDLE, .count = 1,
		    .start_ns = now_ns - NS_PER_MS, .end_ns = now_ns - 1, .match = match);
		update();
	}

	const struct timeline *timeline = update()->runs.at[0]->timeline;
	const struct operation *idle = timeline->operations.at;

	ck_assert_int_eq(timeline->operations.n, 2 * epochs);
	ck_assert_int_eq(idle->sum.kind, OPERATION_IDLE);
	ck_assert_int_eq(idle->lane->tid, 1);
	ck_assert_int_eq(idle->wake_ns, idle->sum.end_ns - 1);
}
END_TEST

static size_t count_cycles(void)
{
	CLEANUP(present_release) struct present present;

	present_init(&present, update());
	return present.cycles;
}

START_TEST(a_holder_that_has_run_since_makes_no_deadlock)
{
	add_epochs(1, 0);
	PUT(calls, HELD, held, 1, LOCK_SITE, START_NS, .holder = 2);
	add_epochs(2, 0);
	PUT(calls, HELD, held, 2, LOCK_SITE, now_ns - INTERVAL_NS, .holder = 1);
	ck_assert_int_eq(count_cycles(), 0);
	add_epochs(1, 0);
	PUT(calls, HELD, held, 1, LOCK_SITE, START_NS, .holder = 2);
	ck_assert_int_eq(count_cycles(), 1);
	add_epochs(1, 0);
	PUT(calls, WAIT, wait, 1, LOCK_SITE, START_NS, .duration_ns = now_ns - START_NS);
	ck_assert_int_eq(count_cycles(), 0);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("follow");
	TCase *tests = tcase_create("follow");

	tcase_add_checked_fixture(tests, begin, end);
	tcase_add_test(tests, only_the_window_is_kept);
	tcase_add_test(tests, a_fold_starts_the_reading_afresh);
	tcase_add_test(tests, a_name_that_comes_late_is_taken);
	tcase_add_test(tests, operations_are_matched_and_leave_the_window);
	tcase_add_test(tests, a_holder_that_has_run_since_makes_no_deadlock);
	suite_add_tcase(suite, tests);
	return suite;
}
