/*
 * What the ranks of an MPI job sent each other, and who kept whom waiting. A call is late by the
 * time from its start until its message was sent or asked for, or until the last rank that it
 * waited for came. Figures are averaged over the selected runs, and summed over ranks.
 */
#pragma once

#include "lib/analysis/flows/origins.h"
#include "lib/analysis/waits/history.h"

/* Lateness. It is NAN while no call has its other end. */
struct lateness {
	double ns;
	double estimated_ns; /* the part of that in calls that are known only as sums */
};

struct traffic {
	int64_t from, to;
	double count, bytes;
	double received, received_bytes; /* stand in where the sender was not loaded */
	struct lateness late, late_receiver;
};

/* What the late ranks mostly did meanwhile. */
struct culprit {
	int64_t rank;
	double rank_share;           /* of the lateness; 0 if the rank is unknown */
	const struct activity *work; /* may be NULL */
	const struct site *wait;     /* likewise, and is if there is work */
	spot_list path;
	double share, preempted_share;
};

/* The calls of one function from one line that wait for a message, or are collective. */
struct awaited {
	struct origin origin;
	bool collective;
	double count, total_ns;
	struct lateness late;
	double for_receivers_ns; /* of that */
	double most_late_ns;     /* likewise, in the rank that has most */
	size_t ranks;            /* that were kept waiting in it */
	struct culprit culprit;
};

/* It points into its history. All zeroes is an empty one. */
struct messages {
	VEC(struct traffic *) pairs; /* each list has the most lateness first */
	VEC(struct awaited *) calls;
	double folded; /* the share of the operations that are known only as sums */
	struct origins origins;
};

void messages_analyse(struct messages *messages, const struct history *history);
void messages_release(struct messages *messages);

/* For blame.c: a time in which a thread waited for another, by the waiter's clock. */
struct delay {
	const struct thread *thread, *other;
	int64_t start_ns, end_ns;
	struct awaited *call;
};

typedef VEC(struct delay) delay_list;

/* Sets the culprits. `ranks` is by a thread's index. */
void blame_delays(const delay_list *delays, const struct history *history, const int64_t *ranks);
