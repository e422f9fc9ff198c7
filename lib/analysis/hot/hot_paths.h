/* The user's own functions that most time is spent in or under, each with its line and its path. */
#pragma once

#include "lib/analysis/hot/paths.h"
#include "lib/analysis/hot/trunk.h"

struct waits;

/* Times are without idling. */
struct hot_path {
	double function_ns;      /* where that function is the innermost of the user's own */
	double path_ns;          /* of that, at the line and within the frames below it */
	double callers_ns;       /* of that, under all the callers on the path */
	spot_list path;          /* those frames, the line, and the callers that most of it has */
	size_t own;              /* the line's place in that */
	enum thread_state state; /* that most of it was in */
	/* The innermost function of the kernel that most of its time on the CPU was under, or NULL.
	 */
	const struct function *in_kernel;
};

/* It points into its profile. */
struct hot_paths {
	VEC(struct hot_path) list; /* longest first */
	double total_ns;
	struct trunk trunk; /* of all that */
	char *process;      /* that has most of it, if its program ran in others too; or NULL */
};

/* Where the user has no code of their own on a path, its innermost frame stands in. */
void hot_paths_init(struct hot_paths *paths, const struct profile *profile,
		    const struct waits *waits, size_t wanted);
void hot_paths_release(struct hot_paths *paths);
