/*
 * What threads waited for, who made them wait, and what it cost in wall time. docs/guide/waits.md
 * has the method. Figures are averaged over the selected runs; NAN is "not measured".
 */
#pragma once

#include "lib/analysis/finding.h"
#include "lib/analysis/waits/history.h"
#include "lib/profile/charge.h"
#include "lib/profile/wait_kinds.h"

/* Code that is to blame. Either may be NULL. */
struct blame {
	const struct component *component;
	const char *function; /* as linked */
};

/* The waits of one kind in one call from one function. */
struct wait_group {
	size_t index;
	enum wait_kind kind;
	const struct site *site; /* where most of them were; may be a root */
	enum cause cause;
	enum reason reason;
	const struct function *waiter; /* that made the call, or else the user's own; may be NULL */
	/* Of a poll or a wait in no call: its usual stack. Of a poll: the caller that tells it
	 * apart. */
	const struct stack *stack;
	const struct function *purpose;

	double count, blocked_ns, max_ns; /* blocked_ns includes spinning_ns */
	double spinning_ns;
	double late_ns;    /* of blocked_ns, the time before the rank or the peer had come */
	double latency_ns; /* the time in which its device ran nothing, if that is most; or 0 */
	double wall_ns;    /* the effect on wall time: 0 for an idle worker */
	size_t threads;

	struct blame blame;               /* what held the lock, or ended the wait */
	const struct activity *meanwhile; /* what that thread mostly did meanwhile; may be NULL */
	const struct wait_group *behind;  /* or what it mostly waited for in turn; may be NULL */
	const char *object;               /* the file or peer most waited for; may be NULL */
	bool exclusive;                   /* it is for a lock, whatever that is built on */
	bool handoff;     /* it mostly waits for another thread to finish some work */
	bool guessed;     /* most of its wakers were inferred */
	bool unexplained; /* it polls, and what ended that is mostly unknown: it may only be idle */
	bool in_progress; /* one had not ended when the recording did */
};

/* A lock, condition, barrier or futex that was waited for, in one run. */
struct wait_object {
	int64_t pid, address;
	const struct wait_group *group; /* that waited longest for it */
	double count, blocked_ns, wall_ns;
	size_t threads, most_at_once;
	/* Of a lock: the time that it was held while a thread waited, and the longest such hold. */
	double held_ns, longest_hold_ns;
	struct blame blame;
};

/* An arrow of the wait-for graph. The threads belong to one run, so it is not averaged. */
struct wait_link {
	const struct thread *waiter, *waker; /* the waker is NULL for a device, a timer, ... */
	const struct wait_group *group;
	double count, blocked_ns, wall_ns;
};

/* Threads that wait for each other: each link's waker is the next one's waiter. */
struct wait_cycle {
	VEC(const struct wait_link *) links;
	double blocked_ns; /* of its lightest link */
	double wall_ns;
};

/* What the waits in one context cost. */
struct site_waits {
	double waited_ns, idle_share; /* of its time blocked */
	double preempted_ns, preempted_idle_share;
	double blocked_wall_ns, preempted_wall_ns;
	double blocked_active_ns, preempted_active_ns; /* what is not idle */
	double running_wall_ns; /* its time on the CPU that the end of the run waited for */
	double awaited_ns;      /* ... and that another rank waited for */
	bool for_device;        /* it is a call that waits for one, spinning or not */
	/* The call that waits for a device, by way of this share of its time blocked; or NULL. */
	const struct site *outer;
	double inner_share;
	const struct wait_group *group; /* its costliest, preemption aside; may be NULL */
};

struct waits {
	/*
	 * For GOAL_REQUESTS: how many there were in a run and their mean latency; else NAN. An
	 * effect is then what the wait adds to all of them, over `overlap`: the mean number that
	 * are open at once, or 1 if that is less. So no effect is longer than the run.
	 */
	enum goal goal;
	double requests, latency_ns, overlap;

	/* Each by effect on wall time. */
	VEC(struct wait_group *) groups;
	VEC(struct wait_object *) objects;
	VEC(struct wait_link *) links;
	VEC(struct wait_cycle) cycles;

	struct index *ballots, *names; /* for waits.c */
	struct index *polls; /* a site_waits by site and stack, since one poll serves many ends */
	struct site_waits *sites; /* by the index of a profile's site */
	/* Time off the CPU that did not lengthen the run: in all, and by a component's index. */
	double idle_ns, *component_idle_ns;
	/* Time less weight, by a component's or an edge's index: see waits_weight_ns(). */
	double *component_unweighed_ns, *edge_unweighed_ns;
	double *crowding; /* by a thread's index: its active time preempted, over its time running
			   */
	double folded_ns; /* of the time blocked, what is known only as sums */
};

struct waits *waits_analyse(const struct history *history, enum goal goal);

/* One of a group's waits; or the sum of some, which lay somewhere from `start_ns` to `end_ns`. */
struct wait_member {
	const struct wait_group *group;
	const struct thread *thread, *waker; /* the second may be NULL */
	const struct site *site;
	const struct stack *stack; /* may be NULL */
	int64_t object;
	double start_ns, end_ns; /* from the start of the run, or of the job */
	double count, blocked_ns, wall_ns;
};

/* Each thread's single waits in order, and then its sums. Figures are not averaged. */
void waits_visit(struct waits *waits, const struct history *history,
		 void (*visit)(void *context, const struct wait_member *member), void *context);

/* What an effect adds to the mean request; NAN for GOAL_RUN. */
static inline double waits_per_request(const struct waits *waits, double wall_ns)
{
	return wall_ns * waits->overlap / waits->requests;
}

/* A charge's time, less its part of the idling. */
double waits_active_ns(const struct waits *waits, const struct charge *charge);

/*
 * What it counts for in a ranking. A thread loses the CPU for using it, wherever the kernel then
 * takes it away: often in a brief read or write. So its time preempted goes to its running.
 */
double waits_weight_ns(const struct waits *waits, const struct charge *charge);

/* Accepts NULL. */
void waits_free(struct waits *waits);

static inline void waits_freep(struct waits **waits)
{
	waits_free(*waits);
}
