/*
 * What a recording's two streams hold; docs/reference/recording.md describes the folder.
 *
 * Each record is a run of integers and then a run of strings. A reader skips kinds that it does
 * not know, ignores extra fields, and takes missing ones as 0 or "". So a kind or a field may be
 * added at the end, but none may be moved, removed or given a new meaning.
 *
 * Instants are CLOCK_MONOTONIC_RAW in nanoseconds, as in the recording's perf.data. Objects, sites
 * and threads are numbered from 1 in order of first appearance, through all runs, and are defined
 * before the calls stream uses them; 0 is "none". A later definition of an id replaces the earlier.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/formats/recording/operations.h"
#include "lib/formats/recording/requests.h"

#define RECORDING_VERSION 2
#define RECORDING_MAGIC "scaler recording " /* then the version and a newline */
#define RECORDING_FORMAT_FILE "format"
#define RECORDING_CALLS_FILE "calls"
#define RECORDING_NAMES_FILE "names" /* functions, lines, sources and JIT code */
#define RECORDING_PERF_FILE "perf.data"
#define RECORDING_BASELINE_SUFFIX ".base" /* of the folder that --baseline is recorded to */

enum record_kind {
	RECORD_FACT = 1,
	RECORD_NOTE,
	RECORD_RUN,
	RECORD_RUN_END,
	RECORD_COST,
	RECORD_OBJECT,
	RECORD_FUNCTION,
	RECORD_SITE,
	RECORD_PROCESS,
	RECORD_THREAD,
	RECORD_THREAD_END,
	RECORD_EPOCH,
	RECORD_CALLS,
	RECORD_OFF_CPU,
	RECORD_STRETCH,
	RECORD_WAIT,
	RECORD_MARK,
	RECORD_EVENT_TOTAL,
	RECORD_JIT_CODE,
	RECORD_LABEL,
	RECORD_WAKES,
	RECORD_SYSCALLS,
	RECORD_ITERATION,
	RECORD_LATENCY,
	RECORD_SPAN,
	RECORD_SPAN_CALLS,
	RECORD_STEP,
	RECORD_WAIT_SUM,
	RECORD_SAMPLES,
	RECORD_HELD,
	RECORD_GAUGE,
	RECORD_LINE,
	RECORD_SOURCE,
	RECORD_UNCOUNTED,
	RECORD_UNRESOLVED,
	RECORD_EVENT,
	RECORD_LOCATION,
	RECORD_STACK,
	RECORD_SAMPLE,
	RECORD_COMPILER,
	RECORD_OPERATION,
	RECORD_KINDS
};

/*
 * Keys: arg (one per word of the command, in order), cwd, host, kernel, cpu, version, option, and
 * pair (the same in two recordings whose runs were interleaved).
 */
struct record_fact {
	const char *key, *value;
};

/* If --progress named its caller: a glob for the calling functions whose marks count. */
#define FACT_PROGRESS_CALLER "progress-caller"

enum note_level {
	NOTE_INFO,    /* true of the machine, and harms no figure: no PMU */
	NOTE_WARNING, /* something is missing from the recording */
};

#define NOTE_NO_SHIM "-p has no shim" /* how that warning begins */

/* One sentence for the user, with its remedy. */
struct record_note {
	int64_t level;
	const char *text;
};

enum uncounted_extent {
	UNCOUNTED_ALL,     /* the name is that of a program in which no shim ran */
	UNCOUNTED_SOME,    /* of a calling object */
	UNCOUNTED_IGNORED, /* a pattern of the user's, for callees */
	UNCOUNTED_EXTENTS
};

/* Calls that the counts lack, or may. */
struct record_uncounted {
	int64_t extent;
	const char *name;
	const char *symbol; /* the function called, or "" if it may be any */
	const char *cause;  /* in a few words */
};

enum run_flags {
	RUN_EXACT = 1,    /* --exact */
	RUN_SWITCHES = 2, /* context switches were recorded, so time off the CPU is known */
	RUN_WAKERS = 256, /* the scheduler's tracepoints were recorded */
	RUN_SYSCALLS = 512,
	RUN_ATTACHED = 16, /* to a running process, which so has no shim */
};

