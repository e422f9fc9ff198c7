/*
 * Where in a thread's time some calls were. The shim knows how long they took in all, and samples
 * tell roughly when. A piece too short for samples of its own goes by the pieces that are like it.
 */
#pragma once

#include "lib/analysis/waits/model.h"

/* The share of a tick's time that is saved. */
typedef double tick_saving(const void *context, const struct tick *tick);

/*
 * Fills `shares`, by piece, with the share of each that is saved: `saved_ns` in all, as far as
 * none exceeds `most`.
 */
void placing_spread(const struct lane *lane, tick_saving *saving, const void *context,
		    double saved_ns, double most, float *shares);

/* What gets shorter, by how much. */
struct savings {
	const struct profile *profile;
	double *direct;    /* by an edge's index: the share saved if it matches */
	double *within;    /* by a site's index: the share saved because of a call around it */
	double *functions; /* by a function's index */
	double most;
};

struct speedup;

/* Returns the first speedup that nothing matches, from 1; or 0. */
size_t savings_init(struct savings *savings, const struct profile *profile,
		    const struct speedup *speedups, size_t count);
void savings_release(struct savings *savings);

static inline double savings_direct(const struct savings *savings, const struct site *site)
{
	return site->edge ? savings->direct[site->edge->index] : 0;
}

static inline double savings_at(const struct savings *savings, const struct site *site)
{
	return site ? fmax(savings_direct(savings, site), savings->within[site->index]) : 0;
}
