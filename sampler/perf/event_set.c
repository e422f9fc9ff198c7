#include "sampler/perf/event_set.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/unwind/unwind.h"
#include "sampler/perf/affinity.h"
#include "sampler/perf/events.h"
#include "sampler/perf/rings.h"

/* Constant context switching writes about 25 MB/s to a ring. */
#define RING_SIZE ((size_t)1 << 20)
#define RING_SIZE_WITH_STACKS ((size_t)4 << 20)
#define RING_SIZE_DENSE ((size_t)16 << 20)

/* Each hardware sample is an interrupt, and there are at least four such events. */
#define HARDWARE_RATE_DIVISOR 4

/* These totals stay exact while the sampled events take turns. Every PMU has a counter more. */
#define PINNED_TALLIES_MAX 4

#define MISSING "no counters or context switches, and samples only by timers: "

int event_refusal(int code, struct error *err)
{
	long paranoid = kernel_number("/proc/sys/kernel/perf_event_paranoid", 0);

	if ((code == -EACCES || code == -EPERM) && paranoid > 2)
		return error_set(err, code,
				 MISSING "perf_event_paranoid is %ld; allow them with: "
					 "sudo sysctl kernel.perf_event_paranoid=2",
				 paranoid);
	if (code == -EACCES || code == -EPERM || code == -ENOSYS)
		return error_set(err, code,
				 MISSING
				 "perf_event_open is refused (%s); allow it in the seccomp or "
				 "security policy, as docker run --cap-add PERFMON does",
				 strerror(-code));
	if (code == -EMFILE)
		return error_set(err, code,
				 MISSING "perf events need a descriptor for each CPU, and with -p "
					 "for each thread; raise ulimit -Hn");
	return error_set(err, -ENOTSUP,
			 MISSING "perf_event_open failed (%s); it needs Linux 5.10 or later, built "
				 "with perf events",
			 strerror(-code));
}

const char *events_refusal_cause(const struct error *err)
{
	return err->message +
	       (strncmp(err->message, MISSING, strlen(MISSING)) ? 0 : strlen(MISSING));
}

void event_set_note(struct event_set *set, enum note_level level, char *text)
{
	*vec_add(&set->notes) = (struct record_note){ level, text };
}

/* What events that share a ring must agree on, and what makes them follow the program. */
static struct perf_event_attr common_attr(struct perf_event_attr what, const struct core_pmu *kind,
					  uint64_t read_format)
{
	struct perf_event_attr attr = counter_user_attr(what, kind);

	attr.sample_type = EVENT_SAMPLE_TYPE;
	attr.read_format = read_format;
	attr.disabled = attr.enable_on_exec = attr.inherit = attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC_RAW;
	return attr;
}

/* Opens an event of the program's wherever the scope puts it. */
static int open_in_scope(const struct event_set *set, struct counter *counter,
			 struct perf_event_attr attr, struct counter_place place)
{
	place.threads = &set->threads;
	if (set->scope.kind != SCOPE_THREADS && attr.type != PERF_TYPE_TRACEPOINT) {
		attr.inherit = attr.enable_on_exec = 0;
		attr.disabled = set->threads.n > 0;
		attr.exclude_idle = attr.type == PERF_TYPE_SOFTWARE;
		place.pid = -1;
		place.cgroup = set->scope.kind == SCOPE_CGROUP ? &set->scope.cgroup : NULL;
	}
	return counter_open(counter, &attr, place);
}

static size_t count_pinned(const struct event_set *set)
{
	size_t count = 0;

	vec_each(event, &set->events)
		count += event->tally.attr.pinned;
	return count;
}

/* An event that only counts needs no ring, and so no copy for each CPU. */
static int open_tally(const struct event_set *set, struct open_event *event,
		      const struct perf_event_attr *sampled, pid_t pid)
{
	struct perf_event_attr attr = { .type = sampled->type,
					.config = sampled->config,
					.config1 = sampled->config1,
					.config2 = sampled->config2 };
	cpu_list any = { &(int){ -1 }, 1, 0 };

	attr = common_attr(attr, NULL, sampled->read_format);
	attr.pinned = attr.type != PERF_TYPE_SOFTWARE && count_pinned(set) < PINNED_TALLIES_MAX;
	return counter_open(&event->tally, &attr,
			    (struct counter_place){ pid, &any, .threads = &set->threads });
}

