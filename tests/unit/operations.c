/* A device's operations: from its clock to the host's, and through the bounds on their number. */
#include <fcntl.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/formats/recording/compact/fold.h"
#include "lib/formats/recording/recording.h"
#include "lib/formats/recording/stream.h"
#include "lib/profile/operations.h"
#include "sampler/operations/devices.h"
#include "tests/unit/made.h"
#include "tests/unit/support.h"

#define US NS_PER_US
#define CALL_NS (10 * US) /* the device stamps it half way through */
#define LAUNCH_SITE 2

static struct index *devices;
static device_work_list work;

/* The device's clock began at another time, and may run at another rate. */
static void issue(int64_t issue_ns, int64_t start_ns, int64_t end_ns, double rate)
{
	const uint64_t zero_ns = 1700000000 * NS_PER_S;
	const struct arena_operation sent = {
		.queued_ns = zero_ns + (uint64_t)(rate * (double)issue_ns),
		.start_ns = zero_ns + (uint64_t)(rate * (double)start_ns),
		.end_ns = zero_ns + (uint64_t)(rate * (double)end_ns),
	};

	ck_assert(device_work_add(&work, MADE_PID,
				  &(struct record_operation){ .device = 1,
							      .start_ns = issue_ns - CALL_NS / 2,
							      .end_ns = end_ns + 50 * MS },
				  &sent, issue_ns + CALL_NS / 2));
}

START_TEST(a_drifting_clock_stays_within_a_call_of_the_hosts)
{
	const double rates[] = { 1, 1.0001, 0.9999 };

	for (int64_t ns = NS_PER_S; ns < 100 * NS_PER_S; ns += 100 * MS) {
		work.n = 0;
		issue(ns, ns + 20 * US, ns + MS, rates[_i]);
		devices_place(&devices, &work);
		ck_assert_int_le(llabs(work.at->record.start_ns - (ns + 20 * US)), CALL_NS);
		ck_assert_int_eq(work.at->record.lane, 0);
	}
}
END_TEST

START_TEST(lanes_follow_what_runs_at_once)
{
	issue(10 * MS, 10 * MS, 30 * MS, 1);
	issue(11 * MS, 12 * MS, 40 * MS, 1);
	issue(12 * MS, 40 * MS, 50 * MS, 1);
	issue(57 * MS, 58 * MS, 60 * MS, 1);
	devices_place(&devices, &work);
	for (size_t i = 0; i < work.n; i++) {
		ck_assert_int_eq(work.at[i].record.lane, i > 0);
		ck_assert_int_eq(work.at[i].record.starved_ns, i == 3 ? 7 * MS : 0);
	}
}
END_TEST

START_TEST(times_that_run_backwards_are_refused)
{
	ck_assert(!device_work_add(&work, MADE_PID, &(struct record_operation){ 0 },
				   &(struct arena_operation){ .start_ns = 9, .end_ns = 8 }, 0));
}
END_TEST

/* Kernels of 3 us, one in every 10. */
static void make_kernels(int64_t count)
{
	made_in_format_2();
	made_run(false);
	made_site(LAUNCH_SITE, MADE_MAIN, MADE_LIBA, "launch");
	MADE(LABEL, label, 1, "blur");
	MADE(LABEL, label, 2, "GPU 0");
	made_epoch(count * 10 * US);
	made_calls(1, MADE_ROOT, 0, count * 10 * US);
	for (int64_t i = 0; i < count; i++)
		MADE(OPERATION, operation, 1, LAUNCH_SITE, .name = 1, .device = 2, .count = 1,
		     .start_ns = made_time(i * 10 * US), .end_ns = made_time((i * 10 + 3) * US),
		     .total_ns = 3 * US, .max_ns = 3 * US);
}

START_TEST(very_many_are_summed_and_keep_their_time)
{
	stint_list stints = { 0 };
	int64_t count = 0, laid_ns = 0, last_ns = 0;

	make_kernels(300000);
	made_run_end(3 * NS_PER_S, 0);

	const struct run *run = made_load(NULL)->runs.at[0];

	ck_assert_uint_lt(run->timeline->operations.n, 100000);
	vec_each(operation, &run->timeline->operations)
		count += operation->sum.count;
	ck_assert_int_eq(count, 300000);
	operations_lay(run, &stints);
	vec_each(stint, &stints) {
		laid_ns += stint->start_ns < last_ns ? 0 : stint->end_ns - stint->start_ns;
		last_ns = stint->end_ns;
	}
	ck_assert_int_le(llabs(laid_ns - 900 * MS), US);
	vec_free(&stints);
}
END_TEST

START_TEST(a_fold_keeps_their_sums)
{
	int folder = open(scratch_folder("folded"), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct fold_job job = { .bytes = UINT64_MAX };
	struct record record, sum = { 0 };
	struct error err;

	make_kernels(100);
	ck_assert_int_eq(recording_open(made_close(), &job.recording, &err), 0);
	ck_assert_int_eq(stream_create(folder, RECORDING_CALLS_FILE, &job.calls, &err), 0);
	ck_assert_int_eq(fold_recording(&job, &err), 0);
	ck_assert_int_eq(stream_close(job.calls, &err), 0);
	recording_close(job.recording);
	close(folder);
	ck_assert_int_eq(rename(scratch_path("folded/" RECORDING_CALLS_FILE),
				scratch_path("made/" RECORDING_CALLS_FILE)),
			 0);
	ck_assert_int_eq(recording_open(scratch_path("made"), &job.recording, &err), 0);
	while (recording_next(job.recording, RECORDING_CALLS, &record, &err) > 0)
		sum = record.kind == RECORD_OPERATION ? record : sum;
	recording_close(job.recording);
	ck_assert_int_eq(sum.operation.count, 100);
	ck_assert_int_eq(sum.operation.total_ns, 300 * US);
	ck_assert_int_eq(sum.operation.max_ns, 3 * US);
	ck_assert_int_eq(sum.operation.end_ns - sum.operation.start_ns, 993 * US);
}
END_TEST

START_TEST(one_that_ends_before_it_starts_is_damage)
{
	make_kernels(1);
	MADE(OPERATION, operation, 1, LAUNCH_SITE, .name = 1, .device = 2, .count = 1,
	     .start_ns = made_time(US), .end_ns = made_time(0));
	made_run_end(10 * US, 0);

	const struct profile *profile = made_load(NULL);

	ck_assert(!profile->complete);
	ck_assert_uint_eq(profile->runs.at[0]->timeline->operations.n, 1);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("operations");
	TCase *cases = tcase_create("all");

	tcase_add_loop_test(cases, a_drifting_clock_stays_within_a_call_of_the_hosts, 0, 3);
	tcase_add_test(cases, lanes_follow_what_runs_at_once);
	tcase_add_test(cases, times_that_run_backwards_are_refused);
	tcase_add_test(cases, very_many_are_summed_and_keep_their_time);
	tcase_add_test(cases, a_fold_keeps_their_sums);
	tcase_add_test(cases, one_that_ends_before_it_starts_is_damage);
	suite_add_tcase(suite, cases);
	return suite;
}
