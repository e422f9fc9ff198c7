/*
 * What the events are opened on. Each thread that inherits them has a copy for every CPU, which the
 * kernel makes at its start and walks at each switch. Events on the CPUs themselves cost a thread
 * the same however many there are, but need privilege and tell of other programs too (family.h).
 */
#pragma once

#include "sampler/launch/running.h"
#include "sampler/perf/event_plan.h"

struct error;

enum scope_kind {
	SCOPE_THREADS,
	SCOPE_CGROUP, /* the CPUs, while they run a task of the program's cgroup or one below */
	SCOPE_MACHINE,
	SCOPE_AUTO, /* the cgroup if there are many CPUs and nothing forbids it; else threads */
};

/* All zeroes is the threads. */
struct scope {
	enum scope_kind kind; /* never SCOPE_AUTO */
	int cgroup;           /* its folder, with SCOPE_CGROUP */
};

/* `running` is NULL for a child of this process. Returns -EINVAL if what is wanted cannot be had.
 */
int scope_open(struct scope *scope, enum scope_kind wanted, const struct cpus *cpus,
	       const event_plan *plan, const tid_list *running, struct error *err);

void scope_close(struct scope *scope);