/* The records up to the next RECORD_RUN belong to this run. */
struct record_run {
	int64_t start_ns;
	int64_t realtime_ns, monotonic_ns; /* the other clocks at start_ns */
	int64_t pid, flags, cpus;
	int64_t tick_ns;       /* how often the tick word advanced */
	const char *perf_file; /* in the folder; "" if there are no samples */
};

enum run_ending {
	ENDING_AWAITED,
	/* With these the status, the times and the memory of the program are unknown. */
	ENDING_LEFT_RUNNING,
	ENDING_NOT_A_CHILD,
};

/* A run without one is incomplete. */
struct record_run_end {
	int64_t end_ns;
	int64_t status;                         /* as from wait(2) */
	int64_t user_ns, system_ns, max_rss_kb; /* of the program and the children it waited for */
	int64_t lost_records;                   /* that a full perf ring dropped */
	/* CPU time of all that ran on the program's CPUs, or 0 if unknown; and the recorder's. */
	int64_t machine_ns, recorder_ns;
	int64_t ending;
	int64_t stolen_ns; /* the part of machine_ns in which a hypervisor ran something else */
	/* If affinity mostly kept runnable threads from a CPU: how many they could use. Else 0. */
	int64_t held_millicpus;
	/* Of the same processes as user_ns, from the exec on. */
	int64_t faults;                                      /* 0 if unknown */
	int64_t has_io, read_bytes, written_bytes, io_calls; /* of read, write and their kin */
	/* An exec keeps the peak of the recorder's copy. A max_rss_kb up to this is only a bound.
	 */
	int64_t inherited_rss_kb;
};

/* What the shim adds to a call, in picoseconds, by the way the call is handled. */
struct record_cost {
	int64_t timed_ps, watched_ps, counted_ps;
};

enum object_flags {
	OBJECT_SHIM = 1, /* Scaler's own: time here is overhead */
};

/* A file of code. Objects with one name are one component. */
struct record_object {
	int64_t id, flags;
	const char *name;     /* base name as loaded: libz.so.1 */
	const char *path;     /* as in perf.data's maps: /usr/lib/x86_64-linux-gnu/libz.so.1.2.13 */
	const char *build_id; /* in hex, or "" */
};

/* A function that a sample or a call site fell in. */
struct record_function {
	int64_t object;
	int64_t offset, size; /* in the file; for OBJECT_KERNEL, in memory */
	const char *name;     /* as linked */
};

enum site_flags {
	/* No call: a thread's time outside all calls. The callee is where the thread began. */
	SITE_ROOT = 1,
	/* With SITE_ROOT: no shim ran (start-up, a static program). The callee is the executable.
	 */
	SITE_UNSEEN = 2,
	/* Reached by a jump, so the calling function is unknown. */
	SITE_TAIL_CALL = 4,
	/* Found on a blocked thread's stack, with no shim. It has that time alone, and no count. */
	SITE_INFERRED = 8,
};

/* What a wait is for. A site's is known by its function's name, and is at most WAIT_SLEEP. */
enum wait_kind {
	WAIT_NONE,
	WAIT_LOCK,
	WAIT_CONDITION,
	WAIT_BARRIER,
	WAIT_JOIN,
	WAIT_FUTEX,
	WAIT_IO, /* a descriptor that has no name, or several */
	WAIT_SLEEP,
	WAIT_ALLOCATOR, /* within malloc, free or their kin */
	WAIT_FILE,
	WAIT_SOCKET,
	WAIT_PIPE,
	WAIT_FAULT,
	WAIT_PREEMPTED,
	WAIT_UNKNOWN, /* blocked in a call that is not known to wait */
	WAIT_DEVICE,  /* known only from operations */
	WAIT_MESSAGE, /* polling for another rank; only samples show it */
	WAIT_KINDS
};

static inline bool wait_is_for_a_thread(enum wait_kind kind)
{
	return (kind >= WAIT_LOCK && kind <= WAIT_FUTEX) || kind == WAIT_ALLOCATOR;
}

static inline bool wait_is_io(enum wait_kind kind)
{
	return kind == WAIT_IO || kind == WAIT_FILE || kind == WAIT_SOCKET || kind == WAIT_PIPE ||
	       kind == WAIT_DEVICE;
}

/*
 * Where calls are made. Sites with the same caller, callee and symbol form an edge. An edge's site
 * with no return_offset holds the calls that were counted without looking at their caller.
 */
