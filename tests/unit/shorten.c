#include "lib/symbols/shorten.h"

#include <string.h>

#include "lib/base/util.h"
#include "tests/unit/support.h"

static const struct {
	const char *name, *brief;
} names[] = {
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
	{ "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc@plt",
	  "std::string::append@plt" },
	{ "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC2ERKS4_", "std::string::string" },
	{ "_ZNSt3__112basic_stringIwNS_11char_traitsIwEENS_9allocatorIwEEED1Ev",
	  "std::wstring::~wstring" },
	{ "_ZNSt7__cxx1112basic_stringIDsSt11char_traitsIDsESaIDsEE5clearEv",
	  "std::basic_string::clear" },
	{ "_ZNSt6chrono3_V212steady_clock3nowEv", "std::chrono::steady_clock::now" },
	{ "_ZN4shop4nameB5cxx11Ev", "shop::name" },
	{ "_ZN12_GLOBAL__N_14Till3addEi.isra.0", "Till::add" },
	{ "_ZN3foo3barEi.cold", "foo::bar.cold" },
	{ "_ZThn8_N12_GLOBAL__N_11A1fEv", "non-virtual thunk to A::f" },
	/* Operators */
	{ "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<" },
	{ "_ZN1AIiEltERKS0_", "A::operator<" },
	{ "_ZN1AIiEptEv", "A::operator->" },
	{ "_ZNKSt4lessIiEclERKiS2_", "std::less::operator()" },
	{ "_ZN1AIiEixEm", "A::operator[]" },
	{ "_Znam", "operator new[]" },
	{ "_ZNK1AcvSt6vectorIiSaIiEEEv", "A::operator std::vector" },
	{ "pick<(1)<(2), &A::operator> >::run", "pick::run" },
	/* Lambdas, as GCC, clang and DWARF have them */
	{ "_ZZ4mainENKUliE_clEi", "main::{lambda}" },
	{ "_ZZNK1A3runEiENKUlvE0_clEv", "A::run::{lambda#2}" },
	{ "_ZZ4mainENK3$_3clEv", "main::{lambda}" },
	{ "main::{lambda}::operator()<std::pair<int, int> >", "main::{lambda}" },
	{ "std::__invoke<main()::<lambda(int)>&, int>", "std::__invoke" },
	/* Rust */
	{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write" },
	{ "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
	  "app::main::{closure}" },
	{ "_RNCNvCs1234_3app4mains_0", "app::main::{closure#1}" },
	{ "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "alloc::vec::Vec::drop" },
	{ "<&T as core::fmt::Debug>::fmt", "core::fmt::Debug::fmt" },
	{ "<u32 as core::fmt::Display>::fmt", "u32::fmt" },
	{ "<[u8]>::reverse", "slice::reverse" },
	{ "<*const u8>::add", "pointer::add" },
	{ "core::slice::<impl [T]>::sort::<fn(u8) -> bool>", "core::slice::sort" },
	{ "app::{impl#3}::run<u8>", "app::run" },
	/* Other languages, and what cannot be parsed */
	{ "__shop_MOD_outer", "shop::outer" },
	{ "parse.constprop.0.isra.0", "parse" },
	{ "main.(*Server).serve.func1", "main.(*Server).serve.func1" },
	{ "Main.<init>", "Main.<init>" },
	{ "py::<module>:<string>", "py::<module>:<string>" },
	{ "[unknown]", "[unknown]" },
	{ "fn@0x1a40", "fn@0x1a40" },
	{ "open<int::f", "open<int::f" },
	{ "", "" },
};

START_TEST(a_name_is_as_a_reader_would_say_it)
{
	CLEANUP(freep) char *brief = shorten_name(names[_i].name);

	ck_assert_str_eq(brief, names[_i].brief);
}
END_TEST

START_TEST(endless_nesting_is_left_alone)
{
	static char name[1 << 16];

	memset(name, '<', sizeof(name) - 1);

	CLEANUP(freep) char *brief = shorten_name(name);

	ck_assert(strcmp(brief, name) == 0);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("shorten");
	TCase *tests = tcase_create("shorten");

	tcase_add_loop_test(tests, a_name_is_as_a_reader_would_say_it, 0, ARRAY_SIZE(names));
	tcase_add_test(tests, endless_nesting_is_left_alone);
	suite_add_tcase(suite, tests);
	return suite;
}
