/* The unwinder, with libdw as its oracle: row by row, and on samples of this program. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "lib/base/clock.h"
#include "lib/base/util.h"
#include "lib/unwind/binary.h"
#include "lib/unwind/general.h"
#include "tests/unit/snapshot.h"
#include "tests/unit/support.h"

#define SAMPLES 400
#define PERIOD_US 300
#define ROW_STRIDE 52 /* bytes between the addresses that are compared */

#define FRAME __attribute__((noinline))

static struct snapshot snapshots[SAMPLES];
static volatile size_t taken;
static volatile int sink;

static void on_timer(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	if (taken < SAMPLES)
		snapshot_take(&snapshots[taken++], context);
}

/* Each period starts anew, so the work gets on however slow the machine is. */
static FRAME void sample_while(void (*work)(void))
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO },
		  NULL);
	for (size_t before = 0; before < SAMPLES; before = taken) {
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = PERIOD_US }, NULL);
		while (taken == before)
			work();
	}
}

/*
 * Returns the number of chains that libdw gives whole too. It loses its way where an epilogue has
 * popped the frame pointer, and in arm64's PLTs and signal frames, but a chain that ends at the
 * same root after as many frames must be the same.
 */
static size_t check_samples(void)
{
	struct unwinder *unwinder = snapshot_unwinder();
	uint64_t expected[UNWIND_FRAMES_MAX];
	size_t agreed = 0;

	for (size_t i = 0; i < SAMPLES; i++) {
		struct perf_sample sample = snapshot_unwind(unwinder, &snapshots[i]);

		ck_assert_msg(sample.reach == STACK_ROOTED, "cut after %u frames at %#jx",
			      sample.frames, (uintmax_t)sample.chain[sample.frames - 1]);
		ck_assert_uint_eq(snapshot_frames_in(&sample, "sample_while"), 1);
		if (snapshot_ask_libdw(&snapshots[i], expected) != sample.frames ||
		    expected[sample.frames - 1] != sample.chain[sample.frames - 1])
			continue;
		ck_assert_mem_eq(sample.chain, expected, sample.frames * sizeof(*expected));
		agreed++;
	}
	unwinder_free(unwinder);
	return agreed;
}

static int by_text(const void *a, const void *b)
{
	char left[32], right[32];

	snprintf(left, sizeof(left), "%g", *(const double *)a);
	snprintf(right, sizeof(right), "%g", *(const double *)b);
	return strcmp(left, right);
}

static FRAME void call_back(void)
{
	double values[] = { 3.25, 1e9, 7, 0.125, 42, 5e-7 };

	qsort(values, ARRAY_SIZE(values), sizeof(*values), by_text);
	sink = (int)*values;
}

static FRAME void read_clock(void)
{
	sink = (int)clock_ns(CLOCK_MONOTONIC);
}

/* Both together make the compiler find the frame through memory. */
static FRAME void realign(void)
{
	_Alignas(256) volatile char aligned[256];
	volatile char sized[(sink & 15) + 1];

	aligned[0] = sized[0] = 1;
	read_clock();
	sink += aligned[0] + sized[0];
}

static void (*const works[])(void) = { call_back, read_clock, realign };

START_TEST(chains_are_whole_and_libdws)
{
	sample_while(works[_i]);
	ck_assert_uint_gt(check_samples(), SAMPLES / 2);
}
END_TEST

static void on_request(int number)
{
	(void)number;
	call_back();
	sink++;
}

static FRAME void signal_self(void)
{
	raise(SIGUSR1);
	sink++;
}

START_TEST(chains_pass_signal_frames)
{
	signal(SIGUSR1, on_request);
	sample_while(signal_self);
	ck_assert(check_samples() > SAMPLES / 2 || HAS_LINK_REGISTER);
}
END_TEST

static void mask_timer(int how)
{
	sigset_t timer;

	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	pthread_sigmask(how, &timer, NULL);
}

static void *sample_thread(void *unused)
{
	mask_timer(SIG_UNBLOCK);
	sample_while(call_back);
	return unused;
}

