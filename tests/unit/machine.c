#include "tests/unit/machine.h"

#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/util.h"
#include "lib/formats/perfdata/event.h"
#include "sampler/perf/ring.h"
#include "tests/unit/support.h"

#define CPUS_MAX 512
#define COUNTERS 6
#define MLOCK_KB 516

static const struct machine *machine;
static VEC(struct machine_event) events; /* by descriptor */
static cpu_set_t online, cpuset, bound;
static __thread cpu_set_t *moved, own;
static size_t of_user, of_process, of_all; /* pinned bytes */

static cpu_set_t set_of(const char *ranges)
{
	cpu_set_t set = { 0 };

	for (char *at = (char *)ranges; *at; at += *at == ',') {
		long first = strtol(at, &at, 10),
		     last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		for (; first <= last; first++)
			CPU_SET(first, &set);
	}
	return set;
}

void machine_file(const char *path, const char *text)
{
	CLEANUP(freep) char *whole = mem_string(scratch_path(path));
	CLEANUP(freep) char *line = mem_format("%s\n", text);

	for (char *slash = whole; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(whole, 0700);
	}
	scratch_file(path, line, strlen(line));
}

static void pmu_file(const struct machine_pmu *pmu, const char *folder, const char *name,
		     char *text)
{
	CLEANUP(freep)
	char *path = mem_format("sys/bus/event_source/devices/%s/%s%s", pmu->name, folder, name);

	machine_file(path, text);
	free(text);
}

static void write_pmu(const struct machine_pmu *pmu)
{
	CLEANUP(freep) char *listed = mem_string(pmu->listed ?: "");

	pmu_file(pmu, "", "type", mem_format("%u", pmu->type));
	if (pmu->cpus)
		pmu_file(pmu, "", "cpus", mem_string(pmu->cpus));
	if (!strncmp(pmu->name, "armv", 4))
		pmu_file(pmu, "caps/", "slots", mem_format("0x%08x", pmu->slots));
	for (char *rest = listed, *name; (name = strsep(&rest, " ")) && *name;)
		pmu_file(pmu, "events/", name, mem_string("event=0x00"));
}

static void write_id(void)
{
	char vendor[16], family[4], model[4];
	CLEANUP(freep) char *text = NULL;

	if (sscanf(machine->id, "%15[^,],%3[^,],%3s", vendor, family, model) == 3) {
		text = mem_format(
			"processor\t: 0\nvendor_id\t: %s\ncpu family\t: %s\nmodel\t\t: %s\n"
			"model name\t: 12th Gen\nstepping\t: 1\n\nprocessor\t: 1",
			vendor, family, model);
		machine_file("proc/cpuinfo", text);
		return;
	}
	for (int cpu = 0; cpu < CPUS_MAX; cpu++) {
		CLEANUP(freep)
		char *path = mem_format("sys/devices/system/cpu/cpu%d/regs/identification/midr_el1",
					cpu);

		if (CPU_ISSET(cpu, &online))
			machine_file(path, machine->id);
	}
}

const char *machine_boot(const struct machine *described)
{
	CLEANUP(freep) char *mlock = mem_format("%d", MLOCK_KB);

	machine = described;
	online = set_of(machine->cpus);
	cpuset = set_of(machine->cpuset ?: machine->cpus);
	bound = machine->affinity ? set_of(machine->affinity) : cpuset;
	machine_file("sys/devices/system/cpu/online", machine->shown ?: machine->cpus);
	machine_file("sys/devices/system/cpu/possible", machine->cpus);
	machine_file("proc/sys/kernel/nmi_watchdog", machine->watchdog ? "1" : "0");
	machine_file("proc/sys/kernel/perf_event_mlock_kb", mlock);
	for (const struct machine_pmu *pmu = machine->pmus; pmu->name; pmu++)
		write_pmu(pmu);
	write_id();
	return scratch_path(".");
}

const struct machine_event *machine_event(int fd)
{
	return &events.at[fd];
}

void machine_next_process(const char *affinity)
{
	bound = set_of(affinity);
	of_process = 0;
}

