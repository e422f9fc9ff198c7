/* Opens as much of a plan as the kernel and the CPU allow, and says what it could not. */
#pragma once

#include "lib/formats/recording/records.h"
#include "sampler/perf/counter.h"
#include "sampler/perf/event_plan.h"
#include "sampler/perf/ring_plan.h"
#include "sampler/perf/scope.h"

struct error;
struct rings;

struct open_event {
	char *name;
	unsigned weight;
	struct counter counter;
	struct counter
		tally; /* if that is on whole CPUs: the program's own count, inherited once */
	struct counter_reading at_pause, in_pauses;
};

struct event_set {
	struct cpus cpus;
	struct scope scope;
	struct rings *rings; /* in the order of cpus.all */
	struct ring_plan ring_plan;
	VEC(int) ring_owners;
	struct counter outposts;       /* own the rings of CPUs where only tracepoints are open */
	VEC(struct open_event) events; /* the first is task-clock */
	VEC(struct record_note) notes;
	tid_list threads;        /* of a running process; else empty */
	struct counter sideband; /* if open, it tells of maps and tasks while the clock rests */
};

struct sampling {
	pid_t pid;
	unsigned frequency;
	bool pausable;
	uint64_t registers;  /* for clock samples to copy, if they copy the stack */
	uint32_t stack_size; /* 0 for none */
	bool dense;          /* tracepoints may fire a million times a second */
	bool traced;         /* each context switch may bring theirs too */
	bool everywhere;     /* the scheduler's may be opened, on all of the machine's CPUs */
	bool no_counters;    /* the user has left out the default ones */
	unsigned recorders;  /* on this host, this one among them; 0 is 1 */
};

/* What every sample holds. */
#define EVENT_SAMPLE_TYPE                                                               \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_PERIOD)

/* What a tracepoint's holds in perf.data. */
#define TRACEPOINT_SAMPLE_TYPE (EVENT_SAMPLE_TYPE | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW)

/* Whether this user's samples may fall in the kernel. */
bool may_sample_kernel(void);

/* `set` is zeroed but for its cpus and scope. Fails only if the clock does. Close it in either
 * case. */
int event_set_open(struct event_set *set, const event_plan *plan, struct sampling sampling,
		   struct error *err);

/* `attr` has what is particular to it. A pid of -1 is the whole machine. Takes over the name. */
int event_set_add_tracepoint(struct event_set *set, char *name, const struct perf_event_attr *attr,
			     pid_t pid);

/* The counter that has the program's total. */
const struct counter *event_counting(const struct open_event *event);

/* Closes the events from `first` on. */
void event_set_truncate(struct event_set *set, size_t first);

void event_set_close(struct event_set *set);

/* The bytes that it would like for each CPU's ring. */
size_t event_set_ring_size(struct sampling sampling);

bool event_set_has_hardware(const struct event_set *set);

/* What to add to a note that the PMU had no room: how to free a counter, or "". */
const char *event_set_room_advice(const struct event_set *set);

/* Takes over the text. */
void event_set_note(struct event_set *set, enum note_level level, char *text);

/* Says why perf_event_open gave `code`, and what would allow it. Never returns -EINVAL. */
int event_refusal(int code, struct error *err);
