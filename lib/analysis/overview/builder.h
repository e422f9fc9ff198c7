/* Adds up intervals, in any order and in bounded memory, and makes a grid of them. */
#pragma once

#include "lib/analysis/overview/grid.h"

#define BUILDER_DEPTH_MAX 64

struct error;

/* A node while the grid is being made. Any of them may be given time. */
struct branch {
	size_t index;
	char *name;
	enum node_kind kind;
	int64_t order; /* among its siblings; names break ties */
	bool omitted;  /* left out, with all below it */
	struct branch *parent;
	VEC(double *) series; /* by state: its time in each slice, or NULL */

	/* For builder_finish. */
	VEC(struct branch *) children;
	double time_ns[GRID_STATES_MAX];
	double longest_ns; /* of any one thread below it */
	size_t threads;
	uint64_t groups; /* a bit for each group that it, or the peers below it, are in */
	bool odd;
};

struct builder {
	size_t slices;
	double start_ns, slice_ns; /* slice_ns is 0 until a range is known */
	double from_ns, to_ns;     /* time outside these is dropped */
	double first_ns, last_ns;  /* of the time that was added */
	bool grown;                /* the slices had to be doubled to hold it */
	size_t bytes;
	struct branch *root;
	VEC(struct branch *) branches;
	VEC(struct grid_state) states;
	struct index *state_index;
	struct grid *grid; /* takes notes at any time */
	/* If set, it is given each interval in place of the slices. Time taken back is negative. */
	void (*tap)(void *context, const struct branch *branch, size_t state, double start_ns,
		    double duration_ns);
	void *tap_context;
};

/* A to_ns of 0 is no limit. */
void builder_init(struct builder *builder, size_t slices, double from_ns, double to_ns);
void builder_release(struct builder *builder);

/* Lays the slices over a range, unless that has been done. Without one, they double as needed. */
void builder_expect(struct builder *builder, double start_ns, double end_ns);

struct branch *builder_branch(struct builder *builder, struct branch *parent, enum node_kind kind,
			      const char *name);

/* Gives a branch another parent. Refuses to make a cycle. */
bool builder_move(struct branch *branch, struct branch *parent);

/* The number of a state, which is added if it is new. */
size_t builder_state(struct builder *builder, const char *name, size_t length,
		     enum state_kind kind);

/* Times must be finite. A weight of -1 takes back time that was added before. */
void builder_add(struct builder *builder, struct branch *branch, size_t state, double start_ns,
		 double end_ns, double weight);

/* Whether there are too many threads and states; nothing more is added once there are. */
bool builder_is_full(const struct builder *builder);

/* Groups and bundles the rows. Call it once. Fails if the builder is full or too deep. */
int builder_finish(struct builder *builder, struct grid **out, struct error *err);
