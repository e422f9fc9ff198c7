/*
 * Where the time of one observation went: a run, a stretch of one, or a group of requests. Each
 * nanosecond of thread time is in one entry, that of the deepest call that holds it. Entries are
 * matched by name, whatever the version of a library or the name of the executable.
 */
#pragma once

#include "lib/analysis/hot/paths.h"
#include "lib/analysis/hot/pmu.h"
#include "lib/analysis/reasons/reason.h"

/* An entry's figures. All are sums, so ledgers can be added and divided. */
enum measure {
	MEASURE_CALLS,
	MEASURE_TOTAL,   /* inclusive of nested calls; the times below are not */
	MEASURE_CPU,     /* on the CPU, user and kernel */
	MEASURE_KERNEL,  /* part of that */
	MEASURE_BLOCKED, /* or spinning, which is no time on the CPU here */
	MEASURE_PREEMPTED,
	MEASURE_SPINNING,
	MEASURE_FAULTS,
	MEASURE_SAMPLED, /* the part of CPU time that only samples tell, and so is noisy */

	/* Wall time. They stay 0, and are not read, unless the ledger is `weighed`. */
	MEASURE_CPU_WALL,       /* what its CPU time adds to the run */
	MEASURE_PREEMPTED_WALL, /* likewise */
	MEASURE_BLOCKED_WALL,   /* the blocked time that delayed the run, unlike an idle thread's */
	MEASURE_SERIAL,         /* CPU time alone, and not for a lock or for being late */
	MEASURE_AWAITED,        /* CPU time for which another rank waited */
	MEASURE_UNEVEN,         /* of a wait for peers: what even shares of work would save */
	MEASURES
};

typedef VEC(struct entry *) entry_list;

struct entry {
	/*
	 * A call has all three. A component's code outside any call has only `component`, and
	 * code that only samples saw, such as a JIT's method, has no caller.
	 */
	char *caller, *component, *function;
	bool executable; /* `component` is a program, not a library */
	enum wait_kind wait_kind;
	enum reason reason;   /* for all of its time */
	enum reason lateness; /* if it mostly waits for a rank that is late */
	bool transfers;       /* or for messages that are on their way */
	double of[MEASURES];
	char *blame_component, *blame_function; /* whom it mostly waited for; may be NULL */
	struct tally *tally;                    /* with hardware counters; else NULL */
	char *key;                              /* what it is matched by */

	/*
	 * Its times again, by the innermost function of the user's own that they were in or under;
	 * and each function's by its lines. A function is matched by name, wherever it was built
	 * in.
	 */
	entry_list parts;
	struct charge longest[2]; /* of its time not blocked, and blocked; may have no function */
};

/* What two runs can be compared by. */
enum basis {
	BASIS_WALL,
	BASIS_LATENCY, /* of the mean request */
	BASIS_COST,    /* its CPU time */
	BASES
};

/* What is counted, and not timed. */
enum work {
	WORK_CALLS,
	WORK_ALLOCATIONS,
	WORK_INSTRUCTIONS, /* without the shim's */
	WORK_SYSCALLS,

	/* The kernel's account. It is only ever of whole runs, pauses included. */
	WORK_IO_CALLS,
	WORK_READ,
	WORK_WRITTEN,
	WORK_FAULTS,
	WORK_MEMORY,
	WORKS
};

struct ledger {
	double wall_ns;
	enum basis basis; /* what that measures */
	double units;     /* how many requests it is the mean of; 1 for a whole */
	/* A run's, if it has requests. */
	struct ledger *per_request[BASES];
	enum iteration_kind iteration_kind;
	entry_list entries;
	entry_list parts; /* of all entries */
	/*
	 * MEASURE_CPU by sampled function, to say where in a component. A kernel or a copy has its
	 * part of the host's waiting as MEASURE_BLOCKED, and its launch as `longest`.
	 */
	entry_list functions;

	/* One thread at a time needs no weighing: all its time is wall time. */
	bool weighed;
	bool has_switches;  /* MEASURE_BLOCKED and MEASURE_PREEMPTED were measured */
	bool has_kernel;    /* likewise MEASURE_KERNEL and MEASURE_FAULTS */
	bool together;      /* it ran beside its like, and its times are without what that cost */
	bool one_at_a_time; /* as in struct alone */
	double alone_ns;    /* its wall time, had it had the CPUs to itself; may be NAN */
	double sample_ns;   /* the time that one sample stands for; 0 without samples */
	double system_ns, overhead_ns;
	double other_load_ns;    /* CPU time that the rest of the machine used meanwhile */
	double stolen_ns;        /* the part of that which a hypervisor took */
	double cpus;             /* that the program could use */
	double counts[COUNTERS]; /* of the whole, with time in PERF_MEANS_CLOCK */
	struct pmu pmu;
	struct conduct conduct;
	struct entry *methods; /* the sum of the entries of JIT code; may be NULL */
	double work[WORKS];
	double memory_bound;       /* holds even where the peak is unknown; 0 if there is none */
	double instructions_error; /* standard, of that work: part of it is known from samples */

	char *program; /* the component that is matched whatever its name; may be NULL */
	struct index *index;
};

/* An empty one, whose optional figures are all NAN. */
struct ledger *ledger_new(void);

/* How one context's time bears on wall time. */
struct site_weight {
	double cpu, preempted, serial, awaited; /* factors for its time on the CPU, or preempted */
	double blocked_ns, uneven_ns;           /* as MEASURE_BLOCKED_WALL and MEASURE_UNEVEN */
	bool for_lock;                          /* it blocked on a lock, whatever the function */
	const char *blame_component, *blame_function;
	bool for_device, transfers;
	enum reason lateness;
	const struct site *outer; /* as in site_waits */
	double inner_share;
};

/* `weights`, by the index of a site, may be NULL. The profile must outlast the ledger. */
struct ledger *ledger_of_profile(const struct profile *profile, const struct site_weight *weights);

/* Accepts NULL. */
void ledger_free(struct ledger *ledger);

static inline void ledger_freep(struct ledger **ledger)
{
	ledger_free(*ledger);
}

/* These find an entry, and add it if it is new. `caller` and `function` may be NULL. */
struct entry *ledger_entry(struct ledger *ledger, const char *caller, const char *component,
			   const char *function);
struct entry *ledger_site_entry(struct ledger *ledger, const struct site *site);
struct entry *ledger_function(struct ledger *ledger, const struct function *function);

/* Adds `methods`, once all entries are complete. */
void ledger_sum_methods(struct ledger *ledger);

/* The part of an entry for a spot's function, or the part of that for its line. */
struct entry *ledger_part(struct ledger *ledger, struct entry *whole, const struct spot *spot,
			  bool by_line);

/* Among entries, their parts and functions; NULL if there is none. */
struct entry *ledger_find(const struct ledger *ledger, const char *key);

/* Leaves only the figures of the whole. */
void ledger_drop_rows(struct ledger *ledger);

/* Divides every sum, to give figures for one request or iteration. */
void ledger_divide(struct ledger *ledger, double units);

/* A measure, summed over its entries. */
double ledger_sum(const struct ledger *ledger, enum measure measure);
