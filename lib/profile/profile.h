/*
 * One merged profile, whatever it was read from; load/load.h makes one. It holds the things that
 * the input names, each run's timeline (timeline.h), and the figures of the selected part of that
 * (select.h), which are sums over one attribution of time (charge.h).
 *
 * Figures are doubles, summed over threads and averaged over the selected runs. NAN means "not
 * measured". The profile owns everything that it points to, and nothing moves until profile_free.
 * Names come from the input and may hold any bytes.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"
#include "lib/formats/recording/job.h"
#include "lib/formats/recording/records.h"
#include "lib/profile/tally.h"

#define COMPONENT_COPY "[copy]"     /* its functions are the kinds of copy that devices ran */
#define COMPONENT_DEVICE "[device]" /* and its functions their kernels */
#define COMPONENT_JIT "[jit]"
#define COMPONENT_KERNEL "[kernel]"
#define COMPONENT_LIBC "libc.so.6"
#define COMPONENT_SHIM "[scaler]"
#define COMPONENT_VDSO "[vdso]"
#define NAME_UNKNOWN "[unknown]"

/* Visits each member of one of the profile's lists of pointers. */
#define profile_each(item, list)                                                       \
	for (__typeof__(*(list)->at) *item##_at = (list)->at, (item);                  \
	     item##_at && item##_at < (list)->at + (list)->n && ((item) = *item##_at); \
	     item##_at++)

/* What code or a thread is to its runtime: see roles.h. */
enum role {
	ROLE_NONE, /* native code, and the rest of a runtime */
	/* These three are of a frame alone. */
	ROLE_COMPILED,
	ROLE_INTERPRETER,
	ROLE_STUB,
	/* The others are also of what it calls. */
	ROLE_COMPILER,
	ROLE_COLLECTOR, /* beside the program's own threads, or on their behalf */
	ROLE_PAUSE,     /* one of those collects garbage, or waits while others do */
	ROLE_GIL,       /* it waits for CPython's interpreter lock */
	ROLE_SPIN,      /* it waits on the CPU */
	ROLES
};

/* The objects that were loaded under one name. */
struct component {
	size_t index; /* in order of creation: for an analysis's own arrays */
	char *name;
	char *file; /* the base name of its file, links followed, as perf names it */
	bool executable;
	bool installed; /* with the system, and so most likely not the user's to change */
	char *path;     /* where it was recorded; may be NULL */

	double self_ns; /* on and off the CPU; the best figure that shim and samples give */
	double on_cpu_ns, off_cpu_ns;
	double kernel_ns;                /* part of on_cpu_ns */
	double blocked_ns, preempted_ns; /* the parts of off_cpu_ns */
	double waiting_ns;               /* in functions known to wait; needs no perf */
	double calls_in, calls_out;

	/* sampled = exact - off_cpu - kernel + indirect + unexplained */
	double exact_ns; /* in the calls to it, with their callbacks */
	double sampled_ns, sampling_error_ns;
	double indirect_ns, unexplained_ns;
	double overruled_ns; /* by how much samples cut the estimate of its untimed calls */

	struct tally tally; /* of the samples whose address is here */
	struct function *unknown;
};

/* A function that a sample, a stack or a call names. */
struct function {
	size_t index;
	struct component *component;
	char *name;                     /* as linked */
	const struct source_file *file; /* NULL if unknown */
	struct location *whole;         /* see profile_location_of */
	enum role role;

	double self_ns; /* on and off the CPU */
	bool sampled;
	struct tally tally;
	double with_callees; /* the clock of the samples that have it anywhere on their stack */
};

/* What was measured at a site, or at all the sites of an edge. Fields are as in record_calls. */
struct call_figures {
	double count, timed, probes, represented, open;
	double total_ns, max_ns;
	double context_ns, estimated_ns, overhead_ns;
	double blocked_ns, preempted_ns, blocks, preemptions;
	double kernel_ns;    /* like the four above, without that of nested calls */
	double self_ns;      /* without nested calls, but with callbacks */
	struct tally *tally; /* of the samples taken in it; NULL if none */
};

/* Adds `from`, so many times, to `into`. */
void figures_add(struct call_figures *into, const struct call_figures *from, double times);

enum timing {
	TIMING_NONE,
	TIMING_ESTIMATED,
	TIMING_EXACT,
};

/* The calls from one component to one function of another. */
struct edge {
	size_t index;
	struct component *caller, *callee;
	char *symbol;
	struct function *function; /* the callee's function of that name */
	enum wait_kind wait_kind;
	enum timing timing;
	struct call_figures figures;
};

/* A place that calls are made from, or a thread's root. Each is a context. */
struct site {
	size_t index;
	int64_t flags;                   /* enum site_flags */
	struct edge *edge;               /* NULL for a root */
	struct component *callee;        /* whose context this is */
	struct function *function;       /* the calling function; NULL if unknown */
	const struct location *location; /* of the call; NULL if unknown */
	enum wait_kind blocks_in;        /* what its time blocked is mostly for */
	enum role role;                  /* ROLE_GIL, ROLE_SPIN or none */
	double count; /* figures.count, with the edge's untimed calls shared out */
	struct call_figures figures;
};

/* One program in one process: an exec begins another. */
struct process {
	size_t index, run;
	int64_t pid, parent_pid, start_ns;
	struct component *executable; /* may be NULL */
};

/* A thread belongs to one run, so its figures are not averaged. */
struct thread {
	size_t index, run;
	int64_t pid, tid;
	int64_t start_ns, end_ns; /* on the recording's clock; end_ns is 0 if no end was seen */
	double woken_queue_ns;    /* over its whole life, as in record_thread_end */
	char *name;
	const char *command; /* its process's arguments or title, masked; only in the first thread,
				if seen */
	const char *device;  /* if it is no thread, but a lane of the device with this name */
	struct thread *creator;  /* may be NULL */
	struct process *process; /* the last program it ran; may be NULL */
	enum role role;          /* of all that it runs, or none */
	bool selected;           /* if its run is */
	double time_ns, blocked_ns, preempted_ns, waiting_ns, calls;
	struct component *busiest; /* where most of time_ns went; may be NULL */
	double busiest_ns;
	struct tally tally;
};

/* A perf event. Samples and periods are summed over all that was loaded, as perf would show them.
 */
struct event {
	char *name;
	enum perf_meaning counter;
	int kind; /* of core that it counts on: 1 for kinds[0], and may pass CORE_KINDS; 0 for all
		   */
	double samples, period;
	double count;   /* for a whole run, whatever the selection */
	double running; /* the share of the time that it counted */

	double runs; /* that counted it */

	/* From perf stat only. */
	const char *unit;
	double spread; /* the count's standard error, as a share */
	bool unsupported;
};

struct event_total {
	struct event *event;
	double count;
};

/* In a merged profile, each part's runs are runs of their own. */
struct run {
	size_t number;               /* counted from 1 in each part */
	const struct job_part *part; /* NULL unless the profile is a job's */
	int64_t offset_ns;           /* how long after the earliest part's it began */
	struct record_run start;     /* without perf_file */
	int64_t end_ns;              /* without an end record, the last instant recorded */
	bool complete;
	struct record_run_end end;             /* if complete */
	double user_ns, system_ns, max_rss_kb; /* the kernel's account */
	VEC(struct event_total) totals;        /* likewise */
	double sampled[COUNTERS];              /* the periods of all its samples, loaded or not */
	VEC(struct record_compiler) compilers; /* each change of a JIT's state, in time order */
	VEC(struct thread *) threads;
	struct timeline *timeline;

	bool selected;
	int64_t from_ns, to_ns; /* what the selection cuts its timeline to */
	double wall_ns;         /* of the selected range */
};

/* All zeroes selects everything. */
struct selection {
	/* From each run's start; a to_ns of 0 is its end. An interval that is cut counts in part.
	 */
	int64_t from_ns, to_ns;
	size_t run; /* counted from 1; 0 averages all */
	/* May be NULL. While loading, it is asked again when a thread is renamed. */
	bool (*keep_thread)(const struct thread *thread, const void *context);
	const void *context;
	struct job_choice parts; /* only for loading */
	/* Only for profile_select: these spans' rows and samples stand in for the intervals'. */
	const struct span_choice *spans;
};

struct fact {
	char *key, *value; /* as in record_fact */
};

struct note {
	enum note_level level;
	char *text;
};

struct uncounted {
	enum uncounted_extent extent;
	const char *name, *symbol, *cause; /* as in record_uncounted */
};

enum profile_source {
	SOURCE_RECORDING,
	SOURCE_PERF_DATA,
	SOURCE_PERF_STAT, /* only events' counts and a run's times; wall_ns may be NAN */
};

struct profile {
	enum profile_source source;
	bool has_calls;    /* the shim's side */
	bool has_samples;  /* sampling was on, even if the run was too short for one */
	bool has_time;     /* samples can be read as nanoseconds */
	bool has_switches; /* time off the CPU is known */
	bool has_stacks;
	unsigned roles; /* 1 << each that a site, a stack or a thread has; 0 while loading */
	bool attached;  /* to a running process: there are contexts, but no call was counted */
	bool has_wakers, has_syscalls; /* their tracepoints were recorded */
	bool complete;                 /* every selected run ended, and nothing was damaged */
	bool partial;                  /* a time range or some threads were selected */

	struct selection loaded, selection; /* each without its threads and parts */
	bool narrowed;                      /* the selection is not all that was loaded */
	bool some_threads;                  /* were loaded, and not all */
	VEC(struct run *) selected;

	struct job job;       /* without parts for a lone recording; figures are summed over them */
	size_t selected_runs; /* of each part */
	double from_ns;       /* where the selected range begins in each run */
	double wall_ns;
	double coverage;  /* the share of wall_ns that was recorded, which all other figures are of
			   */
	double folded_ns; /* the part of wall_ns that is known only by its totals */
	double thread_ns; /* the components' self_ns and overhead_ns together */
	double overhead_ns;
	double user_ns, system_ns, max_rss_kb; /* the kernel's account of whole runs */
	double lost_records;
	struct record_cost cost;
	struct {
		double repeats;     /* of which the figures are the mean */
		double wall_spread; /* the standard error of wall_ns, as a share */
	} stat;                     /* for SOURCE_PERF_STAT */

	/* The event whose periods fill PERF_MEANS_CLOCK: as nanoseconds, where has_time. */
	struct event *main_event; /* NULL without samples */
	double kernel_sampled_ns; /* a recording's samples there, which only functions' tallies hold
				   */
	double ns_per_weight;     /* turns a sample's weight into time; NAN unless has_time */
	double ns_per_sample;     /* where cycles stand in for a clock; else 0 */
	bool counted[COUNTERS];   /* whether any sample has this counter */
	struct tally tally;       /* of all samples */
	char kinds[CORE_KINDS][CORE_NAME_SIZE]; /* of core, where events name them; else "" */

	/* Components and edges are the ones that have figures, longest first. */
	VEC(struct component *) components;
	VEC(struct edge *) edges;
	VEC(struct function *) functions;
	VEC(struct site *) sites;
	VEC(struct location *) locations;
	VEC(struct stack *) stacks; /* each after its caller */
	VEC(struct charge) charges; /* by thread */
	VEC(struct thread *) threads;
	VEC(struct process *) processes;
	VEC(struct event *) events;
	VEC(struct run *) runs;
	VEC(struct fact) facts;
	VEC(struct note) notes;
	VEC(struct uncounted) uncounted; /* by extent, cause and name */
	struct component *shim;          /* Scaler's own code, which is not among the components */

	VEC(struct component *) all_components; /* by index */
	VEC(struct edge *) all_edges;
	struct index *component_index, *function_index, *edge_index, *event_index, *note_index;
	struct index *stack_index, *source_index, *texts, *tier_index;
};

struct profile *profile_new(enum profile_source source);

/* Accepts NULL. */
void profile_free(struct profile *profile);

static inline void profile_freep(struct profile **profile)
{
	profile_free(*profile);
}

/* These find a member by name, and add it if it is new. */
struct component *profile_component(struct profile *profile, const char *name);
struct function *profile_function(struct profile *profile, struct component *component,
				  const char *name);
/* One of several functions with that name, told apart by a number; 0 is profile_function's. */
struct function *profile_namesake(struct profile *profile, struct component *component,
				  const char *name, uint64_t which);
struct edge *profile_edge(struct profile *profile, struct component *caller,
			  struct component *callee, const char *symbol);
struct event *profile_event(struct profile *profile, const char *name);

/* The profile's one copy of a text. */
const char *profile_text(struct profile *profile, const char *text);

struct run *profile_add_run(struct profile *profile);
struct site *profile_add_site(struct profile *profile);
struct thread *profile_add_thread(struct profile *profile); /* to the last run */
struct process *profile_add_process(struct profile *profile);
void profile_add_fact(struct profile *profile, const char *key, const char *value);

/* Adds a sentence for the user, unless it is there already. */
void profile_note(struct profile *profile, enum note_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* These return NULL if there is none. */
struct component *profile_find_component(const struct profile *profile, const char *name);
struct function *profile_find_function(const struct profile *profile,
				       const struct component *component, const char *name);
struct edge *profile_find_edge(const struct profile *profile, const struct component *caller,
			       const struct component *callee, const char *symbol);
struct component *profile_find_libc(const struct profile *profile);
const char *profile_fact(const struct profile *profile, const char *key);

const char *timing_name(enum timing timing);

/* The wall time less its pauses. */
static inline double recorded_ns(const struct profile *profile)
{
	return profile->coverage < 1 ? profile->coverage * profile->wall_ns : profile->wall_ns;
}

/* For sums in which a figure that was not measured plays no part. */
static inline double or_zero(double figure)
{
	return isnan(figure) ? 0 : figure;
}
