/* For records.h: iterations, and the requests and focused calls that were kept in detail. */
#pragma once

#include <stdint.h>

enum iteration_kind {
	ITERATION_REQUEST,  /* marked, with a beginning and an end */
	ITERATION_PROGRESS, /* from one mark to the next */
	/* From a read of an accepted socket to the reply. Any marked iteration voids these. */
	ITERATION_INFERRED,
};

/*
 * Iterations (requests, or a thread's time from one mark of progress to its next), numbered from 0
 * in each run as they end. When there are very many, one record stands for several in a row.
 */
struct record_iteration {
	int64_t thread; /* that ended them; 0 if several did */
	int64_t index, count;
	int64_t start_ns, end_ns; /* the first start and the last end */
	int64_t total_ns, max_ns;
	int64_t kind; /* enum iteration_kind */
	int64_t site; /* of the calls that --progress marked; 0 if there is none, or several */
	int64_t overhead_ns; /* the shim's own within total_ns; max_ns and latencies are without it
			      */
};

/* What is left of a time without the shim's part. */
static inline int64_t without_overhead(int64_t ns, int64_t overhead_ns)
{
	return overhead_ns <= 0 ? ns : overhead_ns < ns ? ns - overhead_ns : 0;
}

/* How many of an epoch's grouped iterations took from low_ns to just under low_ns + width_ns. */
struct record_latency {
	int64_t low_ns, width_ns, count;
	int64_t end_ns; /* of the epoch's last iteration */
};

enum span_flags {
	SPAN_FOCUS = 1,   /* a focused call, not a request */
	SPAN_HAS_ID = 2,  /* the program gave it one */
	SPAN_COUNTED = 4, /* instructions and cycles were read */
	SPAN_THINNED = 8, /* only its longer steps follow; its rows are whole */
	SPAN_BARE = 16,   /* neither rows nor steps follow */
	SPAN_INFERRED =
		32, /* ITERATION_INFERRED: no call is counted, and brief ones have no time */
};

/* A request that was kept in detail, or a focused call. Its rows and steps follow it at once. */
struct record_span {
	int64_t thread; /* that ended it */
	int64_t site;   /* of a focused call, or of the call that --progress marked */
	int64_t flags, index, id;
	int64_t weight; /* it was kept as one in so many */
	int64_t start_ns, duration_ns;
	int64_t instructions, cycles; /* in user mode, without the shim's own */
	int64_t overhead_ns;          /* of a request, as in its record_iteration */
};

/* What one thread did at one site during a span. The fields are as in the epochs' rows. */
struct record_span_calls {
	int64_t thread, site;
	int64_t count, timed, total_ns, context_ns, estimated_ns, overhead_ns, max_ns;
	int64_t blocked_ns, preempted_ns, blocks, preemptions;
};

enum step_kind {
	STEP_CALL,
	STEP_BLOCKED,
	STEP_PREEMPTED,
	STEP_LEG, /* the thread worked on the request; it has no site */
	STEP_KINDS
};

/* One event of a span. They are in order of their starts. */
struct record_step {
	int64_t thread, site, kind;
	int64_t offset_ns, duration_ns; /* from the span's start */
};
