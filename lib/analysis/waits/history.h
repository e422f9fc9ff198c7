/*
 * The selected timeline as a row of periods for each thread, with who ended each wait and what the
 * end of the run waited for. The analyses of waits, scaling and speed-ups all read one.
 */
#pragma once

#include "lib/profile/timeline.h"

struct history;

/* The profile must outlast the history, and the history every analysis of it. */
struct history *history_new(const struct profile *profile);

/* Whether the program is there to answer requests, so that the length of its run says nothing. */
bool history_serves(const struct history *history);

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
