/* What can be tested of the perf events without the kernel's help. */
#include <errno.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/perf/counter.h"
#include "sampler/perf/event_plan.h"
#include "sampler/perf/event_presets.h"
#include "sampler/perf/pfm.h"
#include "sampler/perf/ring.h"
#include "tests/unit/support.h"

static event_plan plan;
static struct error err;

/* The plan's names, with "+" before one that joins the group before it and " " before others. */
static void expect_plan(const char *list, const char *expected)
{
	char names[1024] = "";

	ck_assert_int_eq(event_plan_make(&plan, list, &err), 0);
	vec_each(event, &plan)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%c%s",
			 event->follower ? '+' : ' ', event->name);
	ck_assert_str_eq(names + 1, expected);
	event_plan_free(&plan);
}

START_TEST(named_events_add_to_the_defaults_and_none_comes_twice)
{
	expect_plan(NULL, "task-clock page-faults cycles instructions cache-misses branch-misses");
	expect_plan("{cpu-clock,cycles,instructions},faults,r1a,faults",
		    "task-clock cycles+instructions faults r1a cache-misses branch-misses");
}
END_TEST

static const char *const bad_lists[][2] = {
	{ "cycles,nonesuch", "'nonesuch'" },
	{ "cycles:k", "only user mode" },
	{ "", "A,B" },
	{ "cycles,", "A,B" },
	{ "{cycles", "A,B" },
	{ "cycles}", "A,B" },
	{ "{{cycles}}", "A,B" },
	{ "{cache}", "'cache'" },
};

START_TEST(a_bad_list_is_refused_with_its_fault)
{
	ck_assert_int_eq(event_plan_make(&plan, bad_lists[_i][0], &err), -EINVAL);
	ck_assert_msg(strstr(err.message, bad_lists[_i][1]), "%s", err.message);
	event_plan_free(&plan);
}
END_TEST

/* libpfm4 has tables only for the architecture that it was built for. */
static bool is_foreign(const char *pmu)
{
#ifdef __aarch64__
	return strncmp(pmu, "arm_", 4) != 0;
#else
	return !strncmp(pmu, "arm_", 4);
#endif
}

static uint64_t encode_for(const char *pmu, const char *source)
{
	bool anywhere = strstr(source, "::") || source[0] == 'r';
	CLEANUP(freep)
	char *name = anywhere ? mem_string(source) : mem_format("%s::%s", pmu, source);
	struct perf_event_attr attr = { 0 };

	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	if (anywhere || !is_foreign(pmu))
		ck_assert_msg(!event_encode(name, &attr, &err), "%s", err.message);
	return attr.config;
}

START_TEST(every_preset_encodes_for_each_of_its_cpus)
{
	for (const struct preset_variant *variant = presets[_i].variants;; variant++) {
		CLEANUP(freep) char *pmus = mem_string(variant->pmus ? variant->pmus : "other");

		for (char *rest = pmus, *pmu; (pmu = strsep(&rest, " "));) {
			ck_assert_ptr_eq(preset_events(&presets[_i], pmu), variant->events);
			for (const struct preset_event *event = variant->events; event->name;
			     event++)
				encode_for(pmu, event->source);
		}
		if (!variant->pmus)
			break;
	}
}
END_TEST

/* Event numbers and unit masks, as in the vendors' manuals. */
static const struct {
	const char *preset, *pmu, *name;
	uint64_t config;
} encodings[] = {
#ifdef __x86_64__
	{ "topdown", "skl", "topdown-frontend", 0x019c },
	{ "topdown", "skx", "topdown-retiring", 0x02c2 },
	{ "topdown", "icl", "topdown-slots", 0x01a4 },
	{ "topdown", "spr", "topdown-backend", 0x02a4 },
	{ "topdown", "spr", "topdown-slots", 0x01a4 },
	{ "topdown", "spr", "topdown-retiring", 0x02c2 },
	{ "topdown", "amd64_fam19h_zen4", "topdown-frontend", 0x1000001a0 },
	{ "topdown", "amd64_fam19h_zen4", "topdown-backend", 0x100001ea0 },
	{ "cache", "icx", "LLC-load-misses", 0x20d1 },
	{ "cache", "amd64_fam19h_zen3", "LLC-load-misses", 0x4843 },
	{ "frontend", "skl", "L2-code-misses", 0x2424 },
	{ "branch", "amd64_fam17h_zen2", "indirect-branch-misses", 0xca },
#endif
	{ "topdown", "arm_v1", "topdown-backend", 0x3d },
	{ "frontend", "arm_n1", "iTLB-load-misses", 0x10004 },
};

