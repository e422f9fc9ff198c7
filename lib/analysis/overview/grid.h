/*
 * How long each thread spent in each state in each slice of a run, with the threads in a tree of
 * hosts and processes. lib/analysis/overview/read.h makes one from any input, and builder.h from
 * intervals. Its size follows threads and slices, never events. Names may hold any bytes.
 */
#pragma once

#include "lib/profile/profile.h"

#define GRID_SLICES 60
#define GRID_SLICES_MAX 256
#define GRID_STATES_MAX 12 /* the rarer ones are summed in the last, STATE_OTHER_NAME */
#define STATE_OTHER_NAME "[other]"

enum state_kind {
	STATE_RUNNING, /* on the CPU, or not known to be off it */
	STATE_PREEMPTED,
	STATE_LOCK_WAIT, /* for another thread: a lock, a condition, a barrier, a join */
	STATE_IO_WAIT,
	STATE_SLEEP,
	STATE_BLOCKED, /* in a function that is not known to wait */
	STATE_UNKNOWN, /* another tool's state, or a sum of several kinds */
	STATE_KINDS
};

struct grid_state {
	char *name;
	enum state_kind kind;
	double time_ns;
};

enum node_kind {
	NODE_ROOT,
	NODE_HOST,
	NODE_RANK, /* a part of a merged recording */
	NODE_PROCESS,
	NODE_THREAD,
	NODE_CONTAINER, /* of a Paje trace */
	NODE_ALIKE,     /* siblings that behave alike, set apart from those that do not */
	NODE_BUNDLE,    /* neighbours summed in one row, where there are too many rows */
};

/* A node without children is a row. */
struct grid_node {
	char *name;
	enum node_kind kind;
	size_t parent, depth; /* the root is node 0, and its own parent */
	size_t end;           /* its descendants are the nodes after it and before this one */
	size_t first_row, rows;
	size_t threads; /* more than `rows` only with bundles */
	bool odd;       /* a member of an odd peer group */
};

/* Ranks, processes or threads that spend their time alike. */
struct peer_group {
	char *members; /* "rank 0-2, 4" */
	size_t count;
	bool odd;                        /* a few, where most are alike */
	double time_ns[GRID_STATES_MAX]; /* of the mean member */
};

struct grid {
	double start_ns, slice_ns; /* from the start of the run */
	size_t slices, rows;
	VEC(struct grid_state) states; /* longest first */
	VEC(struct grid_node) nodes;   /* each before its descendants; at least one */
	double *time_ns;               /* see grid_cell */
	enum node_kind peer_kind;
	VEC(struct peer_group) groups; /* largest first */
	VEC(struct note) notes;        /* besides those of the profile that it was made with */
};

/* A row's time in one slice, for each state. */
static inline double *grid_cell(const struct grid *grid, size_t row, size_t slice)
{
	return grid->time_ns + (row * grid->slices + slice) * grid->states.n;
}

/* Sums a node's time in each state over the slices from `first` up to, but without, `end`. */
void grid_sum(const struct grid *grid, size_t node, size_t first, size_t end,
	      double time_ns[GRID_STATES_MAX]);

/* The state with the most time in such a sum, and the time of all. */
size_t grid_dominant(const double time_ns[GRID_STATES_MAX], double *total_ns);

void grid_note(struct grid *grid, enum note_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Accepts NULL. */
void grid_free(struct grid *grid);

static inline void grid_freep(struct grid **grid)
{
	grid_free(*grid);
}

const char *state_kind_name(enum state_kind kind);
const char *node_kind_name(enum node_kind kind);