const struct counter *event_counting(const struct open_event *event)
{
	return event->tally.n_fds ? &event->tally : &event->counter;
}

static void close_event(struct open_event *event)
{
	counter_close(&event->counter);
	counter_close(&event->tally);
	free(event->name);
}

/* Takes over the name, even on failure. */
static int add_event(struct event_set *set, char *name, unsigned weight,
		     const struct perf_event_attr *attr, struct counter_place place)
{
	struct open_event event = { .name = name, .weight = weight };
	int rc = open_in_scope(set, &event.counter, *attr, place);

	if (!rc && attr->inherit && !event.counter.attr.inherit)
		rc = open_tally(set, &event, attr, place.pid);
	if (!rc && set->rings)
		rc = counter_share_rings(&event.counter, set->ring_owners.at);
	if (rc < 0) {
		close_event(&event);
		return rc;
	}
	*vec_add(&set->events) = event;
	return 0;
}

void event_set_truncate(struct event_set *set, size_t first)
{
	while (set->events.n > first)
		close_event(&set->events.at[--set->events.n]);
}

static void ask_for_sideband(struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
}

static struct perf_event_attr dummy_attr(const struct event_set *set)
{
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY };

	return common_attr(dummy, NULL, set->events.at[0].counter.attr.read_format);
}

/* Its records pass for the clock's, so that no reader need know of it. */
static int open_sideband(struct event_set *set, pid_t pid)
{
	struct counter *clock = &set->events.at[0].counter, *sideband = &set->sideband;
	struct perf_event_attr attr = dummy_attr(set);
	struct counter_place place = { .pid = pid, .cpus = &set->cpus.allowed };

	ask_for_sideband(&attr);
	attr.build_id = clock->attr.build_id;

	int rc = open_in_scope(set, sideband, attr, place)
			 ?: counter_share_rings(sideband, set->ring_owners.at);

	clock->ids = mem_resize(clock->ids, clock->n_ids + sideband->n_ids, sizeof(*clock->ids));
	for (size_t i = 0; i < sideband->n_ids; i++)
		clock->ids[clock->n_ids++] = sideband->ids[i];
	return rc;
}

/* Capabilities, perf_event_paranoid and security modules all have a say, so the kernel is asked. */
bool may_sample_kernel(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.disabled = 1,
					.exclude_hv = 1 };
	CLEANUP(fd_closep) int fd = counter_open_one(&attr, 0, -1, -1);

	return fd >= 0;
}

/* The clock also carries the maps, tasks and switches. */
static int open_clock(struct event_set *set, const struct planned_event *clock, struct sampling s)
{
	struct perf_event_attr attr = common_attr(clock->attr, NULL, COUNTER_READ_FORMAT);
	struct counter_place place = { .pid = s.pid, .cpus = &set->cpus.allowed };
	int rc = -EINVAL;

	attr.sample_period = NS_PER_S / s.frequency;
	attr.context_switch = 1;
	attr.exclude_kernel = !may_sample_kernel();
	if (!s.pausable)
		ask_for_sideband(&attr);
	if (s.stack_size) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = s.registers;
		attr.sample_stack_user = s.stack_size;
		attr.sample_type |= attr.exclude_kernel ? 0 : PERF_SAMPLE_CALLCHAIN;
		attr.exclude_callchain_user = !attr.exclude_kernel;
	} else if (!attr.exclude_kernel) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER;
		attr.sample_regs_user = 1ULL << UNWIND_PC;
	}
	/* Linux counts lost records from 6.0, and gives build ids from 5.12. */
	for (int age = 0; age < 3 && rc == -EINVAL; age++) {
		attr.read_format = COUNTER_READ_FORMAT | (age < 1 ? PERF_FORMAT_LOST : 0);
		attr.build_id = age < 2;
		rc = add_event(set, mem_string(clock->name), 1, &attr, place);
	}
	return rc;
}

