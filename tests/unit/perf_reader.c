/* Files are built here field by field, in both byte orders: a loop test's _i says "swapped". */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zstd.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/format.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/perfdata/writer.h"
#include "tests/unit/support.h"

#define PLAIN (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)
#define INHERIT_BIT 1
#define SAMPLE_ID_ALL_BIT 18

static struct {
	uint8_t bytes[1 << 16];
	size_t size, record;
	bool swap;
} file;

static struct perf_reader *reader;
static struct perf_item item;
static struct error err;

static void put(const void *bytes, size_t size)
{
	memcpy(file.bytes + file.size, bytes, size);
	file.size += size;
}

static void put_number(uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		file.bytes[file.size++] = value >> 8 * (file.swap ? size - 1 - i : i);
}

static void put_words(const uint64_t *words, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*words); i++)
		put_number(words[i], 8);
}

#define PUT(...) put_words((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* Two 32-bit fields, as one word for PUT. */
static uint64_t pair(uint64_t first, uint64_t second)
{
	return file.swap ? first << 32 | second : second << 32 | first;
}

static void begin(uint32_t type, uint16_t misc)
{
	file.record = file.size;
	put_number(type, 4);
	put_number(misc, 2);
	put_number(0, 2);
}

static void end(void)
{
	size_t size = file.size;

	file.size = file.record + 6;
	put_number(size - file.record, 2);
	file.size = size;
}

#define RECORD(type, ...) (begin(type, PERF_RECORD_MISC_USER), PUT(__VA_ARGS__), end())

static void start_pipe(bool swap)
{
	file.swap = swap;
	PUT(PERF_MAGIC, PERF_PIPE_HEADER_SIZE);
}

static uint64_t flag(int bit)
{
	return 1ULL << (file.swap ? 63 - bit : bit);
}

/* A hardware event with a fixed period of 77. */
static void put_attr(uint64_t config, uint64_t sample_type, uint64_t read_format)
{
	PUT(pair(PERF_TYPE_HARDWARE, PERF_ATTR_SIZE_VER0), config, 77, sample_type, read_format,
	    flag(INHERIT_BIT) | flag(SAMPLE_ID_ALL_BIT), 0, 0);
}

static void event(uint64_t id, uint64_t config, uint64_t sample_type, uint64_t read_format)
{
	begin(PERF_FILE_ATTR, 0);
	put_attr(config, sample_type, read_format);
	PUT(id);
	end();
}

static void sample(uint64_t time)
{
	RECORD(PERF_RECORD_SAMPLE, 1, pair(5, 6), time, 10);
}

static void end_round(void)
{
	begin(PERF_FILE_FINISHED_ROUND, 0);
	end();
}

static void open_file(void)
{
	ck_assert_msg(!perf_reader_open_memory(file.bytes, file.size, &reader, &err), "%s",
		      err.message);
}

static void close_file(void)
{
	perf_reader_close(TAKE(reader));
}

static void next(enum perf_kind kind, uint64_t time)
{
	ck_assert(perf_reader_next(reader, &item));
	ck_assert_int_eq(item.kind, kind);
	ck_assert_uint_eq(item.time, time);
}

static void next_sample(uint64_t time, size_t event, uint64_t period)
{
	next(PERF_KIND_SAMPLE, time);
	ck_assert_uint_eq(item.event, event);
	ck_assert_uint_eq(item.sample.period, period);
}

static void ends(const char *damage)
{
	ck_assert(!perf_reader_next(reader, &item));
	if (damage)
		ck_assert_ptr_nonnull(strstr(perf_reader_damage(reader), damage));
	else
		ck_assert_pstr_eq(perf_reader_damage(reader), NULL);
}

START_TEST(items_come_in_time_order_across_rounds)
{
	start_pipe(_i);
	event(1, 0, PLAIN, 0);
	sample(30);
	sample(10);
	end_round();
	RECORD(200, 1, 2, 3);
	RECORD(60, 1, 2, 3);
	sample(50);
	sample(20);
	end_round();
	sample(40);
	open_file();
	for (uint64_t time = 10; time <= 50; time += 10)
		next_sample(time, 0, 10);
	ck_assert(item.pid == 5 && item.tid == 6 && item.cpu == PERF_UNKNOWN);
	ends(NULL);
}
END_TEST

