/* Sums a profile's wakers and system calls over threads of one name, and averages over runs. */
#pragma once

#include "lib/profile/timeline.h"

#define PARTY_NAME_SIZE 32

/* A thread, in a call. */
struct party {
	char name[PARTY_NAME_SIZE];
	const struct edge *edge;           /* NULL outside any known call */
	const struct component *component; /* the caller; NULL if unknown */
};

struct wake_total {
	struct wake_key {
		struct party thread,
			waker;           /* of an outsider only the name, of an interrupt nothing */
		enum wake_source source; /* WAKE_UNTRACED: the rest of the call's time blocked */
		bool other_process;
		bool preempted; /* then neither party has a call */
	} key;
	double count, blocked_ns, uninterruptible_ns, queued_ns, max_queued_ns;
};

/* A thread's time on the run queue, as far as it was traced. Not averaged. */
struct queue_total {
	double wakes, woken_ns; /* after wake-ups */
	double preempted_ns, max_ns;
};

struct syscall_total {
	struct syscall_key {
		const struct component *component; /* that made it, or asked libc to */
		const struct edge *through;        /* its call of libc; may be NULL */
		const char *name;
	} key;
	double count, errors, total_ns, off_cpu_ns, max_ns;
};

/* It points into the profile. */
struct trace_totals {
	VEC(struct wake_total *) wakes;
	VEC(struct queue_total) queues; /* by a thread's index; may be shorter than the threads */
	VEC(struct syscall_total *) syscalls;
	struct index *wake_index, *syscall_index;
};

void trace_totals_init(struct trace_totals *totals, const struct profile *profile);
void trace_totals_release(struct trace_totals *totals);
