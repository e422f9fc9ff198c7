/* Views and renderers, on a made-up recording. */
#include <errno.h>
#include <jansson.h>
#include <locale.h>

#include "lib/base/error.h"
#include "report/page/arrange.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/page/view.h"
#include "report/render/render.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define HOSTILE "evil\n\033[2J\xff'$(x)"
#define MANGLED "_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE5clearEv"
#define CALLS 40

#define assert_has(text, part) \
	ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.1500s", part, text)

/* 600 ms asleep in a library with a hostile name, 300 ms in liba, 100 ms in main. */
static void make_recording(void)
{
	made_run(true);
	MADE(FACT, fact, "arg", HOSTILE);
	MADE(OBJECT, object, MADE_LIBB, 0, HOSTILE, "/made/libb.so", "");
	for (int i = 0; i < 5; i++) {
		CLEANUP(freep) char *text = mem_format("%d: %0150d " HOSTILE, i, 0);

		MADE(NOTE, note, NOTE_WARNING, text);
	}
	made_thread(1, HOSTILE);
	made_site(2, MADE_MAIN, MADE_LIBB, HOSTILE);
	made_site(3, MADE_MAIN, MADE_LIBA, MANGLED);
	made_samples(1, MADE_MAIN, 0, 100 * MS);
	made_samples(1, MADE_LIBA, 100 * MS, 400 * MS);
	made_mark(1, 3, 100 * MS);
	made_epoch(1000 * MS);
	made_calls(1, MADE_ROOT, 0, 100 * MS);
	made_calls(1, 2, 1, 600 * MS);
	made_calls(1, 3, 1234567, 300 * MS);
	MADE(OFF_CPU, off_cpu, 1, 2, .blocked_ns = 600 * MS, .blocks = 1);
	for (int id = 4; id < CALLS + 2; id++) {
		CLEANUP(freep) char *symbol = mem_format("small_%d", id);

		made_site(id, MADE_LIBA, MADE_LIBC, symbol);
		MADE(CALLS, calls, 1, id, .count = id);
	}
	made_run_end(1000 * MS, 0);
}

static char *shown(const struct view *view, const char *value, const struct arrangement *how,
		   bool json)
{
	const char *input = made_close();
	struct given_flag flag = { &view->flag, value };
	CLEANUP(shelf_release) shelf inputs = { 0 };
	struct request request = { .inputs = { &input, 1, 1 },
				   .flags = { &flag, 1, 1 },
				   .shelf = &inputs,
				   .load = profile_load };
	CLEANUP(page_release) struct page page = { 0 };
	struct error err;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ck_assert_msg(view->build(&request, &page, &err) == 0, "%s", err.message);
	ck_assert(!how || page_arrange(&page, how, &err) == 0);
	if (json)
		render_json(&page, out);
	else
		render_text(&page, &(struct text_style){ .width = 80 }, out);
	fclose(out);
	return text;
}

static json_t *as_json(const struct view *view, const char *value, const struct arrangement *how)
{
	CLEANUP(freep) char *text = shown(view, value, how, true);
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	ck_assert_int_eq(json_integer_value(json_object_get(root, "schema")), 1);
	ck_assert(json_is_array(json_object_get(root, "warnings")));
	return root;
}

static json_t *field(json_t *root, const char *table, size_t row, const char *key)
{
	return json_object_get(json_array_get(json_object_get(root, table), row), key);
}

START_TEST(summary_fits_one_screen)
{
	make_recording();

	CLEANUP(freep) char *text = shown(&summary_view, "", NULL, false);
	int lines = 0;

	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	ck_assert_int_le(lines, 23);
	assert_has(text, "1.00 s wall, 1 thread");
	assert_has(text, "1,234,567");
	assert_has(text, "::clear");
	assert_has(text, "more remarks: --info");
	assert_has(text, "--component=$'evil\\x0a\\x1b[2J\\xff\\x27$(x)'");
}
END_TEST

static const struct view *const plain_views[] = {
	&summary_view,   &vs_perf_view, &calls_view,    &flow_view,   &functions_view,
	&component_view, &threads_view, &counters_view, &stacks_view, &info_view,
};

START_TEST(hostile_names_stay_text_within_80_columns)
{
	const struct view *view = plain_views[_i];
	const char *value = view == &component_view ? "evil" : "";

	make_recording();

	CLEANUP(freep) char *text = shown(view, value, NULL, false);
	json_auto_t *root = as_json(view, value, NULL);

	assert_has(json_string_value(json_array_get(json_object_get(root, "warnings"), 0)),
		   "evil\n\033[2J\\xff");
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		ck_assert_msg(strlen(line) <= 80 || strstr(line, "scaler-report -i"), "%s", line);
		for (; *line; line++)
			ck_assert(*line >= ' ' && *line <= '~');
	}
}
END_TEST

START_TEST(json_has_every_call_and_nulls)
{
	make_recording();

	json_auto_t *root = as_json(&summary_view, "", NULL);

	ck_assert_uint_eq(json_array_size(json_object_get(root, "calls")), CALLS);
	ck_assert_str_eq(json_string_value(field(root, "calls", 1, "symbol")), MANGLED);
	ck_assert_int_eq(json_integer_value(field(root, "calls", 1, "count")), 1234567);
	ck_assert_str_eq(json_string_value(field(root, "calls", 2, "timing")), "none");
	ck_assert(json_is_null(field(root, "calls", 2, "total_ns")));
	ck_assert(json_is_null(field(root, "components", 0, "ipc")));
	ck_assert_int_eq(json_integer_value(field(root, "events", 0, "period")), 400 * MS);
	ck_assert(json_is_true(json_object_get(json_object_get(root, "run"), "complete")));
}
END_TEST

