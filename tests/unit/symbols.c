#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <zlib.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/recording.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/image.h"
#include "lib/symbols/mapping.h"
#include "lib/symbols/package.h"
#include "lib/symbols/source.h"
#include "sampler/names/namer.h"
#include "tests/unit/support.h"

#define SCAN_SIZE 0x4000 /* holds the code of every file here */

static struct error err;

static const char library[] = "int puts(const char *), putchar(int);\n"
			      "int first(void) { return puts(\"a\"); }\n"
			      "static int hidden(int n) { return putchar(n); }\n"
			      "int __last(int n) { return hidden(n) + 1; }\n"
			      "int last(int) __attribute__((weak, alias(\"__last\")));\n"
			      "int a_longer_last(int) __attribute__((alias(\"__last\")));\n"
			      "static void *pick(void) { return hidden; }\n"
			      "static int chosen(int) __attribute__((ifunc(\"pick\")));\n"
			      "int use(void) { return chosen(1); }\n"
			      "__asm__(\".text; .globl bare; bare: nop; nop; ret\");\n";

static void shell(const char *command)
{
	ck_assert_int_eq(chdir(scratch_path("")), 0);
	ck_assert_msg(system(command) == 0, "%s failed", command); /* NOLINT(cert-env33-c) */
}

static void build(const char *flags)
{
	CLEANUP(freep) char *command = mem_format("cc -shared -fPIC -o lib.so lib.c %s", flags);

	scratch_file("lib.c", library, strlen(library));
	shell(command);
}

/* The offset of a named function, or 0. Checks that no two functions overlap. */
static uint64_t offset_of(const char *path, const char *name)
{
	struct symbol symbol, last = { 0 };
	struct symbols *symbols;
	uint64_t found = 0;

	ck_assert_int_eq(symbols_open(path, "", &symbols, &err), 0);
	for (uint64_t offset = 0; offset < SCAN_SIZE; offset++) {
		if (!symbols_find(symbols, offset, &symbol))
			continue;
		if (offset >= last.offset + last.size)
			last = (struct symbol){ offset, symbol.size, symbol.name };
		ck_assert(symbol.offset == last.offset && symbol.size == last.size);
		if (strcmp(symbol.name, name) == 0)
			found = symbol.offset;
	}
	symbols_close(symbols);
	return found;
}

static const char *const layouts[] = {
	"",
	"-Wl,-z,now",
	"-fuse-ld=gold",
	"-fuse-ld=lld",
	"-fuse-ld=mold",
#ifdef __x86_64__
	"-fcf-protection -Wl,-z,ibtplt",
#endif
};

START_TEST(functions_and_plt_entries_are_named)
{
	build(layouts[_i]);
	ck_assert(offset_of("lib.so", "first") && offset_of("lib.so", "hidden"));
	ck_assert(offset_of("lib.so", "bare"));
	ck_assert(offset_of("lib.so", "last"));
	ck_assert(offset_of("lib.so", "puts@plt") && offset_of("lib.so", "putchar@plt"));
}
END_TEST

START_TEST(a_stripped_function_is_not_credited_to_its_neighbour)
{
	build("");

	uint64_t hidden = offset_of("lib.so", "hidden");
	CLEANUP(freep) char *name = mem_format("fn@0x%llx", (unsigned long long)hidden);

	shell("strip lib.so");
	ck_assert(offset_of("lib.so", "first"));
	ck_assert_uint_eq(offset_of("lib.so", name), hidden);
}
END_TEST

START_TEST(a_linked_debug_file_is_used_only_if_it_matches)
{
	build(_i ? "-Wl,--build-id=none" : "-Wl,--build-id");
	shell("mkdir .debug && objcopy --only-keep-debug lib.so .debug/lib.dbg && "
	      "objcopy --strip-all --add-gnu-debuglink=.debug/lib.dbg lib.so kept.so");
	ck_assert(offset_of("kept.so", "hidden"));
	build("-Wl,--build-id -fno-inline -O1");
	shell("objcopy --only-keep-debug lib.so .debug/lib.dbg");
	ck_assert(!offset_of("kept.so", "hidden"));
}
END_TEST

START_TEST(a_debug_file_is_found_by_build_id)
{
	struct stat status;

	build("-Wl,--build-id=0xabcdef01");
	shell("mkdir -p .build-id/ab && cp lib.so .build-id/ab/cdef01.debug && strip lib.so");

	Elf *elf = image_open("lib.so", &status);
	Elf *debug = image_open_debug_file(elf, "lib.so", ".");

	ck_assert_ptr_nonnull(debug);
	elf_end(debug);
	elf_end(elf);
}
END_TEST

