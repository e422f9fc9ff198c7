/* On machines that people have: which events are opened, where, and what is concluded from them. */
#include <stdio.h>

#include "interpose/shared/arena.h"
#include "lib/analysis/hot/counters.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/arena/own_counters.h"
#include "sampler/perf/event_presets.h"
#include "sampler/perf/event_set.h"
#include "tests/unit/machine.h"
#include "tests/unit/support.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define STACK_COPY 16384

#define BASIC "cycles instructions cache-misses branches branch-misses "
#define NEAR "L1-dcache-load-misses L1-icache-load-misses dTLB-load-misses iTLB-load-misses "
#define STALLS "stalled-cycles-frontend stalled-cycles-backend "
#define ALL_CACHES NEAR "LLC-load-misses "
#define ARMV8_2 "l2d_cache_refill dtlb_walk itlb_walk "
#define ARMV8_4 ARMV8_2 "stall_slot_frontend stall_slot_backend op_retired op_spec "

/* clang-format off */
#define FOUR_CPUS(id_, ...) { .id = id_, .pmus = { __VA_ARGS__ }, .cpus = "0-3", .memlock = 8 * MIB }
#define INTEL(model, listed) FOUR_CPUS("GenuineIntel,6," #model, { "cpu", 4, NULL, BASIC ALL_CACHES, listed, 0 })
#define P_CORES { "cpu_core", 4, "0-1", BASIC ALL_CACHES, "slots ", 0 }
#define E_CORES(name, type, cpus) { name, type, cpus, BASIC "LLC-load-misses ", NULL, 0 }
#define AMD(id, stalls) FOUR_CPUS("AuthenticAMD," id, { "cpu", 4, NULL, BASIC NEAR stalls, NULL, 0 })
#define ARM(midr, listed, slots) \
	FOUR_CPUS("0x00000000" midr, { "armv8_pmuv3_0", 8, "0-3", BASIC ALL_CACHES STALLS, listed, slots })

static const struct machine
	skylake = INTEL(85, NULL), ice_lake = INTEL(106, "slots "), emerald_rapids = INTEL(207, "slots "),
	sierra_forest = INTEL(175, NULL), later_intel = INTEL(250, "slots "), later_atom = INTEL(251, NULL),
	alder_lake = FOUR_CPUS("GenuineIntel,6,154", P_CORES, E_CORES("cpu_atom", 10, "2-3")),
	meteor_lake = FOUR_CPUS("GenuineIntel,6,170", P_CORES, E_CORES("cpu_atom", 10, "2-3")),
	arrow_lake = FOUR_CPUS("GenuineIntel,6,197", P_CORES, E_CORES("cpu_atom", 10, "2"),
			       E_CORES("cpu_lowpower", 11, "3")),
	zen = AMD("23,1", STALLS), zen2_on_old_linux = AMD("23,49", STALLS),
	zen3 = AMD("25,1", "stalled-cycles-frontend "), ryzen_7000 = AMD("25,97", "stalled-cycles-frontend "),
	bergamo = AMD("25,160", "stalled-cycles-frontend "), zen5 = AMD("26,2", "stalled-cycles-frontend "),
	later_zen = AMD("26,80", "stalled-cycles-frontend "),
	neoverse_n1 = ARM("413fd0c1", ARMV8_2, 0), neoverse_n2 = ARM("410fd490", ARMV8_4, 5),
	neoverse_v1_guest = ARM("411fd401", ARMV8_4, 0), neoverse_v2 = ARM("410fd4f0", ARMV8_4, 8),
	neoverse_v2_filtered = ARM("410fd4f0", NULL, 0), neoverse_v3 = ARM("410fd841", ARMV8_4, 10),
	cortex_a710 = ARM("412fd470", ARMV8_4, 5), ampere_one = ARM("c00fac30", ARMV8_4, 4),
	no_pmu = FOUR_CPUS("AuthenticAMD,25,97", { 0 }),
	apple = { .id = "0x00000000611f0221", .cpus = "0-3", .refuses_guests = true, .memlock = 8 * MIB,
		  .pmus = { { "apple_firestorm_pmu", 9, "2-3", "cycles instructions ", NULL, 0 },
			    { "apple_icestorm_pmu", 8, "0-1", "cycles instructions ", NULL, 0 } } };
