/*
 * A described machine: its files in sysfs and /proc, and a kernel that answers as Linux 6.12 would
 * there. A test that links this must wrap the calls that Makemodule.am lists in MACHINE_WRAPS.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

struct machine_pmu {
	const char *name; /* NULL ends a list */
	uint32_t type;
	const char *cpus;    /* NULL for x86's only one, which has no such file */
	const char *generic; /* the generic events that its driver maps, each followed by a space */
	const char *listed;  /* likewise, in its events/ */
	unsigned slots;
};

/* Lists of CPUs are such as "0-3,8". */
struct machine {
	const char *id; /* "VENDOR,FAMILY,MODEL", or a MIDR */
	struct machine_pmu pmus[4];
	const char *cpus;              /* that are really online */
	const char *shown;             /* in cpu/online, if that is made up */
	const char *cpuset, *affinity; /* NULL for as wide as can be */
	bool refuses_guests;           /* an event must set exclude_guest */
	bool no_rdpmc;                 /* programs may not read their counters */
	bool watchdog;                 /* holds one of the six counters */
	bool traces;                   /* allows events on the whole machine */
	size_t memlock;                /* ulimit -l, in bytes */
};

struct machine_event {
	struct perf_event_attr attr;
	int pid, cpu, leader, output;
	size_t ring; /* its bytes, if one is mapped */
};

/* Writes the files, and returns their root. */
const char *machine_boot(const struct machine *described);

void machine_file(const char *path, const char *text);

const struct machine_event *machine_event(int fd);

/* What follows is another process of the same user, bound to these CPUs. */
void machine_next_process(const char *affinity);

/* By all processes. */
size_t machine_pinned(void);
