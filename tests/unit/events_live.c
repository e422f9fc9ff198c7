/* Real perf events on real programs: this one, run again with WORKLOAD set. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/perfdata/writer.h"
#include "lib/symbols/symbols.h"
#include "lib/unwind/unwind.h"
#include "sampler/perf/affinity.h"
#include "sampler/perf/event_set.h"
#include "sampler/perf/events.h"
#include "tests/unit/support.h"

#define FAULTS 10000L
#define SLEEPS 20
#define STORM_SWITCHES 50000
#define LOOPS 100000000L

static void *fault(void *unused)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, FAULTS * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, FAULTS * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < FAULTS; i++)
		pages[i * page] = 1;
	return unused;
}

static void fault_and_sleep(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, fault, NULL);
	fault(NULL);
	pthread_join(thread, NULL);
	for (int i = 0; i < SLEEPS; i++)
		usleep(2000);
}

static int compare_slowly(const void *a, const void *b)
{
	for (long i = 0; i < LOOPS; i++)
		__asm__ volatile("");
	return a != b;
}

__attribute__((noinline)) static void sort_through_libc(void)
{
	int items[2] = { 0 };

	qsort(items, 2, sizeof(*items), compare_slowly);
	__asm__ volatile(""); /* not a tail call */
}

static void switch_often(void)
{
	int there[2], back[2];
	char byte = 0;
	cpu_set_t one = { 0 };

	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pipe(there) || pipe(back))
		_exit(1);

	bool child = !fork();

	for (int i = 0; i < STORM_SWITCHES; i++)
		if (write(child ? back[1] : there[1], &byte, 1) < 0 ||
		    read(child ? there[0] : back[0], &byte, 1) < 0)
			_exit(1);
	wait(NULL);
}

__attribute__((constructor)) static void run_workload(void)
{
	const char *workload = getenv("WORKLOAD");

	if (!workload)
		return;
	if (!strcmp(workload, "fault"))
		fault_and_sleep();
	else if (!strcmp(workload, "sort"))
		sort_through_libc();
	else
		switch_often();
	_exit(0);
}

static struct {
	struct events *events;
	bool is_pumped;
	struct events_summary summary;
	struct perf_writer *writer;
	uint64_t periods[64], samples[64], kinds[PERF_KIND_THROTTLE + 1];
	uint64_t blocks, last_time, late;
} run;

static struct error err;

static void take(const struct perf_item *item, void *unused)
{
	(void)unused;
	run.kinds[item->kind]++;
	run.late += item->time < run.last_time;
	run.last_time = item->time;
	if (item->kind == PERF_KIND_SWITCH)
		run.blocks += item->context_switch.out && !item->context_switch.preempted;
	if (item->kind == PERF_KIND_SAMPLE) {
		run.samples[item->event]++;
		run.periods[item->event] += item->sample.period;
	}
	perf_writer_add(run.writer, item->raw);
}

static pid_t start_held(const char *workload, int *release)
{
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);

	pid_t pid = fork();

	if (!pid) {
		close(ends[1]);
		setenv("WORKLOAD", workload, 1);
		if (!read(ends[0], &pid, 1))
			execl("/proc/self/exe", "workload", NULL);
		_exit(1);
	}
	close(ends[0]);
	*release = ends[1];
	return pid;
}

/* Leaves the records in the rings. */
static void run_undrained(const char *workload, struct events_options options)
{
	int release, status;
	pid_t pid = start_held(workload, &release);
	size_t count;

	ck_assert_msg(!events_open(pid, &options, &run.events, &err), "%s", err.message);

	const struct perf_event *events = events_opened(run.events, &count);

	ck_assert(!perf_writer_open(scratch_path("perf.data"), events, count, NULL, 0, &run.writer,
				    &err));
	if (run.is_pumped)
		events_start_pump(run.events);
	close(release);
	ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
}

static void finish(void)
{
	events_drain(run.events, UINT64_MAX, take, NULL);
	run.summary = events_finish(run.events);
	ck_assert_int_eq(perf_writer_close(run.writer, &err), 0);
}

static void close_events(void)
{
	events_close(run.events);
}

/* Its index, or -1. */
static int find_event(const char *name)
{
	for (size_t i = 0; i < run.summary.n_totals; i++)
		if (!strcmp(run.summary.totals[i].name, name))
			return (int)i;
	return -1;
}

