/* Jobs whose ranks wait for each other, with answers that follow by arithmetic. */
#include <fcntl.h>

#include "lib/formats/recording/stream.h"
#include "tests/unit/deeds.h"

#define US NS_PER_US
#define RANKS_MAX 3
#define ROUNDS 1000
#define SAMPLED_ONE_IN 16
#define PUT(rank, KIND, member, ...)   \
	stream_put(ranks[rank].stream, \
		   &(struct record){ .kind = RECORD_##KIND, .member = { __VA_ARGS__ } })

enum {
	SEND = BETA + 1,
	RECEIVE,
	WAIT_ALL,
	ALL_REDUCE,
	CALLS
};

static const char *const symbols[CALLS] = {
	[ALPHA] = "alpha",          [BETA] = "beta",
	[SEND] = "MPI_Send",        [RECEIVE] = "MPI_Recv",
	[WAIT_ALL] = "MPI_Waitall", [ALL_REDUCE] = "MPI_Allreduce",
};

/* Each is on a host of its own, with one CPU. Times are the job's. */
static struct {
	struct stream *stream;
	int64_t now, spent[CALLS], calls[CALLS];
	struct record_operation sums[CALLS];
} ranks[RANKS_MAX];
static int rank_count;

static int64_t on_host(int rank, int64_t ns)
{
	return (rank + 1) * 1000 * NS_PER_S + ns;
}

static void begin_rank(int rank, int64_t start_ns)
{
	static const char format[] = RECORDING_MAGIC "1\n";
	CLEANUP(freep) char *name = mem_format(JOB_PART_PREFIX "%d", rank);
	CLEANUP(freep) char *format_name = mem_format("%s/" RECORDING_FORMAT_FILE, name);
	CLEANUP(fd_closep) int fd = open(scratch_folder(name), O_RDONLY);
	struct stream *names;
	struct error err;

	rank_count++;
	scratch_file(format_name, format, strlen(format));
	ck_assert_int_eq(stream_create(fd, RECORDING_NAMES_FILE, &names, &err), 0);
	ck_assert_int_eq(stream_close(names, &err), 0);
	ck_assert_int_eq(stream_create(fd, RECORDING_CALLS_FILE, &ranks[rank].stream, &err), 0);
	ranks[rank].now = start_ns;
	PUT(rank, FACT, fact, "host", name);
	PUT(rank, FACT, fact, FACT_RANK, name + strlen(JOB_PART_PREFIX));
	PUT(rank, RUN, run, on_host(rank, start_ns), NS_PER_S + start_ns, .pid = 7, .cpus = 1,
	    .perf_file = "");
	PUT(rank, OBJECT, object, 1, 0, "main", "/main", "");
	PUT(rank, OBJECT, object, 2, 0, "libmpi.so.40", "/libmpi.so.40", "");
	PUT(rank, OBJECT, object, 3, 0, "liba.so", "/liba.so", "");
	PUT(rank, SITE, site, .id = MADE_ROOT, .flags = SITE_ROOT, .callee = 1, .symbol = "");
	for (int id = ALPHA; id < CALLS; id++) {
		PUT(rank, SITE, site, .id = id, .caller = 1, .callee = id < SEND ? 3 : 2,
		    .return_offset = id, .symbol = symbols[id]);
		PUT(rank, LABEL, label, id, symbols[id]);
	}
	PUT(rank, THREAD, thread, 1, 7, 7, on_host(rank, start_ns), .name = "main");
}

static void spend(int rank, int site, int64_t ns)
{
	ranks[rank].spent[site] += ns;
	ranks[rank].calls[site]++;
	ranks[rank].now += ns;
}

/* One end of a message, in a call that begins now. Without a match it is summed. */
static void put_end(int rank, int site, int peer, int64_t match, int64_t end_ns)
{
	const int kinds[CALLS] = { [SEND] = OPERATION_SEND,
				   [RECEIVE] = OPERATION_RECEIVE,
				   [WAIT_ALL] = OPERATION_RECEIVE,
				   [ALL_REDUCE] = OPERATION_COLLECTIVE };
	const struct record_operation end = { 1,
					      site,
					      .kind = kinds[site],
					      .name = site,
					      .count = 1,
					      .start_ns = on_host(rank, ranks[rank].now),
					      .end_ns = on_host(rank, end_ns),
					      .total_ns = end_ns - ranks[rank].now,
					      .self = rank,
					      .peer = peer,
					      .match = match };

	if (match)
		stream_put(ranks[rank].stream,
			   &(struct record){ .kind = RECORD_OPERATION, .operation = end });
	else if (ranks[rank].sums[site].count)
		operation_add(&ranks[rank].sums[site], &end);
	else
		ranks[rank].sums[site] = end;
}

static int64_t later(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

/* It returns when it was sent. */
static int64_t send_to(int from, int to, int64_t match)
{
	put_end(from, SEND, to, match, ranks[from].now + US);
	spend(from, SEND, US);
	return ranks[from].now - US;
}

static void pass(int from, int to, int64_t match)
{
	int64_t end_ns = later(send_to(from, to, match), ranks[to].now) + US;

	put_end(to, RECEIVE, from, match, end_ns);
	spend(to, RECEIVE, end_ns - ranks[to].now);
}

static void reduce(int64_t match, int64_t transfer_ns)
{
	int64_t end_ns = 0;

	for (int i = 0; i < rank_count; i++)
		end_ns = later(end_ns, ranks[i].now + transfer_ns);
	for (int i = 0; i < rank_count; i++) {
		put_end(i, ALL_REDUCE, true, match, end_ns);
		spend(i, ALL_REDUCE, end_ns - ranks[i].now);
	}
}

static void end_job(void)
{
	struct profile *profile;
	struct error err;

	for (int i = 0; i < rank_count; i++) {
		PUT(i, EPOCH, epoch, .end_ns = on_host(i, ranks[i].now));
		for (int id = ALPHA; id < CALLS; id++) {
			int64_t count = ranks[i].calls[id], ns = ranks[i].spent[id];

			if (count)
				PUT(i, CALLS, calls, 1, id, .count = count, .timed = count,
				    .total_ns = ns, .context_ns = ns);
			if (ranks[i].sums[id].count)
				stream_put(ranks[i].stream,
					   &(struct record){ .kind = RECORD_OPERATION,
							     .operation = ranks[i].sums[id] });
		}
		PUT(i, RUN_END, run_end, .end_ns = on_host(i, ranks[i].now));
		ck_assert_int_eq(stream_close(ranks[i].stream, &err), 0);
	}
	ck_assert_msg(!profile_load(scratch_path(""), &(struct load_options){ 0 }, &profile, &err),
		      "%s", err.message);
	study_init(&study, profile);
}

static double critical_ns(const char *symbol)
{
	profile_each(site, &study.profile->sites)
		if (!strcmp(site_symbol(site), symbol) &&
		    study.waits->sites[site->index].running_wall_ns > 0)
			return study.waits->sites[site->index].running_wall_ns;
	return 0;
}

/* Whichever rank happens to end last, the path is the late one's. */
START_TEST(a_collective_waits_for_the_last_rank)
{
	begin_rank(0, 0);
	begin_rank(1, 0);
	for (int round = 1; round <= 5; round++) {
		spend(0, ALPHA, 10 * MS);
		spend(1, BETA, 30 * MS);
		reduce(round, 2 * MS);
	}
	spend(_i, MADE_ROOT, US);
	end_job();

	const struct wait_group *group = group_of("MPI_Allreduce");

	ck_assert_str_eq(group->blame.function, "beta");
	ck_assert_int_eq(group->reason, REASON_LATE_SENDER);
	assert_ms(group->blocked_ns, 120);
	assert_ms(group->wall_ns, 10 + 100 / 2.0);
	assert_ms(critical_ns("beta"), 150);
	assert_ms(critical_ns("alpha"), 0);
	assert_ms(study.phases->serial_ns, 100);
	assert_ms(predict("alpha", 1), 160);
	assert_ms(predict("beta", 0.5), 85);
	assert_ms(predict("beta", 1), 60);
	assert_ms(predict("MPI_Allreduce", 1), 150);
	ck_assert_double_eq(doubts().unexplained, 0);
}
END_TEST

START_TEST(a_long_transfer_is_blamed_on_no_rank)
{
	begin_rank(0, 0);
	begin_rank(1, 0);
	spend(0, ALPHA, 10 * MS);
	spend(1, BETA, 12 * MS);
	reduce(1, 50 * MS);
	end_job();
	ck_assert_ptr_null(group_of("MPI_Allreduce")->blame.component);
	assert_first_finding(CAUSE_IO_WAIT, "MPI_Allreduce", 51);
}
END_TEST

/* Rank 2 starts late, and each host has another clock. */
START_TEST(lateness_passes_down_a_chain)
{
	begin_rank(0, 0);
	begin_rank(1, 0);
	begin_rank(2, 20 * MS);
	spend(2, BETA, 100 * MS);
	pass(2, 1, 1);
	spend(1, ALPHA, 10 * MS);
	pass(1, 0, 2);
	spend(0, ALPHA, 10 * MS);
	end_job();
	ck_assert_str_eq(group_of("MPI_Recv")->blame.function, "beta");
	assert_ms(predict("beta", 0.5), 90);
	assert_ms(predict("alpha", 1), 120);
}
END_TEST

START_TEST(a_call_for_several_messages_needs_them_all)
{
	for (int i = 0; i < 3; i++)
		begin_rank(i, 0);
	spend(1, ALPHA, 60 * MS);
	spend(2, BETA, 100 * MS);
	for (int i = 1; i < 3; i++) {
		send_to(i, 0, i);
		put_end(0, WAIT_ALL, i, i, 101 * MS);
	}
	spend(0, WAIT_ALL, 101 * MS);
	spend(0, MADE_ROOT, 50 * MS);
	end_job();
	assert_ms(group_of("MPI_Waitall")->blocked_ns, 101);
	assert_ms(predict("beta", 1), 111);
}
END_TEST

static int64_t match_of(int round, int which)
{
	return round % SAMPLED_ONE_IN ? 0 : 2 * round + which;
}

START_TEST(summed_collectives_wait_only_until_the_ranks_are_even)
{
	begin_rank(0, 0);
	begin_rank(1, 0);
	for (int round = 0; round < ROUNDS; round++) {
		spend(0, ALPHA, 40 * US);
		spend(1, BETA, 80 * US);
		reduce(match_of(round, 1), 5 * US);
	}
	end_job();
	ck_assert_str_eq(group_of("MPI_Allreduce")->blame.function, "beta");
	assert_ms(predict("alpha", 0.5), 85);
	assert_ms(predict("beta", 0.25), 65);
	assert_ms(predict("beta", 0.75), 45);
}
END_TEST

START_TEST(summed_messages_in_turn_gain_from_either_rank)
{
	begin_rank(0, 0);
	begin_rank(1, 0);
	for (int round = 0; round < ROUNDS; round++) {
		spend(0, ALPHA, 30 * US);
		pass(0, 1, match_of(round, 1));
		spend(1, BETA, 60 * US);
		pass(1, 0, match_of(round, 2));
	}
	end_job();
	assert_ms(predict("alpha", 0.5), 77);
	assert_ms(predict("beta", 0.5), 62);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("ranks");
	TCase *cases = tcase_create("all");

	tcase_add_loop_test(cases, a_collective_waits_for_the_last_rank, 0, 2);
	tcase_add_test(cases, a_long_transfer_is_blamed_on_no_rank);
	tcase_add_test(cases, lateness_passes_down_a_chain);
	tcase_add_test(cases, a_call_for_several_messages_needs_them_all);
	tcase_add_test(cases, summed_collectives_wait_only_until_the_ranks_are_even);
	tcase_add_test(cases, summed_messages_in_turn_gain_from_either_rank);
	suite_add_tcase(suite, cases);
	return suite;
}
