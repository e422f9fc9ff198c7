/* One cause of lost time, with its evidence. Every analysis that names causes gives these. */
#pragma once

#include "lib/analysis/hot/paths.h"
#include "lib/analysis/reasons/reason.h"
#include "lib/formats/perfdata/cpu_id.h"
#include "lib/profile/profile.h"

enum cause {
	CAUSE_MORE_CALLS,
	CAUSE_SLOWER_CALLS,
	CAUSE_OWN_CODE,
	CAUSE_SYSCALLS,
	CAUSE_PAGE_FAULTS,
	CAUSE_LOCK_WAIT,
	CAUSE_IO_WAIT,
	CAUSE_SLEEP,
	CAUSE_CPU_CONTENTION,
	CAUSE_SERIAL_PHASE,
	CAUSE_IMBALANCE,
	CAUSE_LOWER_IPC,
	CAUSE_QUEUEING, /* a request's time while no thread worked on it */
};

/* A figure on the two sides of a comparison. NAN where it was not measured. */
struct shift {
	double before, after;
};

/* What hardware counters say of a change. The factors are after over before, or NAN. */
struct counter_shift {
	/* CPU time for the same work grew by instructions / (IPC x clock). */
	double instructions;
	struct shift ratios[COUNTERS]; /* as from counters_ratio(): IPC, GHz, miss rates */
	/* The ratio that best explains a change of IPC; PERF_MEANS_OTHER if none does. */
	enum perf_meaning culprit;
	const char *preset;      /* the events to record next; may be NULL */
	enum cache_level missed; /* by PERF_MEANS_CACHE_MISSES */
	bool cache_in_doubt;     /* they explain the change only if they went on to memory */
	/*
	 * If work moved between kinds of core, the one whose share of instructions changed most,
	 * and the ratio that is that share. IPC is then for the same mix, and other rates are
	 * unknown.
	 */
	char kind[CORE_NAME_SIZE];
	enum perf_meaning placement;
};

/* It owns its strings, and any may be NULL. */
struct finding {
	enum cause cause;
	char *component, *function, *caller;    /* the callee, its symbol, the calling object */
	char *blame_component, *blame_function; /* whom a wait was for */
	double wall_ns;                         /* its effect; negative for a gain */
	double error_ns;                        /* half the 95% interval of that */
	bool tentative;                         /* noise could account for it */

	/* A clause, without a full stop, in place of the one that the evidence would give. */
	char *text;

	struct shift calls, faults;
	struct shift time_ns; /* thread time of the kind that `cause` names */
	char *within;         /* the function in `component` whose samples moved most */
	const char
		*under; /* without lines: the innermost one that holds the growth; the profile's */
	char *driver;   /* an outer call whose number grew along with this one's */
	struct counter_shift counters;

	enum reason reason;
	bool gain;      /* needed only if `wall_ns` is unknown */
	bool lacks_cpu; /* the rank that it waited for was mostly ready to run */
	/* With a reason: the side that took longer, or the only one; and the other. */
	struct conduct slower, faster;
	spot_list
		path; /* to where the time was spent; it points into a profile, and may be empty */
};

typedef VEC(struct finding) finding_list;

/* Appends a finding with no figure measured. Copies the names. The address lasts until the next. */
struct finding *findings_add(finding_list *findings, enum cause cause, const char *component,
			     const char *function, const char *caller);

void finding_blame(struct finding *finding, const char *component, const char *function);

/* Sets its reason and the evidence for that. `faster` may be NULL. */
void finding_explain(struct finding *finding, enum reason reason, const struct conduct *faster,
		     const struct conduct *slower);

/* Gives each finding the path of the profile's that holds most of its kind of time. */
void findings_locate(finding_list *findings, const struct profile *profile);

/* The largest effect first, whatever its sign. */
void findings_rank(finding_list *findings);

void findings_free(finding_list *findings);

/* "more-calls" */
const char *cause_name(enum cause cause);

static inline bool finding_is_gain(const struct finding *finding)
{
	return finding->wall_ns < 0 || finding->gain;
}

/* Whether the cause is time blocked. */
static inline bool cause_is_waiting(enum cause cause)
{
	return cause == CAUSE_LOCK_WAIT || cause == CAUSE_IO_WAIT || cause == CAUSE_SLEEP ||
	       cause == CAUSE_IMBALANCE;
}

static inline double shift_ratio(struct shift shift)
{
	return shift.after / shift.before;
}

static inline double shift_growth(struct shift shift)
{
	return shift.after - shift.before;
}
