#include "sampler/perf/counter.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"

#define MILLION 1000000

/* Events are scheduled one after another, so their running times differ a little. */
#define WHOLE_PPM 999000

static int open_with(const struct perf_event_attr *attr, int target, int cpu, int leader_fd,
		     unsigned long flags)
{
	struct perf_event_attr sized = *attr;

	sized.size = sizeof(sized);

	long fd = syscall(SYS_perf_event_open, &sized, target, cpu, leader_fd,
			  PERF_FLAG_FD_CLOEXEC | flags);

	return fd < 0 ? -errno : (int)fd;
}

int counter_open_one(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd)
{
	return open_with(attr, pid, cpu, leader_fd, 0);
}

struct perf_event_attr counter_user_attr(struct perf_event_attr attr, const struct core_pmu *kind)
{
	bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;

	attr.exclude_kernel = attr.exclude_hv = 1;
	/* Apple's PMU, and a host's while a guest owns it, refuse an event that would count guests.
	 */
	attr.exclude_guest = attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT;
	/* Intel must be told the PMU. Arm goes by the CPU, and before Linux 6.6 cannot be told. */
	if (generic && kind && !strncmp(kind->name, "cpu_", 4))
		attr.config |= (uint64_t)kind->type << PERF_PMU_TYPE_SHIFT;
	return attr;
}

int counter_try(struct perf_event_attr attr, const struct core_pmu *kind)
{
	attr = counter_user_attr(attr, kind);
	attr.disabled = 1;
	attr.sample_period = NS_PER_MS;

	CLEANUP(fd_closep) int fd = counter_open_one(&attr, 0, kind ? kind->cpus.at[0] : -1, -1);

	return fd < 0 ? fd : 0;
}

/* Leaves descriptors for the rest of the recorder, whatever the events have taken. */
static void make_room_for(size_t descriptors)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	if (limit.rlim_max - limit.rlim_cur > descriptors)
		limit.rlim_cur += descriptors;
	else
		limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int open_row(struct counter *c, struct counter_place place, pid_t tid)
{
	bool first = !c->n_fds;

	vec_each(cpu, place.cpus) {
		size_t index = c->n_fds++;

		c->fds[index] = -1;
		if (place.only && !cpu_list_has(place.only, *cpu))
			continue;

		int fd = open_with(&c->attr, place.cgroup ? *place.cgroup : tid, *cpu,
				   place.leader ? place.leader->fds[index] : -1,
				   place.cgroup ? PERF_FLAG_PID_CGROUP : 0);

		if (fd == -ESRCH && !first) /* the thread has just ended */
			continue;
		if (fd < 0)
			return fd;
		c->fds[index] = fd;
		if (ioctl(fd, PERF_EVENT_IOC_ID, &c->ids[c->n_ids++]) < 0)
			return -errno;
	}
	return 0;
}

int counter_open(struct counter *c, const struct perf_event_attr *attr, struct counter_place place)
{
	bool running = place.pid > 0 && place.threads && place.threads->n;
	size_t rows = running ? place.threads->n : 1;
	int rc = 0;

	*c = (struct counter){ .attr = *attr, .n_cpus = place.cpus->n };
	c->fds = mem_zeroed(rows * c->n_cpus, sizeof(*c->fds));
	c->ids = mem_zeroed(rows * c->n_cpus, sizeof(*c->ids));
	make_room_for(rows * c->n_cpus);
	for (size_t row = 0; row < rows && !rc; row++)
		rc = open_row(c, place, running ? place.threads->at[row] : place.pid);
	if (!rc && c->n_ids)
		return 0;
	counter_close(c);
	return rc ?: -ENODEV;
}

void counter_close(struct counter *c)
{
	for (size_t i = 0; i < c->n_fds; i++)
		fd_closep(&c->fds[i]);
	free(c->fds);
	free(c->ids);
	*c = (struct counter){ 0 };
}

void counter_enable(const struct counter *c, bool on)
{
	for (size_t i = 0; i < c->n_fds; i++)
		if (c->fds[i] >= 0)
			ioctl(c->fds[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

int counter_share_rings(const struct counter *c, const int *owners)
{
	for (size_t i = 0; c->n_cpus && i < c->n_fds; i++)
		if (c->fds[i] >= 0 && c->fds[i] != owners[i % c->n_cpus] &&
		    ioctl(c->fds[i], PERF_EVENT_IOC_SET_OUTPUT, owners[i % c->n_cpus]) < 0)
			return -errno;
	return 0;
}

static void add_reading(struct counter_reading *sum, int fd, uint64_t format)
{
	uint64_t words[256];
	ssize_t size = read(fd, words, sizeof(words));
	struct cursor c = cursor_over(words, size < 0 ? 0 : size);
	uint64_t first = cursor_u64(&c);

	/* A group begins with its size, and its leader's value comes after the times. */
	cursor_u64(&c); /* the time enabled */
	sum->running_ns += cursor_u64(&c);
	sum->count += format & PERF_FORMAT_GROUP ? cursor_u64(&c) : first;
	cursor_u64(&c); /* the id */
	if (format & PERF_FORMAT_LOST)
		sum->lost += cursor_u64(&c);
}

struct counter_reading counter_read(const struct counter *c, const struct counter *where)
{
	struct counter_reading sum = { 0 };

	for (size_t i = 0; i < c->n_fds; i++)
		if (c->fds[i] >= 0 && where->fds[i] >= 0)
			add_reading(&sum, c->fds[i], c->attr.read_format);
	return sum;
}

/* The last CPU's descriptors are the last to be started, so the others have counted all of this. */
uint64_t counter_enabled_ns(const struct counter *c)
{
	uint64_t sum = 0, words[8];

	for (size_t i = c->n_cpus - 1; i < c->n_fds; i += c->n_cpus)
		if (c->fds[i] >= 0 && read(c->fds[i], words, sizeof(words)) > 0)
			sum += words[1];
	return sum;
}

void counter_scale(struct counter_reading reading, uint64_t due_ns, int64_t *count,
		   int64_t *running_ppm)
{
	double share = due_ns ? (double)reading.running_ns / (double)due_ns : 1;

	*count = (int64_t)reading.count;
	*running_ppm = (int64_t)(share * MILLION);
	if (*running_ppm >= WHOLE_PPM)
		*running_ppm = MILLION;
	else if (*running_ppm)
		*count = (int64_t)((double)reading.count / share);
}