size_t event_set_ring_size(struct sampling s)
{
	return s.dense        ? RING_SIZE_DENSE
	       : s.stack_size ? RING_SIZE_WITH_STACKS
	       : s.traced     ? 2 * RING_SIZE
			      : RING_SIZE;
}

/* A waker may be on any CPU. If this is refused, so will the scheduler's tracepoints be. */
static void open_outposts(struct event_set *set)
{
	const struct cpus *cpus = &set->cpus;
	cpu_list others = { cpus->all.at + cpus->allowed.n, cpus->all.n - cpus->allowed.n, 0 };
	struct perf_event_attr attr = dummy_attr(set);

	attr.enable_on_exec = attr.inherit = 0;
	if (others.n)
		counter_open(&set->outposts, &attr,
			     (struct counter_place){ .pid = -1, .cpus = &others });
}

static int map_rings(struct event_set *set, struct sampling s, struct error *err)
{
	const struct counter *clock = &set->events.at[0].counter;

	if (s.everywhere)
		open_outposts(set);
	for (size_t i = 0; i < clock->n_cpus; i++)
		*vec_add(&set->ring_owners) = clock->fds[i];
	for (size_t i = 0; i < set->outposts.n_fds; i++)
		*vec_add(&set->ring_owners) = set->outposts.fds[i];
	set->ring_plan =
		ring_plan_make(&set->cpus, set->ring_owners.n, event_set_ring_size(s), s.recorders);
	set->ring_plan.stack_size = s.stack_size;

	int rc = rings_map(set->ring_owners.at, &set->ring_plan, &set->rings);

	if (rc < 0)
		return error_set(err, -ENOMEM,
				 MISSING "cannot lock memory for perf's rings (%s); stop other "
					 "profilers, or raise ulimit -l",
				 strerror(-rc));
	return 0;
}

static void close_all(struct event_set *set)
{
	rings_unmap(TAKE(set->rings));
	event_set_truncate(set, 0);
	counter_close(&set->outposts);
	vec_free(&set->ring_owners);
}

/* Where the rings turn out too small for copies of the stack, starts again with shorter ones. */
static int open_clock_and_rings(struct event_set *set, const struct planned_event *clock,
				struct sampling s, struct error *err)
{
	uint32_t wanted = s.stack_size;
	struct ring_plan hoped = ring_plan_make(&set->cpus, set->cpus.allowed.n,
						event_set_ring_size(s), s.recorders);

	s.stack_size = ring_plan_stack_size(&hoped, wanted, s.frequency);
	for (;; close_all(set)) {
		int rc = open_clock(set, clock, s);

		if (rc < 0)
			return event_refusal(rc, err);
		rc = map_rings(set, s, err);
		if (rc < 0)
			return rc;
		s.stack_size = ring_plan_stack_size(&set->ring_plan, s.stack_size, s.frequency);
		if (s.stack_size == set->ring_plan.stack_size)
			break;
	}
	if (s.stack_size < MIN(wanted, STACK_SIZE_SHORT))
		event_set_note(
			set, NOTE_WARNING,
			mem_format("stacks are cut at %u of %u bytes, to fit the locked "
				   "memory; raise ulimit -l%s",
				   s.stack_size, wanted,
				   s.recorders > 1 ? ", or bind each rank to its CPUs" : ""));
	return 0;
}

static bool is_hardware(const struct planned_event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE;
}

/* Events of the plan that open together or not at all, on one kind of core or on all. */
struct group {
	const struct planned_event *events;
	size_t count;
	const struct core_pmu *pmu;
};

