/*
 * Sets apart the waiting that is unlikely to hold the run back, so that a pool of idle threads does
 * not outrank the work. Wall time that the threads' running cannot fill was spent with all of them
 * waiting; that much waiting still counts, for I/O and sleep before any for another thread.
 */
#include "lib/profile/load/loader.h"

/* Below this share of the threads' time, idling is not worth telling apart. */
#define IDLE_SHARE_MIN 0.05
/* A lock is contended, not idled on, unless a wait for it lasts this share of the run. */
#define PARKED_SHARE_MIN 0.1

static double blocked(const struct profile *profile, const struct edge *edge)
{
	const struct call_figures *sum = &edge->figures;

	if (edge->wait_kind == WAIT_NONE)
		return 0;
	return fmax(0, profile->has_switches ? sum->blocked_ns : sum->context_ns);
}

static bool is_contention(const struct profile *profile, const struct edge *edge)
{
	return edge->wait_kind == WAIT_LOCK &&
	       edge->figures.total_ns < PARKED_SHARE_MIN * profile->wall_ns * edge->figures.count;
}

static bool is_for_a_thread(const struct edge *edge)
{
	return edge->wait_kind != WAIT_IO && edge->wait_kind != WAIT_SLEEP;
}

void find_idle_time(struct profile *profile)
{
	double running_ns = profile->thread_ns, waiting_ns[2] = { 0 }; /* by is_for_a_thread() */

	profile_each(edge, &profile->edges) {
		running_ns -= blocked(profile, edge);
		if (!is_contention(profile, edge))
			waiting_ns[is_for_a_thread(edge)] += blocked(profile, edge);
	}

	double idle_ns = waiting_ns[0] + waiting_ns[1] - fmax(0, recorded_ns(profile) - running_ns);
	double for_threads_ns = fmin(idle_ns, waiting_ns[1]);
	const double idle_shares[2] = { (idle_ns - for_threads_ns) / waiting_ns[0],
					for_threads_ns / waiting_ns[1] };

	if (!(idle_ns > IDLE_SHARE_MIN * profile->thread_ns))
		return;
	profile->idle_ns = idle_ns;
	profile_each(edge, &profile->edges) {
		if (is_contention(profile, edge) || blocked(profile, edge) == 0)
			continue;
		edge->idle_ns = idle_shares[is_for_a_thread(edge)] * blocked(profile, edge);
		edge->callee->idle_ns += edge->idle_ns;
	}
}
