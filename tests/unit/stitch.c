/* Stacks that outgrow their copy. The test chooses what the stack holds when it is looked at. */
#include <signal.h>

#include "lib/base/util.h"
#include "tests/unit/snapshot.h"
#include "tests/unit/support.h"

#define DEPTH 150
#define FRAME_BYTES 1024
#define ROUNDS 40
#define SETTLING_ROUNDS 2 /* without an earlier look, there is nothing to agree with */

#define FRAME __attribute__((noinline))

enum action {
	SAMPLE = 1,
	UNWIND = 2,
};

static struct unwinder *unwinder;
static struct snapshot snapshot;
static struct perf_sample result;
static unsigned actions;
static volatile int sink;

/* It runs on a stack of its own, and leaves the thread's as it is. */
static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	if (actions & SAMPLE)
		snapshot_take(&snapshot, context);
	if (actions & UNWIND) {
		unwinder_begin_round(unwinder);
		result = snapshot_unwind(unwinder, &snapshot);
	}
}

static void set_up(void)
{
	static char stack[1 << 20];

	unwinder = snapshot_unwinder();
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_sigaction = on_signal,
				       .sa_flags = SA_SIGINFO | SA_ONSTACK },
		  NULL);
}

static void tear_down(void)
{
	unwinder_free(unwinder);
}

// NOLINTNEXTLINE(misc-no-recursion)
static FRAME void descend(int depth)
{
	volatile char room[FRAME_BYTES];

	room[depth] = 1;
	if (depth)
		descend(depth - 1);
	else
		raise(SIGUSR1);
	sink += room[depth];
}

/* Two callers whose frames have one size, so that all below them lies at the same addresses. */
static FRAME void left(void)
{
	descend(DEPTH);
	sink += 1;
}

static FRAME void right(void)
{
	descend(DEPTH);
	sink += 2;
}

static FRAME void go(void (*volatile caller)(void), unsigned what)
{
	actions = what;
	caller();
	sink++;
}

START_TEST(a_steady_stack_is_stitched)
{
	for (volatile int round = 0; round < ROUNDS; round++) {
		go(left, SAMPLE | UNWIND);
		ck_assert_int_eq(result.reach,
				 round < SETTLING_ROUNDS ? STACK_CUT : STACK_STITCHED);
		ck_assert_uint_eq(snapshot_frames_in(&result, "left"), round >= SETTLING_ROUNDS);
	}
	ck_assert_uint_eq(snapshot_frames_in(&result, "descend"), DEPTH + 1);
}
END_TEST

/* The sample is always under one caller, and every so many looks find the other. */
START_TEST(callers_that_take_turns_are_not_guessed_at)
{
	for (volatile int step = 0; step < 2 * ROUNDS; step++) {
		bool looks = step % 2, other = looks && step / 2 % _i == 1;

		go(other ? right : left, looks ? UNWIND : SAMPLE);
		if (looks)
			ck_assert_uint_eq(snapshot_frames_in(&result, "right"), 0);
	}
	ck_assert_int_eq(result.reach, STACK_CUT);
	ck_assert_uint_gt(snapshot_frames_in(&result, "descend"), 0);
}
END_TEST

START_TEST(a_new_caller_is_believed_once_it_stays)
{
	for (volatile int round = 0; round < 2 * ROUNDS; round++) {
		go(round < ROUNDS ? left : right, SAMPLE | UNWIND);
		ck_assert_uint_eq(snapshot_frames_in(&result, round < ROUNDS ? "right" : "left"),
				  0);
	}
	ck_assert_int_eq(result.reach, STACK_STITCHED);
}
END_TEST

/* Its frame keeps what is below it from being overwritten by the next call from the same place. */
static FRAME void roomy(void)
{
	volatile char room[16 * FRAME_BYTES];

	room[0] = 1;
	descend(DEPTH);
	sink += room[0];
}

static FRAME void rest(void)
{
	raise(SIGUSR1);
	sink++;
}

/* Every look finds the dead frames intact, under the return address of the call to rest(). */
START_TEST(dead_frames_are_not_joined_to_a_later_call)
{
	for (volatile int round = 0; round < ROUNDS; round++) {
		actions = SAMPLE;
		roomy();
		actions = UNWIND;
		rest();
		ck_assert_int_eq(result.reach, STACK_CUT);
	}
}
END_TEST

static FRAME void pass_on(void)
{
	sink++;
	left();
}

START_TEST(a_tail_call_is_no_obstacle)
{
	actions = SAMPLE | UNWIND;
	for (volatile int round = 0; round < ROUNDS; round++)
		pass_on();
	ck_assert_int_eq(result.reach, STACK_STITCHED);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("stitch");
	TCase *cases = tcase_create("stitch");

	tcase_set_timeout(cases, 120);
	tcase_add_checked_fixture(cases, set_up, tear_down);
	tcase_add_test(cases, a_steady_stack_is_stitched);
	tcase_add_loop_test(cases, callers_that_take_turns_are_not_guessed_at, 2, 9);
	tcase_add_test(cases, a_new_caller_is_believed_once_it_stays);
	tcase_add_test(cases, dead_frames_are_not_joined_to_a_later_call);
	tcase_add_test(cases, a_tail_call_is_no_obstacle);
	suite_add_tcase(suite, cases);
	return suite;
}
