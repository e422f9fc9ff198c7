#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zstd.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/recording/codec.h"
#include "lib/formats/recording/recording.h"
#include "lib/formats/recording/stream.h"
#include "tests/unit/support.h"

#define FRAMES 4
#define PER_FRAME 10

static struct error err;

static void write_text(const char *name, const char *text)
{
	scratch_file(name, text, strlen(text));
}

static struct stream *begin(void)
{
	CLEANUP(fd_closep) int folder = open(scratch_folder("r"), O_RDONLY);
	struct stream *stream;

	write_text("r/format", "scaler recording 1\n");
	write_text("r/names", "");
	ck_assert_int_eq(stream_create(folder, "calls", &stream, &err), 0);
	return stream;
}

static struct recording *reopen(void)
{
	struct recording *recording;

	ck_assert_int_eq(recording_open(scratch_path("r"), &recording, &err), 0);
	return recording;
}

static int next(struct recording *recording, struct record *record)
{
	return recording_next(recording, RECORDING_CALLS, record, &err);
}

static void put_epoch(struct stream *stream, int64_t end_ns)
{
	stream_put(stream, &(struct record){ .kind = RECORD_EPOCH, .epoch.end_ns = end_ns });
}

/* Reads epochs that must count up from 0, and closes. */
static int count_epochs(struct recording *recording, int *rc, bool *torn)
{
	struct record record;
	int count = 0;

	while ((*rc = next(recording, &record)) > 0)
		ck_assert_int_eq(record.epoch.end_ns, count++);
	ck_assert_int_eq(next(recording, &record), *rc);
	*torn = recording_torn(recording);
	recording_close(recording);
	return count;
}

static char *framed_epochs(size_t ends[FRAMES])
{
	struct stream *stream = begin();

	for (int frame = 0; frame < FRAMES; frame++) {
		for (int i = 0; i < PER_FRAME; i++)
			put_epoch(stream, frame * PER_FRAME + i);
		ck_assert_int_eq(stream_flush(stream, &err), 0);
		scratch_read(scratch_path("r/calls"), &ends[frame]);
	}
	ck_assert_int_eq(stream_close(stream, &err), 0);
	return scratch_read(scratch_path("r/calls"), NULL);
}

static int frames_within(const size_t ends[FRAMES], size_t size)
{
	int count = 0;

	while (count < FRAMES && ends[count] <= size)
		count++;
	return count;
}

static struct recording *from_records(const void *bytes, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	CLEANUP(freep) struct frame_header *frame = mem_zeroed(1, sizeof(*frame) + room);
	size_t packed = ZSTD_compress(frame + 1, room, bytes, size, 1);

	*frame = codec_frame_header(packed);
	return recording_from_memory(frame, sizeof(*frame) + packed, NULL, 0);
}

static struct record_calls random_calls(unsigned short seed[3])
{
	static const int64_t edges[] = { 0, 0, -1, 63, 64, -64, -65, INT64_MIN, INT64_MAX };
	int64_t fields[sizeof(struct record_calls) / sizeof(int64_t)];
	struct record_calls calls;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = nrand48(seed) % 2 ? edges[nrand48(seed) % ARRAY_SIZE(edges)]
					      : jrand48(seed) * nrand48(seed);
	memcpy(&calls, fields, sizeof(calls));
	return calls;
}

START_TEST(random_integers_come_back_through_many_frames)
{
	unsigned short writing[3] = { _i }, reading[3] = { _i };
	struct stream *stream = begin();
	struct record record = { .kind = RECORD_CALLS };
	int count = 0;

	for (int i = 0; i < 20000; i++) {
		record.calls = random_calls(writing);
		stream_put(stream, &record);
	}
	ck_assert_int_eq(stream_close(stream, &err), 0);

	CLEANUP(recording_closep) struct recording *recording = reopen();

	for (; next(recording, &record) > 0; count++) {
		struct record_calls expected = random_calls(reading);

		if (memcmp(&expected, &record.calls, sizeof(expected)) != 0)
			break;
	}
	ck_assert_int_eq(count, 20000);
	ck_assert(!recording_torn(recording));
}
END_TEST