/* clang-format on */

static struct event_set set;
static event_plan plan;
static const char *root;
static struct error err;

static void open_events(const char *list, struct sampling sampling)
{
	sampling.pid = 1;
	sampling.frequency = 997;
	set = (struct event_set){ 0 };
	cpus_read(&set.cpus, root, 0);
	ck_assert_int_eq(event_plan_make(&plan, list, !sampling.no_counters, &set.cpus, &err), 0);
	ck_assert_msg(!event_set_open(&set, &plan, sampling, &err), "%s", err.message);
}

static void open_on(const struct machine *machine, const char *list)
{
	root = machine_boot(machine);
	open_events(list, (struct sampling){ 0 });
}

static void close_events(void)
{
	event_plan_free(&plan);
	event_set_close(&set);
}

static const struct counter *find(const char *name)
{
	vec_each(event, &set.events)
		if (!strcmp(event->name, name))
			return &event->counter;
	return NULL;
}

static bool has_note(const char *text)
{
	vec_each(note, &set.notes)
		if (strstr(note->text, text))
			return true;
	return false;
}

static void expect_cpus(const char *name, const char *expected)
{
	const struct counter *counter = find(name);
	char cpus[256] = "";

	ck_assert_msg(counter, "%s did not open", name);
	for (size_t i = 0; i < counter->n_fds; i++)
		if (counter->fds[i] >= 0)
			snprintf(cpus + strlen(cpus), sizeof(cpus) - strlen(cpus), "%d ",
				 machine_event(counter->fds[i])->cpu);
	ck_assert_str_eq(cpus, expected);
}

#define CORE_SLOTS "1a4 19c 2c2 2a4 "
#define ZEN4_SLOTS "1000001a0 c1 100001ea0 7aa "
#define ARM_SLOTS "3e 3a 3d 3b "
#define GENERIC_STALLS "stalled-cycles-frontend stalled-cycles-backend "

/* A generic event by name, a raw one by its code; then any weight, and a PMU's type if it is not 4.
 */
static const struct {
	const struct machine *machine;
	const char *preset, *opened;
} choices[] = {
	{ &skylake, "topdown", "3c*4 19c 2c2 10e 10d*4 " },
	{ &ice_lake, "topdown", CORE_SLOTS },
	{ &emerald_rapids, "topdown", CORE_SLOTS },
	{ &later_intel, "topdown", CORE_SLOTS },
	{ &later_atom, "topdown", "" },
	{ &sierra_forest, "topdown", "3c*6 71 72 74 " },
	{ &alder_lake, "topdown", "3c*5@10 71@10 c2@10 74@10 " CORE_SLOTS },
	{ &meteor_lake, "topdown", "3c*6@10 71@10 72@10 74@10 " CORE_SLOTS },
	{ &arrow_lake, "topdown",
	  "3c*8@10 19c@10 2c2@10 2a4@10 " CORE_SLOTS "3c*6@11 71@11 72@11 74@11 " },
	{ &zen, "topdown", "" },
	{ &zen2_on_old_linux, "topdown", "a9 ffae 7faf " },
	{ &zen3, "topdown", "a9 ffae 3faf " },
	{ &ryzen_7000, "topdown", "76*6 " ZEN4_SLOTS },
	{ &bergamo, "topdown", "76*6 " ZEN4_SLOTS },
	{ &zen5, "topdown", "76*8 " ZEN4_SLOTS },
	{ &later_zen, "topdown", "" },
	{ &neoverse_n1, "topdown", GENERIC_STALLS },
	{ &neoverse_n2, "topdown", "11*5 " ARM_SLOTS },
	{ &neoverse_v1_guest, "topdown", "11*8 " ARM_SLOTS },
	{ &neoverse_v2_filtered, "topdown", GENERIC_STALLS },
	{ &neoverse_v3, "topdown", "11*10 " ARM_SLOTS "8162 " },
	{ &cortex_a710, "topdown", "11*5 " ARM_SLOTS },
	{ &ampere_one, "topdown", "" },
	{ &apple, "topdown", "" },
	{ &no_pmu, "topdown", "" },
	{ &ice_lake, "cache", "8d1 10d1 20d1 e08 " },
	{ &alder_lake, "cache", "80d1@10 e08@10 8d1 10d1 20d1 e12 " },
	{ &meteor_lake, "cache", "40d1@10 80d1@10 LLC-load-misses@10 e08@10 8d1 10d1 20d1 e12 " },
	{ &later_intel, "cache", "L1-dcache-load-misses LLC-load-misses dTLB-load-misses " },
	{ &zen5, "cache", "L1-dcache-load-misses 864 4843 dTLB-load-misses " },
	{ &neoverse_v2, "cache", "L1-dcache-load-misses 17 LLC-load-misses 34 " },
	{ &neoverse_v2_filtered, "cache", "L1-dcache-load-misses LLC-load-misses " },
	{ &skylake, "frontend", "e424 2424 e85 " },
	{ &alder_lake, "frontend", "280@10 e85@10 e424 2424 e11 " },
	{ &zen3, "frontend", "1060 83 iTLB-load-misses " },
	{ &neoverse_n1, "frontend", "L1-icache-load-misses 35 " },
	{ &alder_lake, "branch", "branches@10 7ec5@10 ebc5@10 branches 11c5 80c5 " },
	{ &zen5, "branch", "branches ca c9 " },
};

