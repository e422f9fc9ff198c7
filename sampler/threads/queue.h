/*
 * What context switches do not tell of the run queue: how long a thread stood in it after being
 * woken, which they show as part of the wait; and whether threads queue because of their affinity.
 */
#pragma once

#include "sampler/threads/ration.h"

struct task;

/* One task's. All zeroes is that of a task whose earlier life is unknown. */
struct queue_account {
	int64_t preempted_ns; /* in the stretches that have ended */
	int64_t woken_ns;     /* on the queue after wake-ups, up to the last reading */

	/* The scheduler's own total, which holds both. It is ahead of perf's records. */
	int64_t total_ns, read_ns;
	bool unsettled; /* they have yet to reach read_ns */
	bool based;     /* `earlier_ns` is known */
	int64_t earlier_ns;
};

/* A run's. All zeroes is a new one. */
struct queues {
	struct ration ration;
	size_t crowded;   /* looks at which several threads were runnable */
	size_t held;      /* those at which their affinity kept some from a CPU */
	size_t held_cpus; /* the CPUs that they could then use, summed */
};

/* Perf's records have been taken up to `time_ns`. The tasks follow `first` through hh.next. */
void queues_look(struct queues *queues, struct task *first, int64_t time_ns);

/* Before a task's time off the CPU is ended. */
void queue_switch_in(struct task *task, int64_t time_ns);

/* As record_run_end has it. */
int64_t queues_held_millicpus(const struct queues *queues);

/* How long a thread has stood in the queue in all its life; negative if that is not known. */
int64_t queue_total_ns(uint32_t tid);
