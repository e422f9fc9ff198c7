/* For records.h: what a runtime did for a thread, as an adapter saw it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum operation_kind {
	OPERATION_KERNEL,
	OPERATION_COPY,        /* also a fill, a map or a migration */
	OPERATION_DEVICE_WAIT, /* a call in which the thread waits for its process's devices */

	/* Of MPI. `self` and `peer` are ranks of the world. */
	OPERATION_SEND,
	OPERATION_RECEIVE,    /* the call that completes one */
	OPERATION_PROBE,      /* a wait for a message, which leaves it to be received */
	OPERATION_COLLECTIVE, /* `peer` is 1 if none can leave it before all have come, else 0 */

	/* Of OpenMP. `self` and `peer` number a process's constructs, from 1. */
	OPERATION_REGION,     /* its elapsed time; `peer` is the construct around it, or 0 */
	OPERATION_SHARE,      /* the work of a region's threads, outside tasks */
	OPERATION_TASK,       /* the work of tasks that `peer` created */
	OPERATION_TASK_WAIT,  /* idle time at a barrier or a wait for tasks, within `peer` */
	OPERATION_DEPENDENCE, /* tasks that had to follow one of `peer`'s; it has no time */
	OPERATION_CRITICAL,   /* its part of the longest path through an outermost region */

	OPERATION_DELIVERY, /* of MPI: a wait for the end of a send that an earlier call began */

	/* Of OpenMP, and only some of them: two ends, as of a message. `peer` is an enum idle_end.
	 */
	OPERATION_RELEASE, /* its start is when its thread did what let another go on */
	OPERATION_IDLE,    /* a stretch in which that other had nothing to do */
	OPERATION_KINDS
};

/*
 * An idle stretch also stands for the briefer ones since its thread's last: `bytes` is their number
 * and queued_ns their time.
 */
enum idle_end {
	IDLE_TASK,     /* a task was created, or its dependences were met */
	IDLE_CHILDREN, /* the last task that it waited for ended */
	IDLE_BARRIER,  /* the last of its team went idle */
	IDLE_FORK,     /* the next region began */
};

/*
 * One operation, or the sum of several alike that lay from start_ns to end_ns. It may come any
 * number of epochs after its end. Those on one lane of a device did not overlap.
 */
struct record_operation {
	int64_t thread, site, stack; /* that issued it */
	int64_t kind;
	int64_t name;   /* a label */
	int64_t device; /* a label, or 0 if the thread itself did it */
	int64_t lane;   /* from 0: a device has as many as it ever ran operations at once */
	int64_t count;
	int64_t start_ns, end_ns;
	int64_t total_ns, max_ns;
	int64_t bytes;      /* 0 if unknown */
	int64_t queued_ns;  /* from its issue to its start */
	int64_t starved_ns; /* from the end of the device's earlier work to its issue */
	int64_t call_ns;    /* of the call that issued it */
	int64_t self, peer;
	int64_t match; /* the same at each end of one message or collective; 0 in a sum */
};

/*
 * Of these, total_ns is a share of the call, if that completed several; sends have one only if it
 * completed nothing else. queued_ns is from its posting to the call. starved_ns is from the last
 * send to that peer, one of the last receives from it, or the last collective. A send has a call_ns
 * if its call waits for it.
 */
static inline bool kind_is_of_mpi(int64_t kind)
{
	return (kind >= OPERATION_SEND && kind <= OPERATION_COLLECTIVE) ||
	       kind == OPERATION_DELIVERY;
}

/* Their ends are matched, and are sampled together where there are many. */
static inline bool kind_is_of_messages(int64_t kind)
{
	return kind_is_of_mpi(kind) || kind == OPERATION_RELEASE || kind == OPERATION_IDLE;
}

static inline bool message_awaits_receiver(const struct record_operation *message)
{
	return message->kind == OPERATION_DELIVERY ||
	       (message->kind == OPERATION_SEND && message->call_ns);
}

static inline bool kind_is_of_tasks(int64_t kind)
{
	return kind >= OPERATION_REGION && kind <= OPERATION_CRITICAL;
}

/*
 * Whether a message stays single where others are summed. Ranks decide apart, yet keep both ends: a
 * long wait can only be for one that follows as long a gap, and the rest go by a power of two.
 */
static inline bool message_is_kept(const struct record_operation *message, int64_t long_ns,
				   int64_t one_in)
{
	return message->match &&
	       (message->end_ns - message->start_ns >= long_ns || message->starved_ns >= long_ns ||
		!(message->match & (one_in - 1)));
}

/* Sums wrap, since a file may hold any figures. */
static inline void operation_add(struct record_operation *into, const struct record_operation *from)
{
	__builtin_add_overflow(into->count, from->count, &into->count);
	__builtin_add_overflow(into->total_ns, from->total_ns, &into->total_ns);
	__builtin_add_overflow(into->bytes, from->bytes, &into->bytes);
	__builtin_add_overflow(into->queued_ns, from->queued_ns, &into->queued_ns);
	__builtin_add_overflow(into->starved_ns, from->starved_ns, &into->starved_ns);
	__builtin_add_overflow(into->call_ns, from->call_ns, &into->call_ns);
	into->match = 0;
	if (from->start_ns < into->start_ns)
		into->start_ns = from->start_ns;
	if (from->end_ns > into->end_ns)
		into->end_ns = from->end_ns;
	if (from->max_ns > into->max_ns)
		into->max_ns = from->max_ns;
}
