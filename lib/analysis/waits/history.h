/*
 * The selected timeline as a row of periods for each thread, with who ended each wait and what the
 * end of the run waited for. The analyses of waits, scaling and speed-ups all read one.
 */
#pragma once

#include "lib/analysis/reasons/reason.h"

struct history;

/* The profile must outlast the history, and the history every analysis of it. */
struct history *history_new(const struct profile *profile);

/* What a wait's effect is on. */
enum goal {
	GOAL_RUN,
	GOAL_REQUESTS,
};

/* The requests, if the program is there to answer them: then the length of its run says nothing. */
enum goal history_goal(const struct history *history);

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
	enum reason reason;                /* if it is a runtime's collector or compiler */
};