struct record_site {
	int64_t id, flags;
	int64_t caller, callee; /* objects; a callee of 0 was never resolved */
	int64_t return_offset;  /* in the caller's file: the byte before it is in the calling
				   function */
	int64_t wait_kind;
	const char *symbol; /* as linked, without a version */
};

/* A process began, or began another program. */
struct record_process {
	int64_t pid, parent_pid, start_ns;
	int64_t executable; /* an object */
};

/* A kernel task. Its id in perf.data is tid, from start_ns to its end. */
struct record_thread {
	int64_t id, pid, tid, start_ns;
	int64_t creator; /* a thread */
	const char *name;
	const char
		*command; /* of a process's first thread: its arguments or title, masked; or "" */
};

struct record_thread_end {
	int64_t thread, end_ns;
	int64_t woken_queue_ns; /* of its time blocked, at least this was on the run queue */
};

/* The rows that follow tell what changed from the epoch before (or the run's start) to end_ns. */
struct record_epoch {
	int64_t end_ns;
	int64_t paused_ns;      /* not recorded: none of it or all, unless it is folded */
	int64_t folded;         /* it sums earlier epochs, and the samples up to its end */
	int64_t merged_threads; /* that had ended, and whose rows the fold gave to others */
	int64_t energy_uj;      /* of the processor packages while it was recorded; 0 if unknown */
};

/*
 * A thread's calls at one site in one epoch. A time may be negative, where it corrects an earlier
 * epoch or an estimate.
 *
 * At each instant a thread has one context: its innermost timed call, or its root. So context_ns
 * summed over a thread's sites is its lifetime. The shim's view of a site's self time is
 * context_ns + estimated_ns - overhead_ns.
 */
struct record_calls {
	int64_t thread, site;
	int64_t count;    /* exact */
	int64_t timed;    /* of count, those timed from start to end, or to the thread's end */
	int64_t total_ns; /* inclusive, with estimates, without overhead; recursion counts once */
	int64_t context_ns;
	int64_t estimated_ns; /* untimed calls made at this site, less untimed calls made under it
			       */
	int64_t overhead_ns;  /* the shim's own, within the two above */
	int64_t max_ns;       /* the longest call seen: a lower bound unless all were timed */
	int64_t probes;      /* calls in the random subset that estimates an edge's untimed calls */
	int64_t represented; /* how many of the edge's untimed calls the probes put at this site */
	int64_t open; /* calls that had not returned when the thread or the recording ended */
};

/* The part of a context's context_ns that a thread spent off the CPU in one epoch. */
struct record_off_cpu {
	int64_t thread, site;
	int64_t blocked_ns, preempted_ns;
	int64_t blocks, preemptions;
};

/* What ended a stretch off the CPU, by the scheduler's tracepoints. */
enum wake_source {
	WAKE_UNTRACED,
	WAKE_THREAD,    /* one of the recording's */
	WAKE_OUTSIDER,  /* any other task: another program's, or the kernel's */
	WAKE_INTERRUPT, /* a timer or a device */
	WAKE_SOURCES
};

/* Who made a blocked thread runnable; or who took the CPU from a preempted one. */
struct record_waker {
	int64_t source;
	int64_t thread, site; /* for WAKE_THREAD; no site for a preemption */
	int64_t outsider;     /* for WAKE_OUTSIDER: a label, or 0 if its name is unknown */
};

/* Format 1 only: one time off the CPU. waits.h makes a record_wait of it. */
struct record_stretch {
	int64_t thread, site, start_ns, duration_ns;
	int64_t preempted;
	struct record_waker waker;
	int64_t wake_ns, uninterruptible;
	struct record_peek {
		int64_t blocked_in, object, name;
	} peek;
};

/*
 * One wait: a call of a waiting function, or a time off the CPU in any other code. It is also
 * summed in record_calls and record_off_cpu. Where an epoch has very many, only the longer are
 * kept; the rest are in RECORD_WAIT_SUMs, which have a count and no instants.
 */
