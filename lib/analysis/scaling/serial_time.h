/*
 * When a run was serial and when parallel, what ran alone, and how evenly peers shared their work.
 * A thread that is only preempted counts as running, so a busy machine makes no serial phase.
 * Figures are averaged over the selected runs.
 */
#pragma once

#include "lib/analysis/waits/waits.h"

/* Time on the CPU in one activity or one context. The parts of alone_ns are those below it. */
struct lone_time {
	double running_ns;
	double wall_ns;  /* running_ns, each instant divided among the threads then running */
	double alone_ns; /* while no other thread ran */

	double locked_ns; /* ... because the others waited for a lock */
	double uneven_ns; /* ... in work that its peers share, and had finished their part of */
	double serial_ns; /* ... for no such reason */
};

struct lone_activity {
	const struct activity *activity;
	struct lone_time time;
};

/* Peers that wait for each other at one call, since their shares of the work differ. */
struct imbalance {
	const struct site *wait;
	const struct activity *work; /* what the late ones mostly did */
	double wall_ns;              /* what even shares would save */
};

/* A part of the first selected run. */
struct phase_slice {
	double start_ns, end_ns;         /* from the run's start */
	double running;                  /* threads, on average */
	const struct activity *activity; /* that took most of its wall time; may be NULL */
};

#define PHASE_SLICES 60 /* one for each column of a strip in a terminal */

struct phases {
	double serial_ns, parallel_ns, idle_ns; /* one thread ran, several, none: the wall time */
	double running_ns, runnable_ns; /* summed over threads; the second is with preemption */
	double mean_running_threads;    /* on a CPU */
	double workers; /* the most threads alive at once that do a real share of the work */
	double cpus;
	double speedup,
		speedup_limit; /* over one thread; and with the parallel part taking no time */

	VEC(struct lone_activity) activities; /* by serial_ns */
	VEC(struct imbalance) imbalances;     /* by wall_ns */
	struct lone_time *sites;              /* by the index of a profile's site */
	char *lone_process; /* that has most of the work alone, as from process_with_most() */
	struct phase_slice slices[PHASE_SLICES];
};

struct phases *phases_analyse(const struct history *history);

/* Accepts NULL. */
void phases_free(struct phases *phases);

static inline void phases_freep(struct phases **phases)
{
	phases_free(*phases);
}
