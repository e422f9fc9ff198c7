/* Parts of several hosts, whose clocks a test sets, merged into one profile. */
#include <fcntl.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"
#include "lib/profile/load/load.h"
#include "lib/profile/timeline.h"
#include "tests/unit/support.h"

#define MS NS_PER_MS
#define PUT(KIND, member, ...) \
	stream_put(stream, &(struct record){ .kind = RECORD_##KIND, .member = { __VA_ARGS__ } })

/* For each rank's part, by its own clock; a count of 0 ends them. */
static struct record_operation operations[3][3];

/* One thread that spends 100 ms in "main". The ids are the same in every part. */
static void make_part(const char *rank, const char *host, int64_t start_ms, int64_t realtime_ms,
		      const char *clock_error)
{
	static const char format[] = RECORDING_MAGIC "1\n";
	CLEANUP(freep) char *name = mem_format(JOB_PART_PREFIX "%s", rank);
	CLEANUP(freep) char *format_name = mem_format("%s/" RECORDING_FORMAT_FILE, name);
	CLEANUP(fd_closep) int fd = open(scratch_folder(name), O_RDONLY);
	struct stream *stream;
	struct error err;

	scratch_file(format_name, format, strlen(format));
	ck_assert_int_eq(stream_create(fd, RECORDING_NAMES_FILE, &stream, &err), 0);
	ck_assert_int_eq(stream_close(stream, &err), 0);
	ck_assert_int_eq(stream_create(fd, RECORDING_CALLS_FILE, &stream, &err), 0);
	PUT(FACT, fact, "host", host);
	PUT(FACT, fact, FACT_RANK, rank);
	if (clock_error)
		PUT(FACT, fact, FACT_CLOCK_ERROR, clock_error);
	PUT(RUN, run, .start_ns = start_ms * MS, .realtime_ns = realtime_ms * MS, .perf_file = "");
	PUT(OBJECT, object, .id = 1, .name = "main", .path = "/main", .build_id = "");
	PUT(SITE, site, .id = 1, .flags = SITE_ROOT, .callee = 1, .symbol = "");
	PUT(THREAD, thread, .id = 1, .pid = 7, .tid = 7, .start_ns = start_ms * MS, .name = "main");
	PUT(EPOCH, epoch, .end_ns = (start_ms + 100) * MS);
	PUT(CALLS, calls, .thread = 1, .site = 1, .context_ns = 100 * MS);
	for (const struct record_operation *next = operations[*rank - '0']; next->count; next++)
		stream_put(stream,
			   &(struct record){ .kind = RECORD_OPERATION, .operation = *next });
	PUT(RUN_END, run_end, .end_ns = (start_ms + 100) * MS);
	ck_assert_int_eq(stream_close(stream, &err), 0);
}

static struct profile *load(struct selection selection)
{
	struct profile *profile;
	struct error err;
	int rc = profile_load(scratch_path(""), &(struct load_options){ .selection = selection },
			      &profile, &err);

	ck_assert_msg(rc == 0, "%s", err.message);
	return profile;
}

static bool notes(const struct profile *profile, enum note_level level, const char *words)
{
	vec_each(note, &profile->notes)
		if (note->level == level && strstr(note->text, words))
			return true;
	return false;
}

/* Rank 1's host has another uptime. The wall clock of rank 2's was stepped by 5 ms. */
static void make_job(const char *clock_error)
{
	make_part("0", "a", 1000, 50000, "1000000");
	make_part("1", "b", 999000, 50030, clock_error);
	make_part("2", "a", 1010, 50015, "1000000");
}

START_TEST(hosts_are_aligned_by_wall_clock_and_one_host_by_its_own)
{
	make_job("2000000");

	CLEANUP(profile_freep) struct profile *profile = load((struct selection){ 0 });

	ck_assert_int_eq(profile->runs.at[1]->offset_ns, 30 * MS);
	ck_assert_int_eq(profile->runs.at[2]->offset_ns, 10 * MS);
	ck_assert_double_eq(profile->wall_ns, 130 * MS);
	ck_assert_double_eq(profile_find_component(profile, "main")->self_ns, 300 * MS);
	ck_assert_uint_eq(profile->threads.n, 3);
	ck_assert(notes(profile, NOTE_INFO, "within 4 ms"));
}
END_TEST

START_TEST(a_clock_that_is_not_synchronised_is_a_warning)
{
	make_job(NULL);

	CLEANUP(profile_freep) struct profile *profile = load((struct selection){ 0 });

	ck_assert(notes(profile, NOTE_WARNING, "any amount"));
}
END_TEST

START_TEST(a_range_counts_from_the_start_of_the_job)
{
	make_job(NULL);

	CLEANUP(profile_freep)
	struct profile *profile = load((struct selection){ .from_ns = 105 * MS });

	ck_assert_double_eq(profile->wall_ns, 25 * MS);
	ck_assert_double_eq(profile_find_component(profile, "main")->self_ns, (25 + 5) * MS);
}
END_TEST

START_TEST(parts_can_be_aligned_by_their_start)
{
	make_job(NULL);

	CLEANUP(profile_freep)
	struct profile *profile = load((struct selection){ .parts.align_starts = true });

	ck_assert_double_eq(profile->wall_ns, 100 * MS);
}
END_TEST

static struct record_operation message_end(enum operation_kind kind, int64_t match,
					   int64_t start_ms, int64_t end_ms)
{
	return (struct record_operation){ 1,
					  1,
					  .kind = kind,
					  .count = 1,
					  start_ms * MS,
					  end_ms * MS,
					  (end_ms - start_ms) * MS,
					  .match = match };
}

/* By the wall clocks, rank 1 sends at 80 ms what rank 0 has at 60 ms. Rank 2 shares its host. */
START_TEST(no_message_arrives_before_it_was_sent)
{
	operations[1][0] = message_end(OPERATION_SEND, 5, 999050, 999051);
	operations[0][0] = message_end(OPERATION_RECEIVE, 5, 1020, 1060);
	operations[0][1] = message_end(OPERATION_SEND, 6, 1070, 1071);
	operations[1][1] = message_end(OPERATION_RECEIVE, 6, 999055, 999062);
	make_job(NULL);
	memset(operations, 0, sizeof(operations));

	CLEANUP(profile_freep) struct profile *profile = load((struct selection){ 0 });
	struct run *const *runs = profile->runs.at;

	ck_assert_int_eq(runs[0]->offset_ns, 0);
	ck_assert_int_eq(runs[1]->offset_ns, 10 * MS);
	ck_assert_int_eq(runs[2]->offset_ns, 10 * MS);
	ck_assert_ptr_eq(runs[0]->timeline->operations.at[0].lane, runs[1]->threads.at[0]);
	ck_assert_int_eq(runs[0]->timeline->operations.at[0].wake_ns, 1060 * MS);
	ck_assert_int_eq(runs[1]->timeline->operations.at[1].wake_ns, 999060 * MS);
	ck_assert(notes(profile, NOTE_INFO, "moved by up to 20 ms"));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("job");
	TCase *tests = tcase_create("job");

	tcase_add_test(tests, hosts_are_aligned_by_wall_clock_and_one_host_by_its_own);
	tcase_add_test(tests, a_clock_that_is_not_synchronised_is_a_warning);
	tcase_add_test(tests, a_range_counts_from_the_start_of_the_job);
	tcase_add_test(tests, parts_can_be_aligned_by_their_start);
	tcase_add_test(tests, no_message_arrives_before_it_was_sent);
	suite_add_tcase(suite, tests);
	return suite;
}
