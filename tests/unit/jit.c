#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/formats/jit/code_map.h"
#include "lib/formats/jit/jitdump.h"
#include "lib/formats/jit/names.h"
#include "lib/formats/jit/parser.h"
#include "lib/formats/recording/interpreted.h"
#include "lib/profile/roles.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

static const size_t pieces[] = { 1, 7, JIT_ENTRY_MAX, 1 << 20 };
static char file[8 * JIT_ENTRY_MAX], found[2 * JIT_ENTRY_MAX];
static size_t file_size;

static void append(const void *bytes, size_t size)
{
	memcpy(file + file_size, bytes, size);
	file_size += size;
}

static void append_text(const char *text)
{
	append(text, strlen(text));
}

static void describe(const struct record_jit_code *code, void *context)
{
	(void)context;
	snprintf(found + strlen(found), sizeof(found) - strlen(found), "%d:%x+%x=%s;",
		 (int)code->time_ns, (unsigned)code->address, (unsigned)code->size, code->name);
}

static int parse(size_t piece)
{
	struct jit_parser *parser = jit_parser_new(describe, NULL);
	int rc = 0;

	for (size_t at = 0; at < file_size; at += piece)
		rc = jit_parser_feed(parser, file + at, MIN(piece, file_size - at));
	jit_parser_free(parser);
	return rc;
}

START_TEST(a_map_gives_its_whole_and_sound_lines)
{
	append_text("a0 8 JS:*f /a b.js:1\n0x00b0 0x10 int A.g(int)\n\nnonsense\nc0 0 empty\n"
		    "-1 8 signed\nffffffffffffffff 8 high\nd0 8\n");
	append_text("no ");
	for (int i = 0; i < JIT_ENTRY_MAX; i++)
		append_text("1 ");
	append_text("long\ne0 8 last\nf0 8 unfinish");
	ck_assert_int_eq(parse(pieces[_i]), 0);
	ck_assert_str_eq(found, "0:a0+8=JS:*f /a b.js:1;0:b0+10=int A.g(int);0:e0+8=last;");
}
END_TEST

START_TEST(a_long_name_in_a_map_is_cut)
{
	append_text("a0 8 ");
	for (int i = 0; i < JIT_ENTRY_MAX; i++)
		append_text("x");
	append_text("\ne0 8 last\n");
	ck_assert_int_eq(parse(pieces[_i]), 0);
	ck_assert_ptr_eq(strstr(found, "0:a0+8=xxx"), found);
	ck_assert_ptr_nonnull(strstr(found, "xxx;0:e0+8=last;"));
}
END_TEST

static void append_record(uint32_t kind, uint64_t time, size_t size)
{
	append(&(struct jitdump_prefix){ kind, sizeof(struct jitdump_prefix) + size, time },
	       sizeof(struct jitdump_prefix));
}

START_TEST(a_jitdump_gives_loads_and_moves_up_to_its_damage)
{
	struct jitdump_header header = { .magic = JITDUMP_MAGIC, .size = sizeof(header) };
	struct jitdump_load load = { .address = 0xa0, .size = 0x3000 };
	struct jitdump_move move = { .old_address = 0xa0, .address = 0xb0, .size = 0x3000 };

	append(&header, sizeof(header));
	append_record(JITDUMP_LOAD, 5, sizeof(load) + sizeof("f") + load.size);
	append(&load, sizeof(load));
	append("f", sizeof("f"));
	file_size += load.size;
	append_record(99, 6, 0);
	append_record(JITDUMP_MOVE, 7, sizeof(move));
	append(&move, sizeof(move));
	append_record(JITDUMP_LOAD, 8, 0);
	ck_assert_int_eq(parse(pieces[_i]), -EBADMSG);
	ck_assert_str_eq(found, "5:a0+3000=f;7:b0+3000=f;");
}
END_TEST

START_TEST(a_reused_address_goes_by_time)
{
	static const struct record_jit_code codes[] = {
		{ 1, 10, 0x1000, 0x1000, 0, "old" },   { 1, 20, 0x1800, 0x10, 0, "new" },
		{ 1, 30, 0x1808, 0x10, 0, "first" },   { 1, 30, 0x1808, 0x10, 0, "second" },
		{ 2, 15, 0x1000, 0x1000, 0, "other" },
	};
	struct code_map *map = code_map_new();

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		code_map_add(map, &codes[i]);
	ck_assert_str_eq(code_map_find(map, 1, 0x1808, 5), "old");
	ck_assert_str_eq(code_map_find(map, 1, 0x1808, 19), "old");
	ck_assert_str_eq(code_map_find(map, 1, 0x1808, 20), "new");
	ck_assert_str_eq(code_map_find(map, 1, 0x1808, 30), "second");
	ck_assert_str_eq(code_map_find(map, 1, 0x1fff, 30), "old");
	ck_assert_str_eq(code_map_find(map, 2, 0x1808, 30), "other");
	ck_assert(!code_map_find(map, 1, 0xfff, 30) && !code_map_find(map, 1, 0x2000, 30));
	ck_assert(!code_map_find(map, 3, 0x1808, 30));
	code_map_free(map);
}
END_TEST

START_TEST(a_child_has_the_code_that_its_parent_had_at_the_fork)
{
	static const struct record_jit_code codes[] = {
		{ 1, 10, 0x1000, 0x10, 0, "inherited" }, { 2, 20, 0, 0, 1, "" },
		{ 1, 30, 0x1000, 0x10, 0, "parent's" },  { 3, 40, 0, 0, 2, "" },
		{ 2, 50, 0x1000, 0x10, 0, "child's" },   { 3, 70, 0, 0, 3, "" },
	};
	struct code_map *map = code_map_new();

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		code_map_add(map, &codes[i]);
	ck_assert_str_eq(code_map_find(map, 2, 0x1000, 35), "inherited");
	ck_assert_str_eq(code_map_find(map, 2, 0x1000, 60), "child's");
	ck_assert_str_eq(code_map_find(map, 3, 0x1000, 60), "inherited");
	ck_assert_ptr_null(code_map_find(map, 3, 0x1000, 80));
	code_map_free(map);
}
END_TEST

