/*
 * Joins sched_switch and sched_waking to times off the CPU. Give everything in time order;
 * any event may be missing. A `tid` is perf's, and a `kernel_id` is the tracepoints'.
 */
#pragma once

#include "lib/formats/recording/records.h"
#include "lib/formats/tracepoints/formats.h"

/* All zeroes is an empty one. */
struct wakeups {
	struct sleeper *by_tid, *by_kernel_id;
	bool same_ids; /* perf ran in the first PID namespace */
};

/* perf's id for a task, or 0 if that is not known. */
uint32_t wakeups_tid(const struct wakeups *wakeups, uint32_t kernel_id);

/* The thread leaves the CPU to `next`. */
void wakeups_switch(struct wakeups *wakeups, uint32_t tid, const struct trace_event *event,
		    struct record_waker next);

void wakeups_wake(struct wakeups *wakeups, uint32_t tid, int64_t time_ns,
		  struct record_waker waker);

/* The thread runs again. Completes a wait that has its times, and says if it found a waker. */
bool wakeups_explain(struct wakeups *wakeups, uint32_t tid, struct record_wait *off);

/* The thread has ended. */
void wakeups_forget(struct wakeups *wakeups, uint32_t tid);

void wakeups_free(struct wakeups *wakeups);

/* Adds an explained wait to a row. */
void wakes_add(struct record_wakes *row, const struct record_wait *off);