START_TEST(strings_come_back_null_as_empty_and_long_ones_cut)
{
	static char huge[2 * RECORD_STRING_MAX];
	struct stream *stream = begin();
	struct record record = { .kind = RECORD_OBJECT, .object = { 7, 0, "a\n\xff", NULL, huge } };

	memset(huge, 'x', sizeof(huge) - 1);
	stream_put(stream, &record);
	ck_assert_int_eq(stream_close(stream, &err), 0);

	CLEANUP(recording_closep) struct recording *recording = reopen();

	for (int pass = 0; pass < 2; pass++) {
		ck_assert_int_eq(next(recording, &record), 1);
		ck_assert_int_eq(record.object.id, 7);
		ck_assert_str_eq(record.object.name, "a\n\xff");
		ck_assert_str_eq(record.object.path, "");
		ck_assert_uint_eq(strlen(record.object.build_id), RECORD_STRING_MAX);
		ck_assert_int_eq(next(recording, &record), 0);
		recording_rewind(recording, RECORDING_CALLS);
	}
}
END_TEST

START_TEST(older_and_newer_records_are_read)
{
	static const char bytes[] = "\x7f\1\1\2future\0"         /* an unknown kind */
				    "\2\2\2\3\x80\1text\0more\0" /* a note with extra fields */
				    "\6\1\0\x80\1";              /* an object with few */
	CLEANUP(recording_closep)
	struct recording *recording = from_records(bytes, sizeof(bytes) - 1);
	struct record record;

	ck_assert_int_eq(next(recording, &record), 1);
	ck_assert_int_eq(record.kind, RECORD_NOTE);
	ck_assert_int_eq(record.note.level, -2);
	ck_assert_str_eq(record.note.text, "text");
	ck_assert_int_eq(next(recording, &record), 1);
	ck_assert_int_eq(record.object.id, 64);
	ck_assert_int_eq(record.object.flags, 0);
	ck_assert_str_eq(record.object.path, "");
	ck_assert_int_eq(next(recording, &record), 0);
}
END_TEST

START_TEST(a_cut_anywhere_keeps_the_whole_frames)
{
	size_t ends[FRAMES];
	const char *bytes = framed_epochs(ends);
	bool torn;
	int rc;

	for (size_t size = 0; size <= ends[FRAMES - 1]; size++) {
		int whole = frames_within(ends, size);
		int count = count_epochs(recording_from_memory(bytes, size, NULL, 0), &rc, &torn);

		ck_assert_int_eq(count, (long)whole * PER_FRAME);
		ck_assert_int_eq(rc, 0);
		ck_assert_int_eq(torn, size != (whole ? ends[whole - 1] : 0));
	}
}
END_TEST

START_TEST(a_flipped_bit_is_damage_or_harmless)
{
	size_t ends[FRAMES];
	unsigned char *bytes = (unsigned char *)framed_epochs(ends);
	size_t size = ends[FRAMES - 1];
	bool torn;
	int rc;

	for (size_t bit = 0; bit < 8 * size; bit++) {
		bytes[bit / 8] ^= 1 << bit % 8;

		int count = count_epochs(recording_from_memory(bytes, size, NULL, 0), &rc, &torn);

		ck_assert_int_eq(count,
				 (long)PER_FRAME * (rc ? frames_within(ends, bit / 8) : FRAMES));
		ck_assert(!rc || (rc == -EBADMSG && strstr(err.message, "damaged")));
		ck_assert(!torn);
		bytes[bit / 8] ^= 1 << bit % 8;
	}
}
END_TEST

