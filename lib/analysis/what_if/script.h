/* A track as a program for each thread: script.c writes it, and replay.c runs it. */
#pragma once

#include "lib/analysis/what_if/replay.h"

/* At one recorded instant they happen in this order. */
enum cue_kind {
	CUE_AWAIT, /* until a gate has opened, and `latency` has passed since */
	CUE_DELAY, /* a period that no thread ended */
	CUE_ARRIVE,
	CUE_SWAP,   /* it goes on as another thread does from that one's cue, which is its twin */
	CUE_MEET,   /* as CUE_AWAIT, for the one that was last, and so has no period */
	CUE_NEEDED, /* the run cannot end before this */
	CUE_END,
};

/* Between one cue and the next, a thread does the pieces that lie between their times. */
struct cue {
	double time;
	enum cue_kind kind;
	size_t gate; /* of a swap: its place in `swaps`, beside its twin's */
	double latency;
	const struct period *period; /* may be NULL */
};

typedef VEC(struct cue) cue_list;

struct swap {
	const struct lane *lane;
	const struct cue *cue;
};

/* The CPUs that the threads of one part share. */
struct supply {
	double cpus;
	double own_share; /* of being preempted, what those threads and their recorder caused */
};

struct replay {
	const struct track *track;
	cue_list *cues; /* by the index of a lane */
	VEC(struct swap) swaps;
	VEC(size_t) gates;           /* how many arrivals open each */
	VEC(struct supply) supplies; /* by the index of a part */
};
