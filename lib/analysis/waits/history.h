/*
 * What each thread did when: its waits, who ended them, and its samples. The analyses of this
 * folder all read one. Pass its observer to profile_load, then call history_finish.
 */
#pragma once

#include "lib/profile/load/load.h"

struct history;

/* `selection` is the one that the profile is loaded with, or NULL. */
struct history *history_new(const struct selection *selection);

struct observer history_observer(struct history *history);

/* The profile must outlast the history, and the history every analysis of it. */
void history_finish(struct history *history, const struct profile *profile);

/* Accepts NULL. */
void history_free(struct history *history);

static inline void history_freep(struct history **history)
{
	history_free(*history);
}

/* Something that threads spend time in: a cross-object call, or else a function's own code. */
struct activity {
	size_t index;
	const struct component *component; /* the callee */
	const char *function;              /* as linked; NULL if unknown */
	const struct edge *edge;           /* NULL unless it is a call */
};
