/* What the wall time would be, were some calls shorter. docs/guide/what-if.md has the method. */
#pragma once

#include "lib/analysis/waits/waits.h"

/* The calls to a function of a component, both given as globs. */
struct speedup {
	const char *object, *symbol;
	double share; /* by which they get shorter, from 0 to 1 */
};

struct prediction {
	double wall_ns;   /* NAN if the recording's dependencies contradict each other */
	double saved_ns;  /* summed over threads */
	size_t unmatched; /* the first speedup that nothing matches, from 1; or 0 */
	bool cuts_waits;  /* a wait that another thread ended was itself shortened */
};

/* Shares of the wall time for which a prediction has less to go on. */
struct doubts {
	double unexplained;      /* the run waited, perhaps for a thread, and no waker is known */
	double guessed;          /* ... and its waker was inferred */
	double summed;           /* ... that are summed, and whose order is lost */
	double crowded;          /* it waited for a CPU that something else had */
	const struct site *site; /* where most of the first three was; may be NULL */
};

/* What a call's own time, without the calls that it makes, or a wait for no thread, holds back. */
struct prospect {
	const struct activity *activity; /* NULL for a wait */
	const struct wait_group *group;
	double time_ns;           /* summed over threads */
	double half_ns, whole_ns; /* the wall time saved with half of it, and with none */
};

typedef VEC(struct prospect) prospect_list;

struct what_if;

struct what_if *what_if_new(const struct history *history);

/* Accepts NULL. */
void what_if_free(struct what_if *what_if);

static inline void what_if_freep(struct what_if **what_if)
{
	what_if_free(*what_if);
}

struct prediction what_if_predict(const struct what_if *what_if, const struct speedup *speedups,
				  size_t count);

/* Tries the most expensive calls and waits. The best come first. */
void what_if_rank(const struct what_if *what_if, const struct waits *waits,
		  prospect_list *prospects);

struct doubts what_if_doubts(const struct what_if *what_if);
