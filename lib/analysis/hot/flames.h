/*
 * A profile's time on and off the CPU as one tree, for flame graphs.
 *
 * A sample with a call stack stands under that stack. All else stands under its context: the
 * calling component, the calling function, the function called. Below that comes the sampled
 * function, or a marker such as [kernel] or [blocked]. Scaler's own time is left out.
 */
#pragma once

#include "lib/analysis/hot/series.h"
#include "lib/profile/load/load.h"

enum flame_side {
	FLAME_ON_CPU,
	FLAME_OFF_CPU,
	FLAME_SIDES
};

enum flame_kind {
	FLAME_ROOT,
	FLAME_COMPONENT,
	FLAME_FUNCTION, /* named as linked */
	FLAME_MARKER,
};

struct flame {
	size_t index;
	const struct flame *parent; /* NULL for the root */
	enum flame_kind kind;
	const char *name;
	const struct component *component; /* NULL for the root and for markers */
	/* Averaged over runs. In the main event's periods where the tree is not `timed`. */
	double self_ns[FLAME_SIDES], total_ns[FLAME_SIDES];
	series when[FLAME_SIDES]; /* of self_ns */
};

/*
 * All zeroes is an empty one; set slicer.slicing to have `when` filled. It points into its
 * profile, and must not outlast that.
 */
struct flames {
	VEC(struct flame *) frames; /* the root first, and each after its parent */
	bool timed;
	bool sampled;                  /* otherwise the time on the CPU is the shim's */
	bool has_stacks, has_switches; /* as in the profile */
	struct slicer slicer;

	VEC(struct trail *) trails;
	VEC(struct stay) stays;
	struct index *trail_index, *frame_index;
};

/* Load a profile with this observer, and then call flames_finish. */
struct observer flames_observer(struct flames *flames);
void flames_finish(struct flames *flames, const struct profile *profile);

void flames_release(struct flames *flames);