static void describe(FILE *out, const struct open_event *event)
{
	const struct perf_event_attr *attr = &event->counter.attr;
	bool raw = attr->type >= PERF_TYPE_RAW;
	uint32_t pmu = raw ? attr->type : attr->config >> PERF_PMU_TYPE_SHIFT;
	CLEANUP(freep)
	char *name = raw ? mem_format("%llx", attr->config) : perf_event_default_name(attr);

	fputs(name, out);
	if (event->weight > 1)
		fprintf(out, "*%u", event->weight);
	if (pmu > PERF_TYPE_RAW)
		fprintf(out, "@%u", pmu);
	fputc(' ', out);
}

START_TEST(a_preset_has_the_events_of_its_cpu_and_is_offered_only_with_them)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	open_on(choices[_i].machine, choices[_i].preset);
	/* What was asked for comes between the clock and the other defaults. */
	for (size_t i = 1; &set.events.at[i].counter != find("page-faults"); i++)
		describe(out, &set.events.at[i]);
	fclose(out);
	ck_assert_str_eq(text, choices[_i].opened);

	CLEANUP(freep) char *offered = presets_offered(&set.cpus);
	CLEANUP(freep) char *used = event_plan_presets(&plan);

	ck_assert_int_eq(!!strstr(offered, choices[_i].preset), !!*text);
	ck_assert_int_eq(has_note("topdown was not recorded"), !*text);
	ck_assert_str_eq(used, choices[_i].preset);
}
END_TEST

/* What an event counts in 1,000 cycles at an IPC of 1. A code of 0 ends a list. */
struct truth {
	uint64_t code;
	double count;
};

#define TRUTHS(...) ((const struct truth[]){ __VA_ARGS__, { 0, 0 } })
#define NO_TRUTHS ((const struct truth[]){ { 0, 0 } })