START_TEST(a_wrong_file_is_refused)
{
	char id[BUILD_ID_TEXT_SIZE];
	struct symbols *symbols;

	build("-Wl,--build-id=0xabcdef01");
	symbols_build_id("lib.so", id);
	ck_assert_str_eq(id, "abcdef01");
	ck_assert_int_eq(symbols_open("lib.so", "abcdef02", &symbols, &err), -ESTALE);
	ck_assert_int_eq(symbols_open("lib.so", "abcdef0101", &symbols, &err), -ESTALE);
	ck_assert_int_eq(symbols_open("lib.c", "", &symbols, &err), -ENOEXEC);
	ck_assert_int_eq(symbols_open("/dev/zero", "", &symbols, &err), -ENOEXEC);
	ck_assert_int_eq(symbols_open("absent", "", &symbols, &err), -ENOENT);
	ck_assert_int_eq(symbols_open("lib.so", "abcdef010000", &symbols, &err), 0);
	symbols_close(symbols);
}
END_TEST

START_TEST(local_names_are_read_from_minidebuginfo)
{
	build("");
	shell("objcopy --only-keep-debug lib.so mini && xz mini && strip lib.so && "
	      "objcopy --add-section .gnu_debugdata=mini.xz lib.so");
	ck_assert(offset_of("lib.so", "hidden") && offset_of("lib.so", "first"));
}
END_TEST

static const struct {
	const char *folder, *file, *path;
} paths[] = {
	{ "/absent", "a.c", "/absent/a.c" },
	{ "/absent/build", "../src//./a.c", "/absent/src/a.c" },
	{ "/absent", "/other/a.c", "/other/a.c" },
	{ "./malloc", "./malloc/arena.c", "malloc/arena.c" },
	{ "./string", "../sysdeps/a.S", "sysdeps/a.S" },
	{ "", "../../a/../b.c", "../../b.c" },
};

START_TEST(a_source_file_has_one_spelling)
{
	CLEANUP(freep) char *path = source_path(paths[_i].folder, paths[_i].file);

	ck_assert_str_eq(path, paths[_i].path);
}
END_TEST

static const struct {
	const char *list, *debug;
} packages[] = {
	{ "libsqlite3-0:amd64.list", "libsqlite3-0-dbgsym" },
	{ "libc6:arm64.list", "libc6-dbg" },
	{ "libpython3.11-stdlib:amd64.list", "python3.11-dbg" },
	{ "openjdk-17-jre-headless:amd64.list", "openjdk-17-dbg" },
};

START_TEST(a_file_leads_to_its_debug_package)
{
	static const char list[] = "/lib\n/lib/a.so.1\n";

	scratch_file(packages[_i].list, list, strlen(list));

	CLEANUP(freep) char *found = package_with_symbols(scratch_path(""), "/usr/lib/a.so.1");

	ck_assert_str_eq(found, packages[_i].debug);
	ck_assert_ptr_null(package_with_symbols(scratch_path(""), "/usr/lib/a.so"));
}
END_TEST

START_TEST(the_vdso_has_names)
{
	ck_assert(offset_of("[vdso]", "clock_gettime") ||
		  offset_of("[vdso]", "__kernel_clock_gettime"));
}
END_TEST

