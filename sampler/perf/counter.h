/* One perf event on a process and its descendants: a descriptor for each CPU. */
#pragma once

#include <sys/types.h>

#include "lib/formats/perfdata/event.h"
#include "sampler/launch/running.h"
#include "sampler/perf/cpus.h"

struct counter {
	struct perf_event_attr attr;
	size_t n_cpus, n_fds; /* a running process has a row of descriptors for each thread */
	int *fds;             /* by position in its list of CPUs; -1 where it is not open */
	uint64_t *ids;        /* of the open ones */
	size_t n_ids;
};

struct counter_reading {
	uint64_t count, lost;
	uint64_t running_ns; /* for which it was on the PMU */
};

/* Where to open a counter. */
struct counter_place {
	pid_t pid;
	const cpu_list *cpus;
	const cpu_list *only;         /* NULL for all */
	const struct counter *leader; /* NULL for none */
	const tid_list *threads;      /* if it lists any, those of a running `pid` */
	const int *cgroup; /* with a `pid` of -1: NULL, or the folder of one to keep to */
};

/* One descriptor, or -errno. */
int counter_open_one(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd);

/* For user mode on one kind of core, which may be NULL for any. */
struct perf_event_attr counter_user_attr(struct perf_event_attr attr, const struct core_pmu *kind);

/* Whether this process can sample it on that kind of core: 0, or -errno. */
int counter_try(struct perf_event_attr attr, const struct core_pmu *kind);

/* Returns -errno on failure, with nothing left open. */
int counter_open(struct counter *counter, const struct perf_event_attr *attr,
		 struct counter_place place);

void counter_close(struct counter *counter);

/* Starts or stops it, in all descendants too. */
void counter_enable(const struct counter *counter, bool on);

/* Sends its records to the rings mapped on `owners`, one for each CPU. -errno on failure. */
int counter_share_rings(const struct counter *counter, const int *owners);

/* Summed over all threads, and over the CPUs on which `where` is open. */
struct counter_reading counter_read(const struct counter *counter, const struct counter *where);

/* How long its threads have run, even on CPUs where it is not open. It must lead no group. */
uint64_t counter_enabled_ns(const struct counter *counter);

/*
 * Estimates what a counter that shared the PMU would have counted. due_ns is how long the program
 * ran on its CPUs: the kernel's "time enabled" will not do, since it includes time on other CPUs.
 */
void counter_scale(struct counter_reading reading, uint64_t due_ns, int64_t *count,
		   int64_t *running_ppm);

/* The read_format that counter_read needs. PERF_FORMAT_LOST and _GROUP may be added. */
#define COUNTER_READ_FORMAT \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)
