/* The perf events on a program, its threads and its children, and the rings that they fill. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "lib/formats/perfdata/event.h"
#include "lib/formats/recording/records.h"
#include "sampler/launch/running.h"
#include "sampler/perf/scope.h"
#include "sampler/perf/tracepoints.h"

struct error;
struct events;
struct runtimes;
struct unwinder;

/* The index of task-clock, which is always there. */
#define EVENTS_CLOCK 0

/* Prime, so that samples do not keep step with timers. */
#define EVENTS_DEFAULT_FREQUENCY 997

struct events_options {
	unsigned frequency;        /* of clock samples, in Hz; 0 for the default, with thinning.h */
	const char *list;          /* events and presets to add, with commas between; may be NULL */
	const char *cpus;          /* as cpus_choose takes them; NULL for the cpuset */
	struct unwinder *unwinder; /* to give clock samples a call chain; NULL for none */
	struct runtimes *runtimes; /* to add interpreted frames to it; may be NULL */
	/* If set, sees each drained record before it is unwound, and may drop it. Has take's
	 * context. */
	bool (*admit)(const struct perf_item *item, void *context);
	enum sched_mode sched;
	enum scope_kind scope;
	bool syscalls;
	bool verbose;
	bool pausable; /* make a pause cost the program nothing, for one more event */
	/* NULL, or running processes from `pid` on, to follow with events_attach. */
	const tid_list *running;
	bool no_counters;   /* leave out the default hardware events */
	unsigned recorders; /* how many run on this host, at most, and 0 for a lone one */
};

/*
 * Opens events on a child that has not yet called exec; they start when it does. Times are
 * CLOCK_MONOTONIC_RAW. Raises the caller's RLIMIT_NOFILE if the descriptors need it.
 *
 * Returns -EINVAL if the options are wrong, which should stop the run. Any other failure is the
 * kernel's refusal: err says what is missing and how to allow it, and the run can go on without.
 */
int events_open(pid_t pid, const struct events_options *options, struct events **out,
		struct error *err);

/* Of such a refusal: the cause and the remedy, without what a run would lack. */
const char *events_refusal_cause(const struct error *err);

/* Accepts NULL. */
void events_close(struct events *events);

/* The events that opened, as perf_writer_open takes them. An item's `event` is an index here. */
const struct perf_event *events_opened(const struct events *events, size_t *count);

/* What a reader needs to interpret them: the FACT_ keys of perfdata/event.h. */
void events_tell_facts(const struct events *events,
		       void (*tell)(const char *key, const char *value, void *context),
		       void *context);

/* From now on a thread empties a ring that fills up between two drains. */
void events_start_pump(struct events *events);

/* NULL if none opened, or `events` is NULL. */
struct tracepoints *events_tracepoints(const struct events *events);

/*
 * Hands over, in time order, every record up to until_ns; UINT64_MAX takes all. An
 * item's `raw` is fit for perf_writer_add, unless it is a tracepoint's.
 */
void events_drain(struct events *events, uint64_t until_ns,
		  void (*take)(const struct perf_item *item, void *context), void *context);

/* From now on no sample is left out, as if a frequency had been given. Accepts NULL. */
void events_keep_all(struct events *events);

/* Starts the events on running processes, and hands over their threads and maps as of time_ns. */
void events_attach(struct events *events, int64_t time_ns,
		   void (*take)(const struct perf_item *item, void *context), void *context);

/* Maps and tasks are told in a pause too. What is counted in it is left out of the totals. */
void events_pause(struct events *events, bool paused);

/* What to read once the program has ended and the rings are drained. Lasts until events_close. */
struct events_summary {
	const struct record_event_total *totals; /* one for each event but the tracepoints */
	size_t n_totals;
	const struct record_note *notes; /* no PMU, an event that did not open, throttling */
	size_t n_notes;
	uint64_t lost_records;
};

/* Call it once. */
struct events_summary events_finish(struct events *events);

/* Prints the presets, and the events that open on this machine. */
int events_list(FILE *out, struct error *err);