static struct perf_event_attr member_attr(const struct event_set *set, struct group group,
					  size_t index, unsigned frequency)
{
	const struct planned_event *event = &group.events[index];
	struct perf_event_attr attr =
		common_attr(event->attr, group.pmu, set->events.at[0].counter.attr.read_format);

	if (index)
		return attr; /* read by its leader */
	attr.freq = 1;
	attr.sample_freq =
		is_hardware(event) ? MAX(frequency / HARDWARE_RATE_DIVISOR, 1) : frequency;
	if (is_hardware(event)) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER;
		attr.sample_regs_user = 1ULL << UNWIND_PC;
	}
	if (group.count > 1) {
		attr.sample_type |= PERF_SAMPLE_READ;
		attr.read_format |= PERF_FORMAT_GROUP;
	}
	return attr;
}

static int open_member(struct event_set *set, struct group group, size_t index, struct sampling s)
{
	const struct planned_event *event = &group.events[index];
	struct perf_event_attr attr = member_attr(set, group, index, s.frequency);
	struct counter leader = set->events.at[set->events.n - MAX(index, 1)].counter;
	struct counter_place place = { s.pid, &set->cpus.allowed,
				       group.pmu ? &group.pmu->cpus : NULL,
				       .leader = index ? &leader : NULL };
	char *name = group.pmu && set->cpus.hybrid
			     ? mem_format("%s/%s/", group.pmu->name, event->name)
			     : mem_string(event->name);

	return add_event(set, name, event->weight, &attr, place);
}

/* Counts the group on this thread for an instant. Returns NULL unless the PMU had no room. */
static void *find_crowding(void *argument)
{
	const struct group *group = argument;
	struct counter members = { .fds = mem_zeroed(group->count, sizeof(int)) };
	bool opened = true;
	uint64_t count;

	for (size_t i = 0; i < group->count && opened; i++) {
		struct perf_event_attr attr = counter_user_attr(group->events[i].attr, group->pmu);

		attr.disabled = attr.pinned = !i;
		members.fds[i] =
			counter_open_one(&attr, 0, group->pmu->cpus.at[0], i ? members.fds[0] : -1);
		opened = members.fds[members.n_fds++] >= 0;
	}

	/* A pinned group that found no room reads as empty. */
	bool crowded = opened && !ioctl(members.fds[0], PERF_EVENT_IOC_ENABLE, 0) &&
		       !read(members.fds[0], &count, sizeof(count));

	counter_close(&members);
	return crowded ? argument : NULL;
}

/* The kernel accepts a group that fits an empty PMU, though others' events may never leave it. */
static bool is_crowded_out(struct group group)
{
	return group.count > 1 && group.pmu &&
	       affinity_run_on(&(cpu_list){ group.pmu->cpus.at, 1, 0 }, find_crowding, &group);
}

static int open_members(struct event_set *set, struct group group, struct sampling s)
{
	size_t before = set->events.n;
	int rc = is_crowded_out(group) ? -EBUSY : 0;

	for (size_t i = 0; i < group.count && !rc; i++)
		rc = event_is_kernel_only(&group.events[i].attr) ? -EDOM
								 : open_member(set, group, i, s);
	if (rc < 0)
		event_set_truncate(set, before);
	return rc;
}

/* A lone event succeeds if it opens on any kind of core, and a group if it does on all. */
static int open_group(struct event_set *set, struct group group, struct sampling s)
{
	size_t before = set->events.n;
	bool hardware = false;
	int rc = -ENODEV;

	for (size_t i = 0; i < group.count; i++)
		hardware |= is_hardware(&group.events[i]);
	if (!hardware)
		return open_members(set, group, s);
	vec_each(pmu, &set->cpus.kinds) {
		if (group.events->kind && group.events->kind != pmu)
			continue;
		group.pmu = pmu;

		int result = open_members(set, group, s);

		if (result && group.count > 1) {
			event_set_truncate(set, before);
			return result;
		}
		rc = rc ? result : 0;
	}
	return rc;
}

