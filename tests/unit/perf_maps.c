#include <stdlib.h>

#include "lib/formats/perfdata/maps.h"
#include "tests/unit/support.h"

static struct maps *maps;

static void create(void)
{
	maps = maps_new();
}

static void destroy(void)
{
	maps_free(maps, free);
}

static struct mapped_file *map(uint32_t pid, uint64_t start, uint64_t size, uint64_t offset,
			       const char *path)
{
	struct perf_item item = { PERF_KIND_MAP, pid, pid,
				  .map = { start, size, offset, true, path, "", 0 } };

	return maps_update(maps, &item);
}

static void task(enum perf_kind kind, uint32_t pid, uint32_t tid, uint32_t parent)
{
	maps_update(maps, &(struct perf_item){ kind, pid, tid, .task = { parent, parent } });
}

static void expect(uint32_t pid, uint64_t address, const char *path, uint64_t offset)
{
	uint64_t found = 0;
	const struct mapped_file *file = maps_find(maps, pid, address, &found);

	ck_assert_pstr_eq(file ? file->path : NULL, path);
	ck_assert_uint_eq(found, offset);
}

START_TEST(a_new_map_cuts_into_older_ones)
{
	map(1, 1000, 1000, 50, "/a");
	map(1, 1400, 100, 0, "/b");
	expect(1, 999, NULL, 0);
	expect(1, 1399, "/a", 449);
	expect(1, 1400, "/b", 0);
	expect(1, 1500, "/a", 550);
	expect(1, 2000, NULL, 0);
	map(1, 900, 700, 0, "/c");
	expect(1, 1450, "/c", 550);
	expect(1, 1600, "/a", 650);
}
END_TEST

START_TEST(an_executable_keeps_the_code_that_it_moves_to_anonymous_memory)
{
	map(1, 1000, 1000, 50, "/app");
	map(1, 3000, 1000, 0, "/unloaded.so");
	task(PERF_KIND_FORK, 2, 2, 1);
	map(2, 1200, 400, 0, "//anon");
	map(2, 3200, 400, 0, "//anon");
	expect(2, 1300, "/app", 350);
	expect(2, 3300, "//anon", 3300);
}
END_TEST

START_TEST(random_maps_agree_with_a_flat_table)
{
	static const char *const paths[] = { "/a", "/b", "/c" };
	struct {
		const char *path;
		uint64_t offset;
	} flat[300] = { 0 };
	unsigned seed = 1;

	for (int round = 0; round < 200; round++) {
		unsigned start = rand_r(&seed) % 250, size = rand_r(&seed) % 50;

		map(1, start, size, round, paths[round % 3]);
		for (unsigned i = 0; i < size; i++) {
			flat[start + i].path = paths[round % 3];
			flat[start + i].offset = round + i;
		}
		for (unsigned i = 0; i < 300; i++)
			expect(1, i, flat[i].path, flat[i].offset);
	}
}
END_TEST

START_TEST(a_child_has_a_copy_until_it_calls_exec)
{
	map(1, 100, 10, 0, "/a");
	task(PERF_KIND_FORK, 2, 2, 1);
	map(1, 200, 10, 0, "/b");
	expect(2, 105, "/a", 5);
	expect(2, 205, NULL, 0);
	maps_update(maps, &(struct perf_item){ PERF_KIND_COMM, 2, 2, .comm = { "x", true } });
	expect(2, 105, NULL, 0);
	expect(1, 105, "/a", 5);
}
END_TEST

static void outlive_many_processes(void)
{
	for (uint32_t pid = 100; pid < 1100; pid++) {
		task(PERF_KIND_FORK, pid, pid, 1);
		task(PERF_KIND_EXIT, pid, pid, 1);
	}
}

START_TEST(a_process_lasts_as_long_as_its_last_thread)
{
	map(1, 100, 10, 0, "/a");
	task(PERF_KIND_FORK, 1, 2, 1);
	task(PERF_KIND_EXIT, 1, 1, 0);
	outlive_many_processes();
	expect(1, 100, "/a", 0);
	task(PERF_KIND_EXIT, 1, 2, 0);
	expect(1, 100, "/a", 0);
	outlive_many_processes();
	expect(1, 100, NULL, 0);
}
END_TEST

START_TEST(files_are_told_apart_by_path_and_build_id)
{
	struct perf_item rebuilt = { PERF_KIND_MAP, 3, 3,
				     .map = { 0, 10, 0, true, "/a", "ab", 0 } };
	struct mapped_file *file = map(1, 100, 10, 0, "/a");

	file->user = malloc(1);
	ck_assert_ptr_eq(map(2, 500, 10, 0, "/a"), file);
	ck_assert_ptr_ne(maps_update(maps, &rebuilt), file);
	map(1, 7000, 10, 123, "//anon");
	expect(1, 7005, "//anon", 7005);
	map(PERF_UNKNOWN, 9000, UINT64_MAX, 9000, "[kernel.kallsyms]_text");
	expect(PERF_UNKNOWN, 9001, "[kernel.kallsyms]", 9001);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("perf maps");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, create, destroy);
	tcase_add_test(tests, a_new_map_cuts_into_older_ones);
	tcase_add_test(tests, an_executable_keeps_the_code_that_it_moves_to_anonymous_memory);
	tcase_add_test(tests, random_maps_agree_with_a_flat_table);
	tcase_add_test(tests, a_child_has_a_copy_until_it_calls_exec);
	tcase_add_test(tests, a_process_lasts_as_long_as_its_last_thread);
	tcase_add_test(tests, files_are_told_apart_by_path_and_build_id);
	suite_add_tcase(suite, tests);
	return suite;
}
