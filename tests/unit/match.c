/* Which names of two builds a comparison takes for the same. */
#include "lib/analysis/diff/match.h"

#include <stdbool.h>

#include "lib/base/util.h"
#include "tests/unit/support.h"

static bool matches(char *(*key_of)(const char *), const char *a, const char *b)
{
	CLEANUP(freep) char *first = key_of(a);
	CLEANUP(freep) char *second = key_of(b);

	return !strcmp(first, second);
}

START_TEST(names_match_across_builds)
{
	ck_assert(matches(match_component, "libssl.so.1.1", "libssl.so.3"));
	ck_assert(matches(match_component, "libpython3.9.so.1.0", "libpython3.11.so.1.0"));
	ck_assert(matches(match_component, "libdb-5.3.so", "libdb-6.0.so"));
	ck_assert(matches(match_component, "libz-a147dcb0.so.1", "libz-00ff17ce.so.1"));
	ck_assert(!matches(match_component, "libpart1.so", "libpart2.so"));
	ck_assert(matches(match_symbol, "parse.isra.0", "parse.constprop.3"));
	ck_assert(matches(match_symbol, "ucol_open_67", "ucol_open_72"));
	ck_assert(matches(match_symbol, "_ZN1a1b17h0123456789abcdefE",
			  "_ZN1a1b17hfedcba9876543210E"));
	ck_assert(!matches(match_symbol, "Cache.coldStart", "Cache"));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("match");
	TCase *tests = tcase_create("match");

	tcase_add_test(tests, names_match_across_builds);
	suite_add_tcase(suite, tests);
	return suite;
}