static bool has_note(const char *text)
{
	for (size_t i = 0; i < run.summary.n_notes; i++)
		if (strstr(run.summary.notes[i].text, text))
			return true;
	return false;
}

static void expect_faults(const char *name)
{
	int event = find_event(name);

	ck_assert_int_ge(event, 0);

	int64_t count = run.summary.totals[event].count;

	ck_assert_int_eq(run.summary.totals[event].running_ppm, 1000000);
	ck_assert(count >= 2 * FAULTS && count < 4 * FAULTS);
	ck_assert_int_gt(run.periods[event], count / 2);
	ck_assert_int_lt(run.periods[event], count * 2);
	ck_assert_int_lt(run.samples[event], count / 2);
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

START_TEST(threads_faults_and_sleeps_are_seen_in_time_order)
{
	uint64_t start = now();

	run_undrained("fault", (struct events_options){ 0 });

	uint64_t end = now(), middle = end - SLEEPS * NS_PER_MS;

	events_drain(run.events, start, take, NULL);
	ck_assert_uint_eq(run.last_time, 0);
	events_drain(run.events, middle, take, NULL);
	ck_assert(run.last_time > start && run.last_time <= middle);
	finish();
	ck_assert(run.last_time < end && !run.late && !run.summary.lost_records);
	ck_assert(run.kinds[PERF_KIND_FORK] == 1 && run.kinds[PERF_KIND_EXIT] == 2);
	ck_assert_uint_ge(run.blocks, SLEEPS / 2);
	expect_faults("page-faults");
}
END_TEST

START_TEST(a_group_gives_each_member_its_periods)
{
	run_undrained("fault", (struct events_options){ .list = "{page-faults,minor-faults},cs" });
	finish();
	expect_faults("page-faults");
	expect_faults("minor-faults");
	ck_assert(find_event("cs") < 0 && has_note("cs was not recorded"));
}
END_TEST

START_TEST(instructions_are_counted_wherever_they_open)
{
	run_undrained("sort", (struct events_options){ 0 });
	finish();

	size_t count;
	const struct perf_event *events = events_opened(run.events, &count);
	int64_t instructions = 0;

	for (size_t i = 0; i < count; i++)
		if (events[i].meaning == PERF_MEANS_INSTRUCTIONS)
			instructions += run.summary.totals[i].count;
	if (has_note("no hardware counters"))
		ck_assert_uint_eq(count, 2);
	else
		ck_assert(instructions > LOOPS && instructions < 10 * LOOPS);
}
END_TEST

START_TEST(time_on_a_cpu_with_no_event_is_known)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.read_format = COUNTER_READ_FORMAT,
					.exclude_kernel = 1 };
	CLEANUP(counter_close) struct counter clock = { 0 };
	CLEANUP(cpus_free) struct cpus cpus;

	cpus_read(&cpus, "", 0);

	cpu_list first = { cpus.allowed.at, 1, 0 };
	cpu_list last = { cpus.allowed.at + cpus.allowed.n - 1, 1, 0 };

	ck_assert(affinity_set(&last));
	ck_assert_int_eq(counter_open(&clock, &attr, (struct counter_place){ .cpus = &first }), 0);
	sort_through_libc();

	uint64_t ran_ns = counter_enabled_ns(&clock);
	uint64_t watched_ns = counter_read(&clock, &clock).running_ns;

	ck_assert_uint_gt(ran_ns, NS_PER_MS);
	ck_assert(cpus.allowed.n > 1 ? watched_ns == 0 : watched_ns >= ran_ns);
}
END_TEST

static bool chain_holds(struct maps *maps, const struct perf_item *item, struct symbols *self,
			const char *function)
{
	struct symbol symbol;
	uint64_t offset;

	for (size_t i = 0; i < item->sample.frames; i++) {
		const struct mapped_file *file =
			maps_find(maps, item->pid, item->sample.chain[i] - 1, &offset);

		if (file && strstr(file->path, "events_live") &&
		    symbols_find(self, offset, &symbol) && !strcmp(symbol.name, function))
			return true;
	}
	return false;
}