START_TEST(a_thread_has_a_root)
{
	pthread_t thread;

	mask_timer(SIG_BLOCK);
	ck_assert_int_eq(pthread_create(&thread, NULL, sample_thread, NULL), 0);
	pthread_join(thread, NULL);
	ck_assert_uint_gt(check_samples(), SAMPLES / 2);
}
END_TEST

START_TEST(a_short_copy_gives_the_inner_frames_and_says_so)
{
	struct unwinder *unwinder = snapshot_unwinder();
	uint64_t whole[UNWIND_FRAMES_MAX];

	sample_while(call_back);
	for (struct snapshot *snapshot = snapshots; snapshot < snapshots + SAMPLES; snapshot++) {
		struct perf_sample sample = snapshot_unwind(unwinder, snapshot);
		uint32_t frames = sample.frames;

		memcpy(whole, sample.chain, frames * sizeof(*whole));
		snapshot->size = (snapshot - snapshots) % 16 * sizeof(uint64_t);
		sample = snapshot_unwind(unwinder, snapshot);
		ck_assert_int_eq(sample.reach, STACK_CUT);
		ck_assert(sample.frames >= 1 && sample.frames < frames);
		ck_assert_mem_eq(sample.chain, whole, sample.frames * sizeof(*whole));
	}
	unwinder_free(unwinder);
}
END_TEST

/* Every word of this memory tells its own address. */
static bool read_address(struct memory *memory, uint64_t address, size_t size, uint64_t *value)
{
	(void)memory, (void)size;
	*value = address;
	return true;
}

static void compare_row(struct binary *binary, uint64_t address, struct rule rule)
{
	const uint64_t sp = 0x10000000, fp = 0x20000000,
		       link = HAS_LINK_REGISTER ? 0x30000000 : address;
	struct frame frame = {
		address,
		true,
		UINT32_MAX,
		{ [REGISTER_SP] = sp, [REGISTER_FP] = fp, [REGISTER_RETURN] = link }
	};
	const struct general_rule *row = binary_general_rule(binary, address);
	uint64_t cfa = (rule.kind == RULE_FROM_SP ? sp : fp) + rule.cfa, slot;

	ck_assert_ptr_nonnull(row);
	if (general_step(row, &(struct memory){ read_address }, &frame, &slot) != STEP_TAKEN ||
	    frame.registers[REGISTER_SP] != cfa ||
	    frame.pc != (rule.return_slot ? cfa + rule.return_slot : link) ||
	    frame.registers[REGISTER_FP] !=
		    (rule.fp_slot && cfa + rule.fp_slot >= sp ? cfa + rule.fp_slot : fp))
		ck_abort_msg("the rule at %#jx is not libdw's", (uintmax_t)address);
}

START_TEST(cached_rules_are_libdws_rows)
{
	struct link_map *library;
	size_t compared = 0, general = 0;
	struct extent function;

	ck_assert_int_eq(dlinfo(dlopen("libc.so.6", RTLD_LAZY), RTLD_DI_LINKMAP, &library), 0);

	struct binary *binary =
		binary_open(&(struct mapping){ .path = library->l_name, .build_id = "" });

	for (uint64_t address = 0; address < 2 << 20; address += ROW_STRIDE) {
		if (!binary_function(binary, address, &function))
			continue;

		struct rule rule = binary_rule(binary, address);

		general += rule.kind == RULE_GENERAL;
		if (rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP) {
			compare_row(binary, address, rule);
			compared++;
		}
	}
	ck_assert_uint_gt(compared, 10000);
	ck_assert_uint_lt(general, compared / 100);
	binary_free(binary);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("unwind");
	TCase *cases = tcase_create("unwind");

	tcase_set_timeout(cases, 120);
	tcase_add_loop_test(cases, chains_are_whole_and_libdws, 0, ARRAY_SIZE(works));
	tcase_add_test(cases, chains_pass_signal_frames);
	tcase_add_test(cases, a_thread_has_a_root);
	tcase_add_test(cases, a_short_copy_gives_the_inner_frames_and_says_so);
	tcase_add_test(cases, cached_rules_are_libdws_rows);
	suite_add_tcase(suite, cases);
	return suite;
}