struct record_wait {
	int64_t thread, site, start_ns, duration_ns;
	int64_t object; /* the lock's address, the descriptor, ... */
	/* The call that released it, if one was seen. A thread without a site was inferred. */
	int64_t waker_thread, waker_site, wake_ns;
	/* The longest time meanwhile without a release, and the call that ended that. */
	int64_t hold_ns, holder_site;
	int64_t count;    /* of a sum */
	int64_t uncalled; /* it is a time off the CPU, not a call */
	int64_t name; /* a label: the descriptor's file, "pipe:fd N", or "socket:" and its peer */
	int64_t stack;
	int64_t kind; /* WAIT_PREEMPTED, or what /proc showed: WAIT_IO stands for any descriptor */
	/* Of a call: its longest time blocked, counted from its start. */
	int64_t off_offset_ns, off_ns;
	int64_t waker_source, outsider; /* as in a record_waker, if the scheduler told */
	int64_t uninterruptible;        /* it slept in state D, as for a disk or a page fault */
};

static inline struct record_waker wait_waker(const struct record_wait *wait)
{
	return (struct record_waker){ wait->waker_source, wait->waker_thread, wait->waker_site,
				      wait->outsider };
}

static inline void wait_set_waker(struct record_wait *wait, struct record_waker waker,
				  int64_t wake_ns)
{
	wait->waker_source = waker.source;
	wait->waker_thread = waker.source == WAKE_THREAD ? waker.thread : 0;
	wait->waker_site = waker.source == WAKE_THREAD ? waker.site : 0;
	wait->outsider = waker.outsider;
	wait->wake_ns = wake_ns;
}

/* Format 1 only: the thread's samples from time_ns until its next mark had this context. */
struct record_mark {
	int64_t thread, site, time_ns;
};

/* A perf event's count over the whole run, scaled where it shared the PMU. */
struct record_event_total {
	int64_t count;
	int64_t running_ppm; /* the share of the time that it counted, in millionths; 0: never */
	const char *name;
};

/* Code that a runtime put at an address, replacing what was there. In the names stream. */
struct record_jit_code {
	int64_t pid, time_ns;
	int64_t address, size;
	/* If set, no code: the process began with that one's code, or if it is itself, with none.
	 */
	int64_t forked_from;
	const char *name; /* as the runtime gave it */
};

/* A text that the rest of this run's rows refer to by its id. */
struct record_label {
	int64_t id;
	const char *text;
};

/* The traced stretches of one context that ended in one epoch, and had one waker. */
struct record_wakes {
	int64_t thread, site;
	struct record_waker waker;
	int64_t preempted;
	int64_t count;
	int64_t blocked_ns, uninterruptible_ns; /* until woken; the second is part of the first */
	int64_t queued_ns, max_queued_ns;       /* from then until running */
};

/* The system calls of one kind that ended in one context and epoch. */
struct record_syscalls {
	int64_t thread, site;
	int64_t name; /* a label */
	int64_t count, errors;
	int64_t total_ns, off_cpu_ns, max_ns;
};

#define OBJECT_JIT (-1)
#define OBJECT_KERNEL (-2)

/* One of a run's sampled events. They are numbered from 0 as they come, as in its perf.data. */
struct record_event {
	int64_t meaning;      /* enum perf_meaning */
	int64_t type, config; /* as in its perf_event_attr */
	const char *name;
};

/*
 * A place in the code: the sampled instruction, or for a caller the byte before its return address.
 * Locations and stacks are defined before they are used. Their ids may be defined anew.
 */
struct record_location {
	int64_t id;
	int64_t object; /* or OBJECT_JIT or OBJECT_KERNEL, and then the offset is an address; or 0
			 */
	int64_t offset;
	const char *path; /* of a map that is no object */
};

/* How far a stack goes. */
enum reach {
	REACH_UNKNOWN,  /* it was not unwound, or not by us */
	REACH_ROOTED,   /* to the thread's first frame */
	REACH_STITCHED, /* likewise, but its outer frames were seen at another moment */
	REACH_CUT,      /* its outer frames are missing */
	REACHES
};

/* From the unwinder's enum stack_reach. */
#define reach_of(verdict)                               \
	((verdict) == STACK_ROOTED     ? REACH_ROOTED   \
	 : (verdict) == STACK_STITCHED ? REACH_STITCHED \
				       : REACH_CUT)

struct record_stack {
	int64_t id, location;
	int64_t caller; /* a stack; 0 for the outermost frame */
	int64_t reach;  /* of the outermost */
};