START_TEST(input_past_a_limit_is_damage)
{
	static char bytes[FRAME_SIZE_MAX + 2];
	static const size_t sizes[] = { 3, RECORD_FIELDS_MAX + 4, RECORD_STRING_MAX + 5,
					sizeof(bytes) };
	static const char *const starts[] = { "\0\0\0", "\1\x41\0", "\1\0\1", "\1\1\1" };
	bool torn;
	int rc;

	memset(bytes, 1, sizes[_i] - 1);
	memcpy(bytes, starts[_i], 3);
	ck_assert_int_eq(count_epochs(from_records(bytes, sizes[_i]), &rc, &torn), 0);
	ck_assert_int_eq(rc, -EBADMSG);
}
END_TEST

START_TEST(a_failed_stream_stays_failed_and_readable)
{
	struct stream *stream = begin();
	struct rlimit usual;
	size_t size;
	bool torn;
	int rc;

	put_epoch(stream, 0);
	ck_assert_int_eq(stream_flush(stream, &err), 0);
	scratch_read(scratch_path("r/calls"), &size);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size + 20, usual.rlim_max });
	put_epoch(stream, 1);
	rc = stream_flush(stream, &err);
	setrlimit(RLIMIT_FSIZE, &usual);
	ck_assert_int_eq(rc, -EFBIG);
	put_epoch(stream, 2);
	ck_assert_int_eq(stream_close(stream, &err), -EFBIG);
	ck_assert_ptr_nonnull(strstr(err.message, "calls file: File too large"));
	ck_assert_int_eq(count_epochs(reopen(), &rc, &torn), 1);
	ck_assert(rc == 0 && torn);
}
END_TEST

static void expect_refusal(const char *name, int code, const char *cause)
{
	struct recording *recording = NULL;

	ck_assert_int_eq(recording_open(scratch_path(name), &recording, &err), code);
	ck_assert_ptr_null(recording);
	ck_assert_ptr_nonnull(strstr(err.message, scratch_path(name)));
	ck_assert_msg(strstr(err.message, cause), "%s", err.message);
}

START_TEST(each_refusal_names_its_cause)
{
	expect_refusal("r", -ENOENT, "does not exist");
	scratch_folder("r");
	expect_refusal("r", -EMEDIUMTYPE, "not a recording");
	write_text("r/format", "scaler recording x\n");
	expect_refusal("r", -EMEDIUMTYPE, "not a recording");
	expect_refusal("r/format", -EMEDIUMTYPE, "not a recording");
	write_text("r/format", "scaler recording 999\n");
	expect_refusal("r", -EPROTONOSUPPORT, "newer Scaler (format 999");
	write_text("r/format", "scaler recording 1\n");
	expect_refusal("r", -EBADMSG, "calls file is missing");
	ck_assert_int_eq(mkfifo(scratch_path("r/calls"), S_IRWXU), 0);
	expect_refusal("r", -EBADMSG, "calls file is missing");
}
END_TEST

START_TEST(a_record_names_no_file_outside_the_folder)
{
	stream_close(begin(), &err);

	CLEANUP(recording_closep) struct recording *recording = reopen();
	CLEANUP(freep) char *path = recording_file_path(recording, "perf.data");

	ck_assert_str_eq(path, scratch_path("r/perf.data"));
	ck_assert(!recording_file_path(recording, "../x") && !recording_file_path(recording, "/x"));
	ck_assert(!recording_file_path(recording, "..") && !recording_file_path(recording, ""));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("recording");
	TCase *tests = tcase_create("recording");

	tcase_add_loop_test(tests, random_integers_come_back_through_many_frames, 0, 3);
	tcase_add_test(tests, strings_come_back_null_as_empty_and_long_ones_cut);
	tcase_add_test(tests, older_and_newer_records_are_read);
	tcase_add_test(tests, a_cut_anywhere_keeps_the_whole_frames);
	tcase_add_test(tests, a_flipped_bit_is_damage_or_harmless);
	tcase_add_loop_test(tests, input_past_a_limit_is_damage, 0, 4);
	tcase_add_test(tests, a_failed_stream_stays_failed_and_readable);
	tcase_add_test(tests, each_refusal_names_its_cause);
	tcase_add_test(tests, a_record_names_no_file_outside_the_folder);
	suite_add_tcase(suite, tests);
	return suite;
}