START_TEST(a_method_has_one_name_in_every_tier)
{
	static const char *const forms[] = { "JS:~open a.js:1", "JS:o*open a.js:1",
					     "JS:+'open a.js:1", "JS:open a.js:1",
					     "LazyCompile:*open a.js:1" };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		ck_assert_str_eq(jit_method_name(forms[i]), "open a.js:1");
}
END_TEST

START_TEST(code_and_threads_have_roles)
{
	ck_assert_int_eq(role_of_name("Interpreter.run", false), ROLE_COMPILED);
	ck_assert_int_eq(role_of_name("Interpreter", false), ROLE_INTERPRETER);
	ck_assert_int_eq(role_of_name("Stub:jbyte_arraycopy", false), ROLE_STUB);
	ck_assert_int_eq(role_of_name("Builtins_AddHandler", true), ROLE_INTERPRETER);
	ck_assert_int_eq(role_of_name("_ZN2v88internal8compiler5Typer3RunEv", true), ROLE_COMPILER);
	ck_assert_int_eq(role_of_name("_ZN2v88internal9Scavenger7ProcessEv", true), ROLE_COLLECTOR);
	ck_assert_int_eq(role_of_name("_ZN2v88internal17ConcurrentMarking3RunEv", true),
			 ROLE_COLLECTOR);
	ck_assert_int_eq(role_of_name("_ZN2v88internal4Heap14CollectGarbageEv", true), ROLE_PAUSE);
	ck_assert_int_eq(role_of_name("runtime.gcBgMarkWorker.func2", true), ROLE_COLLECTOR);
	ck_assert_int_eq(role_of_name("PMPI_Waitall", true), ROLE_SPIN);
	ck_assert_int_eq(role_of_name("MPI_Isend", true), ROLE_NONE);
	ck_assert_int_eq(role_of_name("pthread_spin_unlock", true), ROLE_NONE);
	ck_assert_int_eq(role_of_name("memcpy", true), ROLE_NONE);
	ck_assert_int_eq(role_of_thread_name("C2 CompilerThre"), ROLE_COMPILER);
	ck_assert_int_eq(role_of_thread_name("GC Thread#0"), ROLE_COLLECTOR);
	ck_assert_int_eq(role_of_thread_name("java"), ROLE_NONE);
}
END_TEST

START_TEST(a_frame_has_its_tier_and_a_run_its_compilers_states)
{
	enum tier expected = TIER_INTERPRETED;

	made_in_format_2();
	made_run(true);
	MADE(FUNCTION, function, OBJECT_JIT, OFFSET_INTERPRETED, TIERS, "Main.work");
	for (int64_t tier = TIER_INTERPRETED; tier < TIERS; tier++) {
		MADE(LINE, line, OBJECT_JIT, OFFSET_INTERPRETED + tier, 0, 7, tier, "Main.work",
		     "Main.java");
		MADE(LOCATION, location, tier, OBJECT_JIT, OFFSET_INTERPRETED + tier, "");
		MADE(STACK, stack, tier, .location = tier);
		MADE(SAMPLE, sample, 1, MADE_ROOT, 0, MS, tier, .time_ns = made_time(tier * MS));
	}
	MADE(COMPILER, compiler, MADE_PID, made_time(2 * MS), COMPILER_CACHE_FULL);
	made_epoch(10 * MS);
	made_run_end(10 * MS, 0);

	struct profile *profile = made_load(NULL);
	const struct function *method = profile_find_function(
		profile, profile_find_component(profile, COMPONENT_JIT), "Main.work");

	each_interval(interval, run, profile) vec_each(sample, &interval->samples)
	{
		ck_assert_ptr_eq(stack_function(sample->stack), method);
		ck_assert_int_eq(sample->stack->location->frames.at->line, 7);
		ck_assert_int_eq(sample_role(sample),
				 expected == TIER_INTERPRETED ? ROLE_INTERPRETER : ROLE_COMPILED);
		ck_assert(!sample_has_fallen(profile, sample));
		ck_assert_int_eq(sample->stack->location->tier, expected++);
	}
	ck_assert_int_eq(expected, TIERS);
	ck_assert_int_eq(profile->runs.at[0]->compilers.n, 1);
	ck_assert_int_eq(profile->runs.at[0]->compilers.at->state, COMPILER_CACHE_FULL);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("jit");
	TCase *tests = tcase_create("jit");

	tcase_add_loop_test(tests, a_map_gives_its_whole_and_sound_lines, 0, ARRAY_SIZE(pieces));
	tcase_add_loop_test(tests, a_long_name_in_a_map_is_cut, 0, ARRAY_SIZE(pieces));
	tcase_add_loop_test(tests, a_jitdump_gives_loads_and_moves_up_to_its_damage, 0,
			    ARRAY_SIZE(pieces));
	tcase_add_test(tests, a_reused_address_goes_by_time);
	tcase_add_test(tests, a_child_has_the_code_that_its_parent_had_at_the_fork);
	tcase_add_test(tests, a_method_has_one_name_in_every_tier);
	tcase_add_test(tests, code_and_threads_have_roles);
	tcase_add_test(tests, a_frame_has_its_tier_and_a_run_its_compilers_states);
	suite_add_tcase(suite, tests);
	return suite;
}