START_TEST(a_sample_yields_its_chain_and_payload)
{
	start_pipe(_i);
	event(1, 0, PERF_SAMPLE_IP | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW, 0);
	begin(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
	PUT(900, pair(3, 0), 5, PERF_CONTEXT_KERNEL, 900, PERF_CONTEXT_USER, 100, 200);
	put_number(4, 4);
	put("abc", 4);
	end();
	open_file();
	next_sample(0, 0, 77);
	ck_assert(item.sample.kernel && item.sample.ip == 900 && item.cpu == 3);
	ck_assert(item.sample.frames == 3 && item.sample.kernel_frames == 1);
	ck_assert_mem_eq(item.sample.chain, ((uint64_t[]){ 900, 100, 200 }), 24);
	ck_assert_str_eq(item.sample.payload, "abc");
}
END_TEST

static void group_sample(uint64_t time, uint32_t tid, uint64_t cycles, uint64_t instructions)
{
	RECORD(PERF_RECORD_SAMPLE, 1, pair(5, tid), time, 999, 2, cycles, 1, instructions, 2);
}

START_TEST(group_reads_become_deltas_for_each_thread)
{
	start_pipe(_i);
	event(1, 0, PLAIN | PERF_SAMPLE_READ, PERF_FORMAT_GROUP | PERF_FORMAT_ID);
	event(2, 1, PLAIN | PERF_SAMPLE_READ, PERF_FORMAT_GROUP | PERF_FORMAT_ID);
	group_sample(1, 5, 100, 300);
	group_sample(2, 6, 150, 10);
	group_sample(3, 5, 170, 300);
	RECORD(PERF_RECORD_FORK, pair(5, 5), pair(6, 5), 4, pair(5, 5), 4, 1);
	group_sample(5, 6, 200, 20);
	open_file();
	next_sample(1, 0, 100);
	ck_assert(item.raw && !item.sample.derived);
	next_sample(1, 1, 300);
	ck_assert(!item.raw && item.sample.derived);
	next_sample(2, 0, 150);
	next_sample(2, 1, 10);
	next_sample(3, 0, 70);
	next(PERF_KIND_FORK, 4);
	next_sample(5, 0, 200);
	next_sample(5, 1, 20);
	ends(NULL);
}
END_TEST

START_TEST(a_loss_told_twice_counts_once)
{
	start_pipe(_i);
	event(1, 0, PLAIN, 0);
	RECORD(PERF_RECORD_LOST, 1, 30, pair(5, 5), 9, 1);
	RECORD(PERF_RECORD_LOST_SAMPLES, 34, 0, 0, 1);
	open_file();
	next(PERF_KIND_LOST, 9);
	ck_assert_uint_eq(item.lost.count, 30);
	next(PERF_KIND_LOST, 9);
	ck_assert_uint_eq(item.lost.count, 4);
	ends(NULL);
}
END_TEST

START_TEST(compressed_records_may_straddle_their_wrappers)
{
	uint8_t packed[4096];

	start_pipe(_i);
	event(1, 0, PLAIN, 0);

	size_t start = file.size;

	for (uint64_t time = 1; time <= 100; time++)
		sample(time);

	size_t size =
		ZSTD_compress(packed, sizeof(packed), file.bytes + start, file.size - start, 1);

	file.size = start;
	begin(PERF_FILE_COMPRESSED, 0);
	put(packed, 33);
	end();
	begin(PERF_FILE_COMPRESSED2, 0);
	PUT(size - 33);
	put(packed + 33, size - 33);
	put("pad", 3);
	end();
	open_file();
	for (uint64_t time = 1; time <= 100; time++)
		next_sample(time, 0, 10);
	ends(NULL);
}
END_TEST

/* One event, one map, and the features "build ids" and "host name". */
static void make_file_mode(bool swap)
{
	enum {
		ATTRS = 112,
		DATA = ATTRS + 80,
		TABLE = DATA + 72,
		IDS = TABLE + 32,
		HOST = IDS + 44
	};

	file.swap = swap;
	PUT(PERF_MAGIC, 104, 80, ATTRS, 80, DATA, TABLE - DATA, 0, 0, 1 << 2 | 1 << 3, 0, 0, 0, 1);
	put_attr(PERF_COUNT_HW_INSTRUCTIONS, PLAIN, 0);
	PUT(104, 8);
	begin(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
	PUT(pair(5, 5), 4096, 100, 8192);
	put("/bin/ls", 8);
	PUT(pair(5, 5), 7, 1);
	end();
	PUT(IDS, HOST - IDS, HOST, 8);
	begin(PERF_FILE_BUILD_ID, 0);
	put((uint8_t[28]){ [4] = 0xab, [11] = 0xcd }, 28);
	put("/bin/ls", 8);
	end();
	put_number(4, 4);
	put("box", 4);
}

START_TEST(file_mode_gives_names_facts_and_build_ids)
{
	size_t count;

	make_file_mode(_i);
	open_file();
	ck_assert_str_eq(perf_reader_events(reader, &count)->name, "instructions");
	ck_assert_int_eq(perf_reader_events(reader, &count)->meaning, PERF_MEANS_INSTRUCTIONS);
	ck_assert_str_eq(perf_reader_facts(reader)->host, "box");
	next(PERF_KIND_MAP, 7);
	ck_assert_str_eq(item.map.path, "/bin/ls");
	ck_assert_str_eq(item.map.build_id, "ab000000000000cd");
	ck_assert(item.map.start == 4096 && item.map.size == 100 && item.map.offset == 8192);
	ends(NULL);
}
END_TEST

START_TEST(the_files_of_a_folder_are_merged)
{
	const char *folder = scratch_folder("threads");

	make_file_mode(false);
	file.bytes[offsetof(struct perf_file_header, features) + 3] = 1; /* feature 24 */
	scratch_file("threads/data", file.bytes, file.size);
	ck_assert_int_eq(perf_reader_open(folder, &reader, &err), -ENOENT);
	for (int part = 0; part < 2; part++) {
		file.size = 0;
		sample(9 - part);
		sample(10 + part);
		scratch_file(part ? "threads/data.1" : "threads/data.0", file.bytes, file.size);
	}
	ck_assert_int_eq(perf_reader_open(folder, &reader, &err), 0);
	next(PERF_KIND_MAP, 7);
	for (uint64_t time = 8; time <= 11; time++)
		next_sample(time, 0, 10);
	ends(NULL);
	ck_assert(perf_reader_progress(reader) == 1);
}
END_TEST

START_TEST(every_cut_is_noticed)
{
	make_file_mode(_i);
	for (size_t size = 0; size < file.size; size++) {
		if (perf_reader_open_memory(file.bytes, size, &reader, &err) == -EBADMSG)
			continue;
		while (perf_reader_next(reader, &item))
			ck_assert_str_eq(item.map.path, "/bin/ls");
		ends("cut");
		close_file();
	}
}
END_TEST

START_TEST(damage_costs_only_what_it_touches)
{
	start_pipe(_i);
	event(1, 0, PLAIN, 0);
	RECORD(PERF_RECORD_SAMPLE, 1);
	sample(1);
	open_file();
	next_sample(1, 0, 10);
	ends("1 of its records");
	close_file();
	sample(2);
	file.size -= 3;
	open_file();
	next_sample(1, 0, 10);
	ends("cut short");
}
END_TEST

START_TEST(another_kind_of_file_is_refused_by_name)
{
	const char *path = scratch_file("notes.txt", "a list of things to buy", 23);

	ck_assert_int_eq(perf_reader_open(path, &reader, &err), -EBADMSG);
	ck_assert_ptr_nonnull(strstr(err.message, "notes.txt is not a perf.data"));
}
END_TEST

START_TEST(events_are_known_by_attr_or_by_name)
{
	struct perf_event_attr raw = { .type = PERF_TYPE_RAW };
	struct perf_event_attr hybrid = { .config = 8ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS };

	ck_assert_int_eq(perf_event_meaning(&hybrid, "x"), PERF_MEANS_INSTRUCTIONS);
	ck_assert_int_eq(perf_event_meaning(&raw, "cpu_atom/cycles/P"), PERF_MEANS_CYCLES);
	ck_assert_int_eq(perf_event_meaning(&raw, "cycles/period=9/"), PERF_MEANS_CYCLES);
	ck_assert_int_eq(perf_event_meaning(&raw, "inst_retired.any:pp"), PERF_MEANS_INSTRUCTIONS);
	ck_assert_int_eq(perf_event_meaning(&raw, "inst_retired:nop"), PERF_MEANS_OTHER);
	ck_assert_int_eq(perf_event_meaning(&raw, "topdown-slots"), PERF_MEANS_SLOTS);
}
END_TEST

static struct perf_writer *open_writer(const char *path)
{
	struct perf_event_attr attr = { PERF_TYPE_RAW, .sample_type = PLAIN, .sample_id_all = 1 };
	struct perf_event events[] = {
		{ "first", .attr = attr, .ids = (uint64_t[]){ 8, 9 }, .n_ids = 2 },
		{ "MY_EVENT:MASK", .attr = attr, .ids = (uint64_t[]){ 1 }, .n_ids = 1 },
	};
	struct perf_writer *writer;

	ck_assert_int_eq(perf_writer_open(path, events, 2, NULL, 0, &writer, &err), 0);
	return writer;
}

static void write_sample(struct perf_writer *writer, uint64_t time)
{
	file.size = 0;
	sample(time);
	perf_writer_add(writer, file.bytes);
}

/* More than the reader's queue holds, with no end of round between. */
START_TEST(what_was_flushed_reads_back_while_the_writer_is_open)
{
	const uint64_t samples = 700000;
	const char *path = scratch_path("perf.data");
	struct perf_writer *writer = open_writer(path);
	uint64_t in_order = 0;
	struct stat status;
	size_t count;

	for (uint64_t time = 2; time < 2 + samples; time++)
		write_sample(writer, time ^ 1);
	ck_assert_int_eq(perf_writer_flush(writer, &err), 0);
	for (int i = 0; i < 10000; i++)
		write_sample(writer, 1);
	ck_assert(!stat(path, &status) && (status.st_mode & 0777) == 0600);
	ck_assert_int_eq(perf_reader_open(path, &reader, &err), 0);
	ck_assert_str_eq(perf_reader_events(reader, &count)[1].name, "MY_EVENT:MASK");
	while (perf_reader_next(reader, &item) && item.time == 2 + in_order && item.event == 1)
		in_order++;
	ck_assert_uint_eq(in_order, samples);
	ends(NULL);
	ck_assert_int_eq(perf_writer_close(writer, &err), 0);
}
END_TEST

START_TEST(a_failed_write_is_reported_and_keeps_the_last_flush)
{
	const char *path = scratch_path("perf.data");
	struct perf_writer *writer = open_writer(path);
	struct rlimit before;

	write_sample(writer, 1);
	ck_assert_int_eq(perf_writer_flush(writer, &err), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, before.rlim_max });
	for (int i = 0; i < 1000; i++)
		write_sample(writer, 2);

	int rc = perf_writer_close(writer, &err);

	setrlimit(RLIMIT_FSIZE, &before);
	ck_assert_int_eq(rc, -EFBIG);
	ck_assert_ptr_nonnull(strstr(err.message, "perf.data"));
	ck_assert_int_eq(perf_reader_open(path, &reader, &err), 0);
	next_sample(1, 1, 10);
	ends(NULL);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("perf.data");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, NULL, close_file);
	tcase_add_loop_test(tests, items_come_in_time_order_across_rounds, 0, 2);
	tcase_add_loop_test(tests, a_sample_yields_its_chain_and_payload, 0, 2);
	tcase_add_loop_test(tests, group_reads_become_deltas_for_each_thread, 0, 2);
	tcase_add_loop_test(tests, a_loss_told_twice_counts_once, 0, 2);
	tcase_add_loop_test(tests, compressed_records_may_straddle_their_wrappers, 0, 2);
	tcase_add_loop_test(tests, file_mode_gives_names_facts_and_build_ids, 0, 2);
	tcase_add_loop_test(tests, every_cut_is_noticed, 0, 2);
	tcase_add_loop_test(tests, damage_costs_only_what_it_touches, 0, 2);
	tcase_add_test(tests, the_files_of_a_folder_are_merged);
	tcase_add_test(tests, another_kind_of_file_is_refused_by_name);
	tcase_add_test(tests, events_are_known_by_attr_or_by_name);
	tcase_add_test(tests, what_was_flushed_reads_back_while_the_writer_is_open);
	tcase_add_test(tests, a_failed_write_is_reported_and_keeps_the_last_flush);
	suite_add_tcase(suite, tests);
	return suite;
}