/* It comes before the record of its epoch. */
struct record_sample {
	int64_t thread, site; /* its context */
	int64_t event, period;
	int64_t stack; /* 0 for a tracepoint's */
	int64_t time_ns, cpu;
	int64_t derived; /* it is a counter that the sample before it read */
};

/* A folded epoch's samples of one event in one context and function. A site of 0 is the root. */
struct record_samples {
	int64_t thread, site;
	int64_t event;          /* its place among those of perf.data */
	int64_t object, offset; /* as in a record_location */
	int64_t count, period;
	int64_t root_square; /* the root mean square of the periods */
	const char *name;    /* of JIT code; or the path of a map that is no object */
};

enum held_flags {
	HELD_BY_NOBODY = 1, /* it is for nothing that names a holder, as a lock or a join does */
	HELD_NEEDS_SIBLING = 2, /* it has no time limit, and no other process can end it */
	HELD_STOPPED = 4,       /* by a signal, or a debugger */
};

/* A long wait that was in progress at the epoch's end. */
struct record_held {
	int64_t thread, site, start_ns, object;
	int64_t holder;            /* a thread; 0 if it is unknown, or has ended */
	int64_t holder_tid;        /* as the lock has it; 0 if it names none */
	int64_t stack, kind, name; /* as in a record_wait */
	int64_t flags;
};

/* Format 1 only, and not read. */
struct record_gauge {
	int64_t time_ns, serial, parallel;
};

enum compiler_state {
	COMPILER_RUNNING,
	COMPILER_CACHE_FULL, /* stopped until the code cache has room again */
	COMPILER_DISABLED,   /* for good: the cache was full, and may not be flushed */
	COMPILER_STATES
};

/* A process's JIT compiler was first seen in a state. Without any such record, it is unknown. */
struct record_compiler {
	int64_t pid, time_ns, state;
};

/* How a runtime ran one of its functions. */
enum tier {
	TIER_UNKNOWN, /* as for all native code */
	TIER_INTERPRETED,
	TIER_BASELINE,  /* compiled quickly, as by the JVM's C1 */
	TIER_OPTIMIZED, /* as by C2 */
	TIERS
};

/*
 * One frame at an offset in an object's file. In the names stream. The frames of an offset follow
 * each other: depth 0 is the innermost, and the last is the function that the others were inlined
 * into. An offset without line information has none. For a return address, the offset is that of
 * the byte before it.
 */
struct record_line {
	int64_t object, offset, depth;
	int64_t line; /* of the code at depth 0, else of the inlined call; 0 if unknown */
	int64_t tier;
	const char *function; /* as linked, or qualified; the last is as in its record_function */
	const char *file; /* "" if unknown; relative only if the debug information says no more */
};

/* An offset that has no record_line, kept so that it can be looked up later. In the names stream.
 */
struct record_unresolved {
	int64_t object, offset;
};

/* A source file as it was while recording. In the names stream, before the lines that name it. */
struct record_source {
	int64_t size;  /* -1 if it could not be read */
	int64_t hash;  /* the CRC-32 of its bytes */
	int64_t newer; /* it was modified after the object that first named it */
	const char *path;
};

struct record {
	enum record_kind kind;
	union {
		struct record_fact fact;
		struct record_note note;
		struct record_uncounted uncounted;
		struct record_run run;
		struct record_run_end run_end;
		struct record_cost cost;
		struct record_object object;
		struct record_function function;
		struct record_site site;
		struct record_process process;
		struct record_thread thread;
		struct record_thread_end thread_end;
		struct record_epoch epoch;
		struct record_calls calls;
		struct record_off_cpu off_cpu;
		struct record_stretch stretch;
		struct record_wait wait;
		struct record_mark mark;
		struct record_event_total event_total;
		struct record_jit_code jit_code;
		struct record_label label;
		struct record_wakes wakes;
		struct record_syscalls syscalls;
		struct record_iteration iteration;
		struct record_latency latency;
		struct record_span span;
		struct record_span_calls span_calls;
		struct record_step step;
		struct record_samples samples;
		struct record_held held;
		struct record_gauge gauge;
		struct record_line line;
		struct record_source source;
		struct record_unresolved unresolved;
		struct record_event event;
		struct record_location location;
		struct record_stack stack;
		struct record_sample sample;
		struct record_compiler compiler;
		struct record_operation operation;
	};
};