START_TEST(vs_perf_says_why_the_ranking_differs)
{
	make_recording();

	CLEANUP(freep) char *text = shown(&vs_perf_view, "", NULL, true);

	assert_has(text,
		   "is 1st by time, but perf ranks it 3rd, below liba.so.1: 100% of its 600 ms "
		   "is off the CPU");
	/* main's 100 samples are within 19.6%, and (19.6 / 5)^2 is 15.4. */
	assert_has(text, "perf would need 16 runs like this one to pin its top 2 components");
}
END_TEST

START_TEST(separate_perf_data_is_matched_by_file)
{
	make_recording();

	json_auto_t *root = as_json(&vs_perf_view, scratch_path("made/perf.data"), NULL);

	ck_assert_str_eq(json_string_value(field(root, "vs_perf", 1, "component")), "liba.so.1");
	ck_assert_int_eq(json_integer_value(field(root, "vs_perf", 1, "sampled_ns")), 300 * MS);
	ck_assert_uint_eq(json_array_size(json_object_get(root, "vs_perf")), 4);
}
END_TEST

START_TEST(rows_are_filtered_sorted_and_limited)
{
	const struct arrangement how = { "count", "libc*:small_1?", true, true, 3 };

	make_recording();

	json_auto_t *root = as_json(&calls_view, "", &how);
	json_auto_t *readable =
		as_json(&calls_view, "", &(struct arrangement){ .filter = "::clear" });

	ck_assert_uint_eq(json_array_size(json_object_get(root, "calls")), 3);
	ck_assert_str_eq(json_string_value(field(root, "calls", 0, "symbol")), "small_10");
	ck_assert_uint_eq(json_array_size(json_object_get(readable, "calls")), 1);
}
END_TEST

START_TEST(unknown_sort_column_is_refused_with_the_known_ones)
{
	static const struct column columns[] = { { .key = "self_ns", .title = "Self" }, { 0 } };
	CLEANUP(page_release) struct page page = { 0 };
	struct error err;

	page_table(&page, "rows", columns);
	ck_assert_int_eq(page_arrange(&page, &(struct arrangement){ .sort = "x" }, &err), -EINVAL);
	assert_has(err.message, "it has self_ns");
}
END_TEST

START_TEST(numbers_have_three_digits_and_a_unit)
{
	int64_t ns;

	ck_assert(!strcmp(format_ns(999600).text, "1.00 ms"));
	ck_assert(!strcmp(format_ns(-12.34e3).text, "-12.3 us"));
	ck_assert(!strcmp(format_ns(2.44).text, "2.4 ns"));
	ck_assert(!strcmp(format_ns(7200e9).text, "7200 s"));
	ck_assert(!strcmp(format_count(123456).text, "123,456"));
	ck_assert(parse_duration("1.5", &ns) && ns == 1500 * MS);
	ck_assert(parse_duration("20ms", &ns) && ns == 20 * MS);
	ck_assert(!parse_duration("-1s", &ns) && !parse_duration("nan", &ns));
	ck_assert(!parse_duration("ms", &ns) && !parse_duration("3 weeks", &ns));
}
END_TEST

static const struct {
	const char *name;
	size_t width;
	const char *wanted;
} shortenings[] = {
	{ "map<int, list<char> >::find", 25, "map<int, list<> >::find" },
	{ "map<int, list<char> >::find", 15, "map<>::find" },
	{ "std::basic_ostream<char>::operator<<", 32, "std::basic_ostream<>::operator<<" },
	{ "llvm::detail::Pass::run", 12, "..Pass::run" },
	{ "<Vec<u8> as Drop>::drop", 21, "<Vec<> as Drop>::drop" },
	{ "sqlite3_prepare_statement_v2", 17, "sqlite3_p..ent_v2" },
};

START_TEST(long_symbols_keep_what_names_them)
{
	CLEANUP(freep) char *got = symbol_shortened(shortenings[_i].name, shortenings[_i].width);

	ck_assert_str_eq(got, shortenings[_i].wanted);
}
END_TEST

START_TEST(wide_characters_are_kept_whole_and_reordering_ones_escaped)
{
	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));

	CLEANUP(freep) char *printable = name_printable("\u65e5\u672c\xe2\x80\xae\xc2\x9b");
	CLEANUP(freep) char *cut = name_shortened("\u65e5\u672c\u8a9e\u65e5\u672c\u8a9e", 7);

	ck_assert_str_eq(printable, "\u65e5\u672c\\xe2\\x80\\xae\\xc2\\x9b");
	ck_assert_str_eq(cut, "\u65e5..\u8a9e");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("report");
	TCase *tests = tcase_create("report");

	tcase_add_test(tests, summary_fits_one_screen);
	tcase_add_loop_test(tests, hostile_names_stay_text_within_80_columns, 0,
			    ARRAY_SIZE(plain_views));
	tcase_add_test(tests, json_has_every_call_and_nulls);
	tcase_add_test(tests, vs_perf_says_why_the_ranking_differs);
	tcase_add_test(tests, separate_perf_data_is_matched_by_file);
	tcase_add_test(tests, rows_are_filtered_sorted_and_limited);
	tcase_add_test(tests, unknown_sort_column_is_refused_with_the_known_ones);
	tcase_add_test(tests, numbers_have_three_digits_and_a_unit);
	tcase_add_loop_test(tests, long_symbols_keep_what_names_them, 0, ARRAY_SIZE(shortenings));
	tcase_add_test(tests, wide_characters_are_kept_whole_and_reordering_ones_escaped);
	suite_add_tcase(suite, tests);
	return suite;
}
