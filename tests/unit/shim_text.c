#include <fnmatch.h>

#include "interpose/base/freestanding.h"
#include "lib/base/util.h"
#include "tests/unit/support.h"

static void compose(char *out, size_t size, const char *const parts[], size_t count, unsigned *seed)
{
	struct builder text = { .text = out, .size = size };

	builder_add(&text, "");
	for (int left = rand_r(seed) % 6; left > 0; left--)
		builder_add(&text, parts[rand_r(seed) % count]);
}

START_TEST(globs_match_as_fnmatch_does)
{
	static const char *const glob_parts[] = { "a",    "b",     "*",    "?",   "[ab]",
						  "[!a]", "[a-c]", "[]a]", "\\*", "." };
	static const char *const letters[] = { "a", "b", "c", "*", "]", "." };
	unsigned seed = 1, matches = 0;

	for (int i = 0; i < 200000; i++) {
		char glob[64], text[16];

		compose(glob, sizeof(glob), glob_parts, ARRAY_SIZE(glob_parts), &seed);
		compose(text, sizeof(text), letters, ARRAY_SIZE(letters), &seed);
		bool expected = fnmatch(glob, text, 0) == 0;

		if (text_matches(glob, text) != expected)
			ck_abort_msg("'%s' against '%s' should give %d", glob, text, expected);
		matches += expected;
	}
	ck_assert_uint_gt(matches, 10000);
}
END_TEST

START_TEST(builder_keeps_what_fitted)
{
	char buffer[8];
	struct builder text = BUILDER_OVER(buffer);

	builder_add(&text, "1234");
	builder_add(&text, "567");
	ck_assert(!text.overflowed);
	builder_add(&text, "8");
	ck_assert(text.overflowed);
	ck_assert_str_eq(buffer, "1234567");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("shim_text");
	TCase *tests = tcase_create("shim_text");

	tcase_add_test(tests, globs_match_as_fnmatch_does);
	tcase_add_test(tests, builder_keeps_what_fitted);
	suite_add_tcase(suite, tests);
	return suite;
}
