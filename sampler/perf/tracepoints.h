/*
 * The kernel's side of tracing: the events, a limit on what they cost, and the few of their samples
 * that perf.data keeps.
 */
#pragma once

#include <sys/types.h>

#include "lib/formats/perfdata/event.h"
#include "lib/formats/tracepoints/formats.h"

struct error;
struct event_set;
struct tracepoints;

enum sched_mode {
	SCHED_NEVER,
	SCHED_AUTO, /* where allowed, and paused while switches are very frequent */
	SCHED_ALWAYS,
};

/*
 * Adds to the set those that open, and notes for those that were asked for and do not. Returns NULL
 * if none did. The scheduler's are opened for the whole machine: a waker may be anyone, and so
 * they add nothing to a fork, and nothing to a switch while they pause.
 */
struct tracepoints *tracepoints_open(struct event_set *set, pid_t pid, enum sched_mode sched,
				     bool syscalls);

/* Before the set is closed. Accepts NULL. */
void tracepoints_close(struct tracepoints *tracepoints);

/* Opens and closes the scheduler's, or the system calls'. On failure, err has cause and remedy. */
int tracepoints_probe(bool syscalls, struct error *err);

/* RUN_WAKERS and RUN_SYSCALLS. Accepts NULL. */
unsigned tracepoints_run_flags(const struct tracepoints *tracepoints);

/* For perf_writer_open. Accepts NULL, and then has a size of 0. */
const void *tracepoints_data(const struct tracepoints *tracepoints, size_t *size);

/* Give it every tracepoint sample, once. False if that cannot be decoded. */
bool tracepoints_decode(struct tracepoints *tracepoints, const struct perf_item *item,
			struct trace_event *event);

/* The sample's record for perf_writer_add, or NULL if there have been too many of late. */
const void *tracepoints_keep(struct tracepoints *tracepoints, const struct perf_item *item,
			     enum trace_kind kind);

/* After each drain: pauses or resumes the scheduler's tracepoints. */
void tracepoints_govern(struct tracepoints *tracepoints, int64_t now_ns);

/* Keeps the scheduler's paused while the whole recording is. Accepts NULL. */
void tracepoints_hold(struct tracepoints *tracepoints, bool held);
