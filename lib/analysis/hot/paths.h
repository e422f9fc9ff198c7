/* The frames that lead to some time, inlined ones included, and which of them is the user's own. */
#pragma once

#include "lib/profile/charge.h"

/* One frame. It points into its profile. */
struct spot {
	const char *function; /* as linked, or qualified; NULL if unknown */
	const struct component *component;
	const struct source_file *file; /* NULL if unknown */
	int line;                       /* 0 if unknown */
	bool interpreted;
};

/* Innermost first. All zeroes is an empty one; vec_free releases it. */
typedef VEC(struct spot) spot_list;

/*
 * Replaces the list's contents. Without a stack, it has the function and the call that it was in.
 * Interpreted frames take the place of the interpreter's own that lead to them.
 */
void path_of_charge(const struct charge *charge, spot_list *path);

/*
 * The innermost frame that the user can change: not in a system header, nor in an installed
 * library. Of one component's frames, one with a line goes before one without. NULL if there is
 * none. Under interpreted code, a native frame counts only with a line, and never the interpreter's
 * own.
 */
const struct spot *path_own_spot(const spot_list *path);

/* Whether a function's name is `wanted`: as linked, as a reader would write it, or by a glob. */
bool function_is_named(const char *name, const char *wanted);