static const struct {
	const struct machine *machine;
	const char *list;
	double cache_misses, branch_misses;
	const struct truth *truths;
	enum bound bound;
	const char *advice;
	double front_end; /* its share of slots */
} readings[] = {
	/* The same cache misses are of memory, of L2 and of L1. */
	{ &emerald_rapids, NULL, 20, 0, NO_TRUTHS, BOUND_MEMORY, "cache", NAN },
	{ &zen5, NULL, 20, 0, NO_TRUTHS, BOUND_UNKNOWN, "cache", NAN },
	{ &neoverse_v2, NULL, 20, 0, NO_TRUTHS, BOUND_UNKNOWN, "cache", NAN },
	{ &zen5, "cache", 20, 0, TRUTHS({ 0x864, 20 }, { 0x4843, 18 }), BOUND_MEMORY, NULL, NAN },
	/* Top-down is advised where it works, and only there. */
	{ &zen3, NULL, 0.1, 0, NO_TRUTHS, BOUND_UNKNOWN, "topdown", NAN },
	{ &alder_lake, NULL, 0.1, 0, NO_TRUTHS, BOUND_UNKNOWN, "topdown", NAN },
	{ &later_zen, NULL, 0.1, 0, NO_TRUTHS, BOUND_UNKNOWN, "frontend", NAN },
	{ &ampere_one, NULL, 0.1, 0, NO_TRUTHS, BOUND_UNKNOWN, "frontend", NAN },
	{ &apple, NULL, 0.1, 0, NO_TRUTHS, BOUND_UNKNOWN, NULL, NAN },
	{ &zen3, "topdown", 0.1, 0, TRUTHS({ 0xa9, 100 }, { 0xffae, 150 }, { 0x3faf, 150 }),
	  BOUND_BACK_END, "topdown,cache", NAN },
	{ &zen5, "topdown", 0.1, 0,
	  TRUTHS({ 0x76, 1000 }, { 0x1000001a0, 4800 }, { 0xc1, 1200 }, { 0x100001ea0, 1600 },
		 { 0x7aa, 1600 }),
	  BOUND_FRONT_END, "topdown,frontend", 0.6 },
	/* 6,000 slots on a P-core and 5,000 on an E-core. */
	{ &alder_lake, "topdown", 0.1, 0,
	  TRUTHS({ 0x1a4, 6000 }, { 0x19c, 3000 }, { 0x2c2, 1000 }, { 0x2a4, 1500 }, { 0x3c, 1000 },
		 { 0x71, 2500 }, { 0xc2, 1000 }, { 0x74, 1000 }),
	  BOUND_FRONT_END, "topdown,frontend", 0.5 },
	/* Half of the slots are stalled in the front end, but most of those by mispredictions. */
	{ &neoverse_v1_guest, "topdown", 0.1, 100,
	  TRUTHS({ 0x11, 1000 }, { 0x3e, 4000 }, { 0x3a, 1000 }, { 0x3d, 1000 }, { 0x3b, 2000 }),
	  BOUND_SPECULATION, "topdown,branch", 0.1 },
};

static double count_of(const struct open_event *event, enum perf_meaning meaning, size_t row)
{
	for (const struct truth *truth = readings[row].truths; truth->code; truth++)
		if (event->counter.attr.type >= PERF_TYPE_RAW &&
		    event->counter.attr.config == truth->code)
			return truth->count * event->weight;
	return meaning == PERF_MEANS_CACHE_MISSES    ? readings[row].cache_misses
	       : meaning == PERF_MEANS_BRANCH_MISSES ? readings[row].branch_misses
	       : meaning <= PERF_MEANS_INSTRUCTIONS  ? 1000
						     : 0;
}

START_TEST(what_opens_gives_the_right_reading_and_advice)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new(SOURCE_PERF_STAT);

	open_on(readings[_i].machine, readings[_i].list);

	CLEANUP(freep) char *offered = presets_offered(&set.cpus);
	CLEANUP(freep) char *used = event_plan_presets(&plan);

	profile_add_fact(profile, FACT_CPU_ID, set.cpus.id_text);
	profile_add_fact(profile, FACT_PRESETS, offered);
	profile_add_fact(profile, FACT_PRESETS_USED, used);
	profile->selected_runs = 1;
	vec_each(open, &set.events) {
		struct event *event = profile_event(profile, open->name);

		event->counter = perf_event_meaning(&open->counter.attr, open->name);
		event->count = count_of(open, event->counter, _i);
		event->running = 1;
		profile->counted[event->counter] = true;
	}

	struct bottleneck found = counters_bottleneck(profile, &profile->tally);
	double front_end =
		counters_ratio(profile, &profile->tally, PERF_MEANS_SLOTS_FRONTEND).value;

	ck_assert_int_eq(found.bound, readings[_i].bound);
	ck_assert_pstr_eq(found.preset, readings[_i].advice);
	ck_assert_double_eq_tol(or_zero(front_end), or_zero(readings[_i].front_end), 1e-9);
}
END_TEST