static const char *reason_for(int code)
{
	switch (-code) {
	case ENOENT:
	case ENODEV:
		return "this machine does not have it";
	case EOPNOTSUPP:
		return "this machine cannot sample it";
	case EDOM:
		return "it happens only in the kernel, and events count user mode";
	case EMFILE:
		return "it needs a descriptor for each CPU; raise ulimit -Hn";
	default:
		return strerror(-code);
	}
}

static void open_alone(struct event_set *set, const struct planned_event *event, struct sampling s)
{
	int rc = event->weight ? open_group(set, (struct group){ event, 1, NULL }, s) : -ENOENT;
	bool absent = rc == -ENOENT || rc == -ENODEV || rc == -EOPNOTSUPP;

	if (rc < 0 && (event->requested || !absent))
		event_set_note(set, NOTE_WARNING,
			       mem_format("%s was not recorded: %s", event->name, reason_for(rc)));
}

const char *event_set_room_advice(const struct event_set *set)
{
	return cpus_setting(&set->cpus, "nmi_watchdog", 0)
		       ? "; the NMI watchdog holds a counter, which sudo sysctl "
			 "kernel.nmi_watchdog=0 frees"
		       : "";
}

static void open_or_split(struct event_set *set, struct group group, struct sampling s)
{
	int rc = group.count > 1 ? open_group(set, group, s) : -EINVAL;
	size_t before = set->events.n;

	if (!rc)
		return;
	for (size_t i = 0; i < group.count; i++)
		open_alone(set, &group.events[i], s);
	if (group.count > 1 && set->events.n > before + 1)
		event_set_note(
			set, NOTE_INFO,
			mem_format("the events grouped with %s were sampled each on its own: %s%s",
				   group.events->name,
				   rc == -EBUSY ? "the PMU has no room for them all"
						: "a group needs Linux 6.12, and must fit the PMU",
				   rc == -EBUSY ? event_set_room_advice(set) : ""));
}

bool event_set_has_hardware(const struct event_set *set)
{
	vec_each(event, &set->events)
		if (event->counter.attr.type != PERF_TYPE_SOFTWARE &&
		    event->counter.attr.type != PERF_TYPE_TRACEPOINT)
			return true;
	return false;
}

int event_set_open(struct event_set *set, const event_plan *plan, struct sampling s,
		   struct error *err)
{
	int rc = open_clock_and_rings(set, plan->at, s, err);

	if (rc < 0)
		return rc;
	rc = counter_share_rings(&set->events.at[0].counter, set->ring_owners.at);
	if (rc == 0 && s.pausable)
		rc = open_sideband(set, s.pid);
	if (rc < 0)
		return event_refusal(rc, err);
	for (size_t first = 1, next; first < plan->n; first = next) {
		for (next = first + 1; next < plan->n && plan->at[next].follower;)
			next++;
		open_or_split(set, (struct group){ &plan->at[first], next - first, NULL }, s);
	}
	if (!event_set_has_hardware(set))
		event_set_note(
			set, NOTE_INFO,
			mem_format("no hardware counters (PMU) %s, so no IPC or miss rates",
				   s.no_counters ? "with --no-counters" : "on this machine"));
	return 0;
}

int event_set_add_tracepoint(struct event_set *set, char *name, const struct perf_event_attr *attr,
			     pid_t pid)
{
	struct perf_event_attr full =
		common_attr(*attr, NULL, set->events.at[0].counter.attr.read_format);
	bool everywhere = pid < 0 && set->outposts.n_fds;

	full.sample_type |= attr->sample_type;
	full.exclude_kernel = 0;
	if (pid < 0)
		full.disabled = full.enable_on_exec = full.inherit = 0;
	return add_event(
		set, name, 1, &full,
		(struct counter_place){ .pid = pid,
					.cpus = everywhere ? &set->cpus.all : &set->cpus.allowed });
}

void event_set_close(struct event_set *set)
{
	close_all(set);
	counter_close(&set->sideband);
	vec_free(&set->threads);
	vec_each(note, &set->notes)
		free((char *)note->text);
	vec_free(&set->events);
	vec_free(&set->notes);
	scope_close(&set->scope);
	cpus_free(&set->cpus);
}
