/*
 * A profile's charges as one call tree, for flame graphs and exports.
 *
 * Time with a call stack stands under that stack, inlined frames included. All else stands under
 * its call: the calling component, the calling function, the function called, the function sampled.
 * Below that may come a marker such as [kernel] or [blocked]. Scaler's own time is left out.
 */
#pragma once

#include "lib/profile/timeline.h"

#define FLAME_TRUNCATED "[truncated]" /* stands for the missing callers of a stack that was cut */

struct waits;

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
	const struct frame *source; /* of a function: a place in it that was seen; may be NULL */
	bool inlined;
	/* Averaged over runs. In the main event's periods where the tree is not `timed`. */
	double self_ns[FLAME_SIDES], total_ns[FLAME_SIDES];
	double idle_ns; /* of its own time off the CPU; only for an export */
};

/* It points into its profile, and must not outlast that. */
struct flames {
	VEC(struct flame *) frames;      /* the root first, and each after its parent */
	const struct flame **of_charges; /* in the profile's order; NULL for one that is left out */
	bool timed;
	bool sampled;                  /* otherwise the time on the CPU is the shim's */
	bool has_stacks, has_switches; /* as in the profile */
};

void flames_init(struct flames *flames, const struct profile *profile);

/* With `by_line`, a function has a frame for each of its lines. */
void flames_for_export(struct flames *flames, const struct profile *profile,
		       const struct waits *waits, bool by_line);

void flames_release(struct flames *flames);
