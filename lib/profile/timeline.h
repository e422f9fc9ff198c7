/*
 * What each thread did when. A run's timeline is a row of intervals, each with the samples that
 * were taken in it, what its threads used, and the waits that ended in it. It holds only what the
 * load selected. Instants are on the recording's clock, and figures are not averaged.
 *
 * Past a size, the loader makes it coarser: see load/coarsen.c. Sums stay exact.
 */
#pragma once

#include "lib/profile/span.h"
#include "lib/profile/stack.h"

#define CPU_UNKNOWN (-1)

/* One sample of one event; in a coarse or folded interval, several alike. */
struct sample {
	int64_t time_ns;
	const struct thread *thread;
	struct site *site;         /* its context; NULL where no shim saw the thread */
	const struct stack *stack; /* at least the sampled location */
	/* Of a recording's sample in the kernel: its frames there. `stack` then has only the
	 * user's. */
	const struct stack *kernel_stack;
	const struct event *event;
	struct counter_sum periods;
	int32_t cpu;
	uint8_t counter; /* enum perf_meaning: the one that it adds to */
	bool main;       /* it is of the profile's main event */
	bool kernel;
};

/* What one thread did at one site in one interval. */
struct usage {
	const struct thread *thread;
	struct site *site;
	struct call_figures sum;
};

/* Who ended a wait. What its source does not have is NULL. */
struct waker {
	enum wake_source source;
	const struct thread *thread;
	const struct site *site;
	const char *outsider; /* NULL also if its name is unknown */
};

/* One wait; or with a `count`, the sum of some that lay in the interval, which has no instants. */
struct wait {
	const struct thread *thread;
	struct site *site;
	const struct stack *stack; /* may be NULL */
	enum wait_kind kind;
	bool called; /* it is a call of a waiting function; otherwise only the kernel saw it */
	bool uninterruptible;
	double count;
	int64_t start_ns, duration_ns;
	int64_t off_start_ns,
		off_ns;   /* its longest time off the CPU; of a call, 0 if none is kept */
	int64_t object;   /* a lock's address, a descriptor, ... */
	const char *name; /* of its descriptor; may be NULL */
	struct waker waker;
	int64_t wake_ns;
	int64_t hold_ns; /* as in record_wait */
	const struct site *holder_site;
};

/* A long wait that was in progress at `seen_ns`. It is seen again every HELD_GAP_NS. */
struct held {
	const struct thread *thread;
	struct site *site;
	const struct thread *holder; /* NULL if it is unknown */
	int64_t holder_tid, object;
	int64_t start_ns, seen_ns;
	const struct stack *stack; /* may be NULL */
	enum wait_kind kind;
	const char *name; /* of its descriptor; may be NULL */
	int64_t flags;    /* enum held_flags */
};

/* For a recording, the recorder's 100 ms. */
struct interval {
	int64_t start_ns, end_ns;
	double paused_ns;
	double joules;              /* of the processor packages; 0 if unknown */
	bool folded;                /* by --max-size */
	VEC(struct sample) samples; /* in order of time */
	VEC(struct usage) usages;   /* by thread and site */
	VEC(struct wait) waits;
	VEC(struct held) held;
};

/* The scheduler's account of how one context's time off the CPU ended, over a run. */
struct wakes {
	const struct thread *thread;
	const struct site *site; /* NULL in a perf.data */
	struct waker waker;
	struct record_wakes sum;
};

/* The system calls of one kind that were made in one context, over a run. */
struct syscalls {
	const struct thread *thread;
	const struct site *site;
	const char *name;
	double count, errors, total_ns, off_cpu_ns, max_ns;
};

struct iteration {
	const struct thread *thread; /* NULL for a group that several ended */
	struct record_iteration record;
};

/* What a runtime did for a thread, or the sum of several alike; see operations.h. */
struct operation {
	const struct thread *thread; /* that issued it */
	struct site *site;
	const struct stack *stack; /* may be NULL */
	const char *name;
	struct function *function; /* NULL unless a device ran it */
	/* That ran it. Of a wait: that ran what it was for, which ended at wake_ns; or NULL. */
	const struct thread *lane;
	int64_t wake_ns;
	struct record_operation sum; /* its ids mean nothing here */
};

struct timeline {
	VEC(struct interval) intervals;
	VEC(struct wakes *) wakes;
	VEC(struct syscalls *) syscalls;
	enum iteration_kind iteration_kind;
	VEC(struct iteration) iterations;     /* in order of their ends */
	VEC(struct record_latency) latencies; /* of the iterations that are in groups */
	VEC(struct span) spans;
	VEC(struct operation) operations; /* by their start */
};

void interval_release(struct interval *interval);

/* Accepts NULL. */
void timeline_free(struct timeline *timeline);

/* Visits each interval of the selected runs. `break` leaves only the run. */
#define each_interval(interval, run, profile)   \
	profile_each(run, &(profile)->selected) \
		vec_each(interval, &(run)->timeline->intervals)

/*
 * The share of an amount that lies in a run's selected range, if it arose evenly over an interval.
 * A thread that sits in one context is written seldom, so a time of `reach_ns` that is longer than
 * the interval reaches back from its end.
 */
double timeline_share(const struct run *run, int64_t start_ns, int64_t end_ns, double reach_ns);

/* A usage, cut to the selected range. False if nothing of it is left. */
bool usage_in_range(const struct run *run, int64_t start_ns, int64_t end_ns,
		    const struct call_figures *whole, struct call_figures *part);

/* The share of a wait that counts in the selected range. A single one counts wholly or not at all.
 */
double wait_in_range(const struct run *run, int64_t start_ns, int64_t end_ns,
		     const struct wait *wait);

/*
 * By a thread's index: the long wait that it was last seen in, if no record tells of that wait's
 * end; else NULL. An array for the caller to free.
 */
const struct held **timeline_unended_waits(const struct profile *profile);

static inline bool time_in_range(const struct run *run, int64_t time_ns)
{
	return time_ns >= run->from_ns && time_ns < run->to_ns;
}

/* The sum of its periods, if it is of the main event; else 0. */
static inline double sample_weight(const struct sample *sample)
{
	return sample->main ? sample->periods.sum : 0;
}

static inline int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;

	if (!__builtin_add_overflow(a, b, &sum))
		return sum;
	return b < 0 ? INT64_MIN : INT64_MAX;
}