size_t machine_pinned(void)
{
	return of_all;
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* As perf_init_event: the PMU of that type, or if there is none, whichever takes the event. */
static bool has_event(const struct perf_event_attr *attr, int cpu)
{
	uint32_t type = is_generic(attr) ? attr->config >> PERF_PMU_TYPE_SHIFT ?: PERF_TYPE_RAW
					 : attr->type;
	CLEANUP(freep) char *name = perf_event_default_name(attr);
	CLEANUP(freep) char *word = mem_format("%s ", name);
	bool registered = false;

	for (const struct machine_pmu *pmu = machine->pmus; pmu->name; pmu++)
		registered |= pmu->type == type;
	for (const struct machine_pmu *pmu = machine->pmus; pmu->name; pmu++) {
		cpu_set_t its = set_of(pmu->cpus ?: machine->cpus);

		if ((registered ? pmu->type == type : type == PERF_TYPE_RAW) &&
		    (cpu < 0 || CPU_ISSET(cpu, &its)))
			return !is_generic(attr) || strstr(pmu->generic, word);
	}
	return false;
}

static size_t size_of_group(int leader)
{
	size_t size = 1;

	vec_each(event, &events)
		size += event->leader == leader;
	return size;
}

static int refusal(const struct perf_event_attr *attr, int pid, int cpu, int leader)
{
	if (pid < 0 && !machine->traces)
		return EACCES;
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
		return 0;
	if (!has_event(attr, cpu))
		return ENOENT;
	if (machine->refuses_guests && !attr->exclude_guest)
		return EOPNOTSUPP;
	return leader >= 0 && size_of_group(leader) >= COUNTERS ? EINVAL : 0;
}

/* A thread's own counter has an index only on its kind of core. */
static void write_page(int fd, const struct perf_event_attr *attr)
{
	struct perf_event_mmap_page page = { .cap_user_rdpmc = !machine->no_rdpmc };
	int cpu = 0;

	while (!CPU_ISSET(cpu, moved ?: &bound))
		cpu++;
	page.index = page.cap_user_rdpmc && has_event(attr, cpu);
	ck_assert_int_eq(pwrite(fd, &page, sizeof(page), 0), sizeof(page));
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions */
long __wrap_syscall(long number, ...);
int __wrap_ioctl(int fd, unsigned long request, ...);
int __wrap_ring_map(struct ring *ring, int fd, size_t size);
void __wrap_ring_unmap(struct ring *ring);
int __wrap_sched_getaffinity(pid_t tid, size_t size, cpu_set_t *set);
int __wrap_sched_setaffinity(pid_t tid, size_t size, const cpu_set_t *set);
int __wrap_getrlimit(int resource, struct rlimit *limit);
int __real_getrlimit(int resource, struct rlimit *limit);

long __wrap_syscall(long number, ...)
{
	struct machine_event event = { .output = -1 };
	va_list arguments;

	ck_assert_int_eq(number, SYS_perf_event_open);
	va_start(arguments, number);
	event.attr = *va_arg(arguments, struct perf_event_attr *);
	event.pid = va_arg(arguments, int);
	event.cpu = va_arg(arguments, int);
	event.leader = va_arg(arguments, int);
	if (va_arg(arguments, unsigned long) & PERF_FLAG_PID_CGROUP)
		event.pid = -1;
	va_end(arguments);
	errno = refusal(&event.attr, event.pid, event.cpu, event.leader);

	int fd = errno ? -1 : memfd_create("event", 0);

	while (fd >= (int)events.n)
		vec_add(&events)->leader = -1;
	for (size_t i = 0; fd >= 0 && i < events.n; i++)
		if (events.at[i].leader == fd) /* of a group that has been closed */
			events.at[i].leader = -1;
	if (fd >= 0)
		events.at[fd] = event;
	if (fd >= 0 && event.cpu < 0)
		write_page(fd, &event.attr);
	return fd;
}

/* A group runs if this thread is on its CPU, and there is room. Only then can it be read. */
static int enable(int fd)
{
	const cpu_set_t *here = moved ?: &bound;
	uint64_t count = 1;

	ck_assert(CPU_COUNT(here) == 1 && CPU_ISSET(events.at[fd].cpu, here));
	if (size_of_group(fd) + machine->watchdog > COUNTERS)
		return 0;
	return pwrite(fd, &count, sizeof(count), 0) < 0 ? -1 : 0;
}

int __wrap_ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	if (request == PERF_EVENT_IOC_ID)
		*va_arg(arguments, uint64_t *) = fd;
	if (request == PERF_EVENT_IOC_SET_OUTPUT) {
		int owner = events.at[fd].output = va_arg(arguments, int);

		ck_assert(events.at[owner].ring && events.at[owner].cpu == events.at[fd].cpu);
	}
	va_end(arguments);
	return request == PERF_EVENT_IOC_ENABLE ? enable(fd) : 0;
}

/* As perf_mmap. The ring's `head` remembers what its process was charged, and `tail` its event. */
int __wrap_ring_map(struct ring *ring, int fd, size_t size)
{
	static struct perf_event_mmap_page page;
	size_t allowance = (size_t)MLOCK_KB * 1024 * CPU_COUNT(&online);
	size_t whole = size + getpagesize(), extra = whole - MIN(whole, allowance - of_user);

	if (of_process + extra > machine->memlock)
		return -EPERM;
	of_user += whole - extra;
	of_process += extra;
	of_all += whole;
	events.at[fd].ring = size;
	*ring = (struct ring){ .control = &page, .size = size, .head = extra, .tail = fd };
	return 0;
}

void __wrap_ring_unmap(struct ring *ring)
{
	size_t whole = ring->size + getpagesize();

	if (!TAKE(ring->control))
		return;
	of_user -= whole - ring->head;
	of_process -= ring->head;
	of_all -= whole;
	events.at[ring->tail].ring = 0;
}

int __wrap_sched_getaffinity(pid_t tid, size_t size, cpu_set_t *set)
{
	memset(set, 0, size);
	*set = moved && !tid ? *moved : bound;
	return 0;
}

int __wrap_sched_setaffinity(pid_t tid, size_t size, const cpu_set_t *set)
{
	ck_assert(!tid && size >= sizeof(own));
	ck_assert_msg(gettid() != getpid(), "the recorder's children would inherit this");
	CPU_AND(&own, set, &cpuset);
	moved = &own;
	return 0;
}

int __wrap_getrlimit(int resource, struct rlimit *limit)
{
	if (resource != RLIMIT_MEMLOCK)
		return __real_getrlimit(resource, limit);
	limit->rlim_cur = limit->rlim_max = machine->memlock;
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