static const struct {
	const char *linked, *brief, *full;
} names[] = {
	{ "main", "main", "main" },
	{ "i", "i", "i" },
	{ "_Zbroken", "_Zbroken", "_Zbroken" },
	{ "_ZN3foo3barEi", "foo::bar", "foo::bar(int)" },
	{ "_ZN3foo3barEi@plt", "foo::bar@plt", "foo::bar(int)@plt" },
	{ "_ZN3foo3barEi.cold", "foo::bar.cold", "foo::bar(int).cold" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write" },
	{ "_RNvCs1234_5mylib3foo", "mylib::foo", "mylib::foo" },
};

START_TEST(names_are_demangled)
{
	CLEANUP(freep) char *brief = demangle(names[_i].linked, DEMANGLE_SHORT);
	CLEANUP(freep) char *full = demangle(names[_i].linked, DEMANGLE_FULL);

	ck_assert_str_eq(brief, names[_i].brief);
	ck_assert_str_eq(full, names[_i].full);
}
END_TEST

START_TEST(a_name_that_would_explode_stays_mangled)
{
	char name[512] = "_Z1f1a1bIS_S_E";

	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		snprintf(name + strlen(name), 16, "S0_IS%c_S%c_E", *last, *last);

	CLEANUP(freep) char *text = demangle(name, DEMANGLE_FULL);

	ck_assert_str_eq(text, name);
}
END_TEST

static struct namer *start_namer(void)
{
	CLEANUP(fd_closep) int folder = open(scratch_path(""), O_RDONLY);
	struct namer *namer;

	shell("echo scaler recording 1 >format && touch calls");
	ck_assert_int_eq(namer_start(folder, &namer, &err), 0);
	return namer;
}

static void add_library(struct namer *namer, int64_t id)
{
	struct mapping mapping = { .path = scratch_path("lib.so"), .build_id = "" };

	ck_assert_int_eq(namer_object(namer, id, &mapping, &err), 0);
}

/* How many functions the names stream holds; each must have this name. */
static int count_names(const char *name)
{
	struct recording *recording;
	struct record record;
	int count = 0;

	ck_assert_int_eq(recording_open(".", &recording, &err), 0);
	while (recording_next(recording, RECORDING_NAMES, &record, &err) > 0) {
		if (record.kind != RECORD_FUNCTION)
			continue;
		ck_assert_str_eq(record.function.name, name);
		count++;
	}
	recording_close(recording);
	return count;
}

START_TEST(the_namer_writes_what_was_asked_once_and_soon)
{
	struct namer *namer = start_namer();

	build("");

	uint64_t hidden = offset_of("lib.so", "hidden");

	for (int id = 1; id <= 2000; id++)
		add_library(namer, id);
	shell("rm lib.so");
	for (int i = 0; i < 100; i++)
		namer_offset(namer, 2000, hidden + i % 4);
	namer_offset(namer, 2001, hidden);
	while (!count_names("hidden"))
		usleep(10000);
	namer_offset(namer, 1, hidden);
	ck_assert_int_eq(namer_finish(namer, &err), 0);
	ck_assert_int_eq(count_names("hidden"), 2);
}
END_TEST

START_TEST(the_namer_gives_no_names_from_an_overwritten_file)
{
	struct namer *namer = start_namer();

	build("");

	uint64_t hidden = offset_of("lib.so", "hidden");

	add_library(namer, 1);
	/* Once it is deleted too, only the fault tells. */
	shell(_i ? ": >lib.so && rm lib.so" : "cat /bin/sh >lib.so");
	namer_offset(namer, 1, hidden);
	ck_assert_int_eq(namer_finish(namer, &err), 0);
	ck_assert_int_eq(count_names(""), 0);
}
END_TEST

START_TEST(the_namer_writes_lines_and_their_source_once)
{
	struct namer *namer = start_namer();
	struct recording *recording;
	struct record record;

	build("-g");

	uint64_t hidden = offset_of("lib.so", "hidden");

	namer_offset(namer, 1, hidden); /* its file may be found only later */
	add_library(namer, 1);
	for (int i = 0; i < 100; i++)
		namer_offset(namer, 1, hidden + i % 2);
	ck_assert_int_eq(namer_finish(namer, &err), 0);
	ck_assert_int_eq(recording_open(".", &recording, &err), 0);
	for (int i = 0; i < 2; i++)
		ck_assert_int_eq(recording_next(recording, RECORDING_NAMES, &record, &err), 1);
	ck_assert_int_eq(record.kind, RECORD_SOURCE);
	ck_assert_str_eq(record.source.path, scratch_path("lib.c"));
	ck_assert_int_eq(record.source.size, strlen(library));
	ck_assert_int_eq(record.source.hash, crc32(0, (const Bytef *)library, strlen(library)));
	ck_assert(!record.source.newer);
	for (int i = 0; i < 2; i++) {
		ck_assert_int_eq(recording_next(recording, RECORDING_NAMES, &record, &err), 1);
		ck_assert_int_eq(record.kind, RECORD_LINE);
		ck_assert(record.line.object == 1 && record.line.depth == 0);
		ck_assert_int_eq(record.line.offset, hidden + i);
		ck_assert_int_eq(record.line.line, 3);
		ck_assert_str_eq(record.line.function, "hidden");
		ck_assert_str_eq(record.line.file, scratch_path("lib.c"));
	}
	ck_assert_int_eq(recording_next(recording, RECORDING_NAMES, &record, &err), 0);
	recording_close(recording);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("symbols");
	TCase *tests = tcase_create("symbols");

	tcase_add_loop_test(tests, functions_and_plt_entries_are_named, 0, ARRAY_SIZE(layouts));
	tcase_add_test(tests, a_stripped_function_is_not_credited_to_its_neighbour);
	tcase_add_loop_test(tests, a_linked_debug_file_is_used_only_if_it_matches, 0, 2);
	tcase_add_test(tests, a_debug_file_is_found_by_build_id);
	tcase_add_test(tests, a_wrong_file_is_refused);
	tcase_add_test(tests, local_names_are_read_from_minidebuginfo);
	tcase_add_loop_test(tests, a_source_file_has_one_spelling, 0, ARRAY_SIZE(paths));
	tcase_add_loop_test(tests, a_file_leads_to_its_debug_package, 0, ARRAY_SIZE(packages));
	tcase_add_test(tests, the_vdso_has_names);
	tcase_add_loop_test(tests, names_are_demangled, 0, ARRAY_SIZE(names));
	tcase_add_test(tests, a_name_that_would_explode_stays_mangled);
	tcase_add_test(tests, the_namer_writes_what_was_asked_once_and_soon);
	tcase_add_loop_test(tests, the_namer_gives_no_names_from_an_overwritten_file, 0, 2);
	tcase_add_test(tests, the_namer_writes_lines_and_their_source_once);
	suite_add_tcase(suite, tests);
	return suite;
}