START_TEST(presets_have_the_documented_encodings)
{
	const struct preset_event *event =
		preset_events(preset_find(encodings[_i].preset), encodings[_i].pmu);

	while (strcmp(event->name, encodings[_i].name) != 0)
		event++;
	/* The kernel sets the enable, interrupt and mode bits of a raw x86 event itself. */
	ck_assert_uint_eq(encode_for(encodings[_i].pmu, event->source) & ~0x530000ULL,
			  encodings[_i].config & ~0x530000ULL);
}
END_TEST

static void expect_scaled(uint64_t running_ns, uint64_t due_ns, int64_t count, int64_t ppm)
{
	int64_t got_count, got_ppm;

	counter_scale((struct counter_reading){ running_ns ? 1000 : 0, 0, running_ns }, due_ns,
		      &got_count, &got_ppm);
	ck_assert_int_eq(got_count, count);
	ck_assert_int_eq(got_ppm, ppm);
}

START_TEST(only_a_counter_that_shared_the_pmu_is_scaled)
{
	expect_scaled(250000, 1000000, 4000, 250000);
	expect_scaled(999900, 1000000, 1000, 1000000);
	expect_scaled(1000100, 1000000, 1000, 1000000);
	expect_scaled(0, 1000000, 0, 0);
	expect_scaled(0, 0, 0, 1000000);
}
END_TEST

START_TEST(a_hybrid_cpu_has_a_pmu_for_each_kind_of_core)
{
	static const char *const folders[] = {
		"bus",
		"bus/event_source",
		"bus/event_source/devices",
		"bus/event_source/devices/big",
		"bus/event_source/devices/small",
	};
	struct cpus cpus;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		scratch_folder(folders[i]);
	scratch_file("bus/event_source/devices/big/cpus", "0-2,8\n", 6);
	cpus_read(&cpus, scratch_path("."));
	ck_assert(cpus.online.n > 0 && cpus.hybrid.n == 0);
	cpus_free(&cpus);
	scratch_file("bus/event_source/devices/small/cpus", "3\n", 2);
	scratch_file("bus/event_source/devices/small/type", "10\n", 3);
	cpus_read(&cpus, scratch_path("."));
	ck_assert_uint_eq(cpus.hybrid.n, 2);
	ck_assert_uint_eq(cpus.hybrid.at[0].cpus.n, 4);
	ck_assert_mem_eq(cpus.hybrid.at[0].cpus.at, ((int[]){ 0, 1, 2, 8 }), 4 * sizeof(int));
	ck_assert_str_eq(cpus.hybrid.at[1].name, "small");
	ck_assert_uint_eq(cpus.hybrid.at[1].type, 10);
	cpus_free(&cpus);
}
END_TEST

START_TEST(a_record_that_wraps_comes_whole)
{
	struct perf_event_mmap_page control = { .data_head = 72 };
	uint64_t data[4] = { 22, 0, 0, 11 }, spare[8];
	struct ring ring = { &control, (uint8_t *)data, sizeof(data), 48, 48 };

	memcpy(&data[2], &(struct perf_event_header){ .size = 24 }, 8);
	ck_assert_ptr_null(ring_peek(&ring, spare));
	ring_refresh(&ring);

	const uint64_t *record = ring_peek(&ring, spare);

	ck_assert(record[1] == 11 && record[2] == 22);
	ring_skip(&ring, record);
	ring_release(&ring);
	ck_assert_uint_eq(control.data_tail, 72);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("planning perf events");
	TCase *tests = tcase_create("all");
	int n_presets = 0;

	while (presets[n_presets].name)
		n_presets++;
	tcase_add_test(tests, named_events_add_to_the_defaults_and_none_comes_twice);
	tcase_add_loop_test(tests, a_bad_list_is_refused_with_its_fault, 0, ARRAY_SIZE(bad_lists));
	tcase_add_loop_test(tests, every_preset_encodes_for_each_of_its_cpus, 0, n_presets);
	tcase_add_loop_test(tests, presets_have_the_documented_encodings, 0, ARRAY_SIZE(encodings));
	tcase_add_test(tests, only_a_counter_that_shared_the_pmu_is_scaled);
	tcase_add_test(tests, a_hybrid_cpu_has_a_pmu_for_each_kind_of_core);
	tcase_add_test(tests, a_record_that_wraps_comes_whole);
	suite_add_tcase(suite, tests);
	return suite;
}