START_TEST(each_kind_of_core_counts_on_its_own_cpus)
{
	open_on(_i ? &apple : &alder_lake, "r1c2");
	expect_cpus("task-clock", "0 1 2 3 ");
	expect_cpus(_i ? "apple_icestorm_pmu/cycles/" : "cpu_core/cycles/", "0 1 ");
	expect_cpus(_i ? "apple_firestorm_pmu/cycles/" : "cpu_atom/cycles/", "2 3 ");
	ck_assert(!find("cpu_atom/r1c2/") && !set.notes.n);
}
END_TEST

START_TEST(hardware_events_can_be_left_out)
{
	root = machine_boot(&zen5);
	open_events(_i ? "instructions" : NULL, (struct sampling){ .no_counters = true });
	ck_assert_uint_eq(set.events.n, 2 + _i);
	ck_assert_int_eq(has_note("with --no-counters"), !_i);
}
END_TEST

static const struct {
	const char *cpus, *shown, *cpuset, *affinity, *opened;
} places[] = {
	{ "0-255", NULL, "8-9,136", NULL, "8 9 136 " },
	{ "0-255", NULL, "8-11", "10", "10 8 9 11 " }, /* it may widen its affinity */
	{ "0-3", NULL, NULL, "0", "0 1 2 3 " },        /* as under isolcpus */
	{ "0-31", "0", "24", NULL, "24 " },            /* LXCFS */
	{ "0-31", "0-1", "0,24", "0", "0 24 " },
};

START_TEST(events_open_where_the_program_can_run)
{
	struct machine machine = zen5;

	machine.cpus = places[_i].cpus;
	machine.shown = places[_i].shown;
	machine.cpuset = places[_i].cpuset;
	machine.affinity = places[_i].affinity;
	open_on(&machine, NULL);
	ck_assert_uint_eq(set.events.n, 6);
	vec_each(event, &set.events)
		expect_cpus(event->name, places[_i].opened);
}
END_TEST

static const struct {
	const char *cpus;
	bool privileged;
	size_t inherited;
} hosts[] = {
	{ "0-15", true, 96 }, { "0-16", true, 6 }, { "0-255", true, 6 }, { "0-31", false, 192 }
};

START_TEST(what_a_thread_inherits_stops_growing_where_cpus_may_be_watched)
{
	CLEANUP(freep) char *membership = mem_format("/proc/%d/cgroup", getpid());
	struct machine machine = zen5;
	size_t inherited = 0;

	machine.cpus = hosts[_i].cpus;
	machine.traces = hosts[_i].privileged;
	cpus_read(&set.cpus, machine_boot(&machine), 0);
	machine_file(membership, "0::/job\n");
	machine_file("/sys/fs/cgroup/job/cgroup.procs", "");
	ck_assert_int_eq(event_plan_make(&plan, NULL, true, &set.cpus, &err), 0);
	ck_assert_int_eq(scope_open(&set.scope, SCOPE_AUTO, &set.cpus, &plan, NULL, &err), 0);
	ck_assert_int_eq(
		event_set_open(&set, &plan, (struct sampling){ .pid = 1, .frequency = 99 }, &err),
		0);
	ck_assert_uint_eq(set.events.n, 6);
	vec_each(event, &set.events) {
		ck_assert_uint_eq(event->counter.n_ids, set.cpus.allowed.n);
		inherited +=
			event->counter.attr.inherit * event->counter.n_ids + event->tally.n_ids;
	}
	ck_assert_uint_eq(inherited, hosts[_i].inherited);
}
END_TEST

START_TEST(chosen_cpus_replace_the_cpuset)
{
	struct machine machine = alder_lake;

	machine.cpuset = "0-1";
	cpus_read(&set.cpus, machine_boot(&machine), 0);
	ck_assert(cpus_choose(&set.cpus, "1,3-9"));
	ck_assert_int_eq(event_plan_make(&plan, NULL, true, &set.cpus, &err), 0);
	ck_assert_int_eq(event_set_open(&set, &plan, (struct sampling){ .frequency = 99 }, &err),
			 0);
	expect_cpus("task-clock", "1 3 ");
	expect_cpus("cpu_atom/cycles/", "3 ");
}
END_TEST