START_TEST(chains_cross_a_library_and_no_stack_is_written)
{
	CLEANUP(perf_reader_closep) struct perf_reader *reader = NULL;
	struct maps *maps = maps_new();
	struct symbols *self;
	struct perf_item item;
	struct unwinder *unwinder = unwinder_new(NULL);
	int inside = 0, whole = 0;

	run_undrained("sort", (struct events_options){ .unwinder = unwinder });
	finish();
	ck_assert_int_eq(symbols_open("/proc/self/exe", "", &self, &err), 0);
	ck_assert_int_eq(perf_reader_open(scratch_path("perf.data"), &reader, &err), 0);
	while (perf_reader_next(reader, &item)) {
		maps_update(maps, &item);
		if (item.kind != PERF_KIND_SAMPLE)
			continue;
		ck_assert(!item.sample.stack && !item.sample.registers);
		if (chain_holds(maps, &item, self, "compare_slowly")) {
			inside++;
			whole += chain_holds(maps, &item, self, "sort_through_libc");
		}
	}
	ck_assert_int_gt(inside, 0);
	ck_assert_int_eq(whole, inside);
	symbols_close(self);
	unwinder_free(unwinder);
	maps_free(maps, NULL);
}
END_TEST

START_TEST(what_a_full_ring_drops_is_counted)
{
	size_t count;

	run_undrained("switch", (struct events_options){ 0 });
	finish();
	ck_assert_uint_lt(run.kinds[PERF_KIND_SWITCH], STORM_SWITCHES);
	/* An older kernel tells of a loss only when the ring has room again. */
	if (events_opened(run.events, &count)->attr.read_format & PERF_FORMAT_LOST)
		ck_assert_uint_ge(run.kinds[PERF_KIND_SWITCH] + run.summary.lost_records,
				  STORM_SWITCHES);
}
END_TEST

START_TEST(the_pump_keeps_more_than_the_rings_hold)
{
	run.is_pumped = true;
	run_undrained("switch", (struct events_options){ 0 });
	finish();
	ck_assert_uint_gt(run.kinds[PERF_KIND_SWITCH], STORM_SWITCHES);
}
END_TEST

START_TEST(few_descriptors_and_no_locked_memory_are_enough)
{
	struct rlimit files;
	int lowest_free = dup(0);

	close(lowest_free);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = lowest_free + 3;
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &files), 0);
	ck_assert_int_eq(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 65536, 65536 }), 0);
	run_undrained("fault", (struct events_options){ .list = "minor-faults,major-faults" });
	finish();
	expect_faults("minor-faults");
}
END_TEST

START_TEST(the_list_has_what_opens_and_no_more)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ck_assert_int_eq(events_list(out, &err), 0);
	fclose(out);
	ck_assert(strstr(text, "  topdown ") && strstr(text, "  page-faults\n"));
	ck_assert_ptr_null(strstr(text, "context-switches"));
}
END_TEST

START_TEST(a_refusal_says_how_to_allow_events)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
	ck_assert_int_eq(events_open(0, &(struct events_options){ 0 }, &run.events, &err), -EPERM);
	ck_assert(strstr(err.message, "no counters") && strstr(err.message, "allow"));
}
END_TEST

START_TEST(too_high_a_rate_is_the_users_error)
{
	struct events_options options = { .frequency = 100001 };

	ck_assert_int_eq(events_open(0, &options, &run.events, &err), -EINVAL);
	ck_assert_ptr_nonnull(strstr(err.message, "100001 Hz"));
}
END_TEST

Suite *test_suite(void)
{
	struct perf_event_attr probe = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 };
	CLEANUP(fd_closep) int fd = counter_open_one(&probe, 0, -1, -1);
	Suite *suite = suite_create("perf events");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, NULL, close_events);
	tcase_add_test(tests, a_refusal_says_how_to_allow_events);
	tcase_add_test(tests, too_high_a_rate_is_the_users_error);
	suite_add_tcase(suite, tests);
	if (fd < 0) {
		printf("skipping the rest: perf_event_open: %s\n", strerror(-fd));
		return suite;
	}
	tcase_add_test(tests, threads_faults_and_sleeps_are_seen_in_time_order);
	tcase_add_test(tests, a_group_gives_each_member_its_periods);
	tcase_add_test(tests, instructions_are_counted_wherever_they_open);
	tcase_add_test(tests, time_on_a_cpu_with_no_event_is_known);
	tcase_add_test(tests, chains_cross_a_library_and_no_stack_is_written);
	tcase_add_test(tests, the_pump_keeps_more_than_the_rings_hold);
	tcase_add_test(tests, what_a_full_ring_drops_is_counted);
	tcase_add_test(tests, few_descriptors_and_no_locked_memory_are_enough);
	tcase_add_test(tests, the_list_has_what_opens_and_no_more);
	return suite;
}