START_TEST(a_running_process_has_the_cpus_of_its_own_cgroup)
{
	struct machine machine = zen5;

	machine.cpus = "0-63";
	machine.affinity = "41";
	root = machine_boot(&machine);
	machine_file("proc/7/cgroup", _i ? "0::/../pod/app" : "1:name=systemd:/\n0::/pod/app");
	machine_file("sys/fs/cgroup/cpuset.cpus.effective", "0-3");
	machine_file("sys/fs/cgroup/pod/cpuset.cpus.effective", "40-42");
	cpus_read(&set.cpus, root, 7);
	ck_assert_uint_eq(set.cpus.allowed.n, _i ? 64 : 3);
	ck_assert(set.cpus.allowed.at[0] == 41 && cpu_list_has(&set.cpus.allowed, 42));
}
END_TEST

START_TEST(wakers_are_seen_from_outside_the_cpuset)
{
	struct perf_event_attr waking = { .type = PERF_TYPE_TRACEPOINT, .sample_period = 1 };
	struct machine machine = zen5;

	machine.cpuset = "2";
	machine.traces = _i;
	root = machine_boot(&machine);
	open_events(NULL, (struct sampling){ .everywhere = true });
	expect_cpus("cycles", "2 ");
	ck_assert_uint_eq(set.ring_plan.count, _i ? 4 : 1);
	ck_assert_int_eq(!event_set_add_tracepoint(&set, mem_string("waking"), &waking, -1), _i);
	if (_i)
		expect_cpus("waking", "2 0 1 3 ");
}
END_TEST

#define RANKS 32
#define CPUS "0-31"

static const struct {
	size_t memlock;
	bool bound;
	size_t ring, stack;
} jobs[] = {
	{ 8 * MIB, true, 4 * MIB, STACK_COPY },    { SIZE_MAX, true, 4 * MIB, STACK_COPY },
	{ 8 * MIB, false, 128 * KIB, STACK_COPY }, { 64 * KIB, true, 128 * KIB, STACK_COPY },
	{ 64 * KIB, false, 8 * KIB, KIB },
};

START_TEST(the_last_rank_gets_as_much_locked_memory_as_the_first)
{
	static struct event_set earlier[RANKS];
	struct machine machine = no_pmu;

	machine.cpus = CPUS;
	machine.memlock = jobs[_i].memlock;
	root = machine_boot(&machine);
	for (int rank = 0; rank < RANKS; rank++) {
		CLEANUP(freep) char *own = mem_format("%d", rank);

		earlier[rank] = set;
		event_plan_free(&plan);
		machine_next_process(jobs[_i].bound ? own : CPUS);
		open_events(NULL,
			    (struct sampling){ .stack_size = STACK_COPY, .recorders = RANKS });

		const struct machine_event *clock = machine_event(find("task-clock")->fds[0]);

		ck_assert_int_eq(clock->cpu, jobs[_i].bound ? rank : 0);
		ck_assert_uint_eq(clock->ring, jobs[_i].ring);
		ck_assert_uint_eq(clock->attr.sample_stack_user, jobs[_i].stack);
		ck_assert_int_eq(has_note("stacks are cut"), jobs[_i].stack < STACK_COPY);
	}
	ck_assert_uint_le(machine_pinned(), 8 * MIB * RANKS);
	for (int rank = 0; rank < RANKS; rank++)
		event_set_close(&earlier[rank]);
}
END_TEST

START_TEST(a_group_that_the_watchdog_would_keep_out_is_split)
{
	struct machine machine = zen3;

	machine.watchdog = _i;
	open_on(&machine, "{cycles,instructions,r1,r2,r3,r4}");
	ck_assert_int_eq(machine_event(find("instructions")->fds[0])->leader,
			 _i ? -1 : find("cycles")->fds[0]);
	ck_assert_int_eq(has_note("kernel.nmi_watchdog=0"), _i);
}
END_TEST

static const struct {
	const struct machine *machine;
	const char *cpuset;
	bool no_rdpmc;
	uint32_t kinds, pmus[ARENA_COUNTER_KINDS];
} focuses[] = {
	{ &zen5, NULL, false, 1, { 0 } },         { &alder_lake, NULL, false, 2, { 10, 4 } },
	{ &alder_lake, "2-3", false, 1, { 10 } }, { &arrow_lake, NULL, false, 3, { 10, 4, 11 } },
	{ &alder_lake, NULL, true, 0, { 0 } },    { &no_pmu, NULL, false, 0, { 0 } },
};

START_TEST(focused_calls_are_counted_on_each_kind_of_core)
{
	struct machine machine = *focuses[_i].machine;
	struct arena_settings settings = { 0 };

	machine.affinity = "2"; /* the recorder is on an E-core */
	machine.cpuset = focuses[_i].cpuset;
	machine.no_rdpmc = focuses[_i].no_rdpmc;
	cpus_read(&set.cpus, machine_boot(&machine), 0);
	ck_assert_int_eq(!!own_counters_allow(&settings, &set.cpus), machine.no_rdpmc);
	ck_assert_uint_eq(settings.flags, focuses[_i].kinds ? ARENA_COUNTERS : 0);
	ck_assert_uint_eq(settings.counter_kinds, focuses[_i].kinds);
	ck_assert_mem_eq(settings.counter_pmus, focuses[_i].pmus, sizeof(settings.counter_pmus));
}
END_TEST

static uint64_t read_register(uint32_t index)
{
	ck_assert_uint_ne(index,
			  7); /* only a P-core has it, and elsewhere reading it would fault */
	return (1ULL << 48) - 100;
}

/* The shim's reading, with that for the CPU's instruction. */
#include "arch-counter.h"
#define arch_read_counter read_register
#include "interpose/requests/counter_pages.h"

START_TEST(a_threads_count_is_the_sum_over_kinds_of_core)
{
	static struct perf_event_mmap_page big = { .cap_user_rdpmc = 1, .pmc_width = 48 }, small;
	counter_page *pages[] = { &big, &small };
	uint32_t missed, missed_before;
	int64_t count;

	small = big;
	big.index = 1;
	big.offset = 1100;
	ck_assert(counter_pages_read(pages, 2, &count, &missed_before) && count == 1000);
	big.index = 0; /* the thread moves */
	big.offset = 1500;
	ck_assert(!counter_pages_read(pages, 2, &count, &missed));
	small.index = 2;
	small.offset = 400;
	small.time_enabled = 9000;
	ck_assert(counter_pages_read(pages, 2, &count, &missed) && count == 1800);
	ck_assert_uint_eq(missed, missed_before);
	small.index = 0;
	big.index = 8;
	ck_assert(!counter_pages_read(pages, 2, &count, &missed));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("described machines");
	TCase *tests = tcase_create("all");

	tcase_add_checked_fixture(tests, NULL, close_events);
	tcase_add_loop_test(tests, a_preset_has_the_events_of_its_cpu_and_is_offered_only_with_them,
			    0, ARRAY_SIZE(choices));
	tcase_add_loop_test(tests, what_opens_gives_the_right_reading_and_advice, 0,
			    ARRAY_SIZE(readings));
	tcase_add_loop_test(tests, each_kind_of_core_counts_on_its_own_cpus, 0, 2);
	tcase_add_loop_test(tests, hardware_events_can_be_left_out, 0, 2);
	tcase_add_loop_test(tests, events_open_where_the_program_can_run, 0, ARRAY_SIZE(places));
	tcase_add_loop_test(tests, a_running_process_has_the_cpus_of_its_own_cgroup, 0, 2);
	tcase_add_loop_test(tests, wakers_are_seen_from_outside_the_cpuset, 0, 2);
	/* The sizes are for pages of 4 KiB. */
	tcase_add_loop_test(tests, the_last_rank_gets_as_much_locked_memory_as_the_first, 0,
			    getpagesize() == 4 * KIB ? ARRAY_SIZE(jobs) : 2);
	tcase_add_loop_test(tests, a_group_that_the_watchdog_would_keep_out_is_split, 0, 2);
	tcase_add_loop_test(tests, what_a_thread_inherits_stops_growing_where_cpus_may_be_watched,
			    0, ARRAY_SIZE(hosts));
	tcase_add_test(tests, chosen_cpus_replace_the_cpuset);
	tcase_add_loop_test(tests, focused_calls_are_counted_on_each_kind_of_core, 0,
			    ARRAY_SIZE(focuses));
	tcase_add_test(tests, a_threads_count_is_the_sum_over_kinds_of_core);
	suite_add_tcase(suite, tests);
	return suite;
}
