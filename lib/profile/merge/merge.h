/* What the steps of attribute_time share. All sums are over the selected runs, not yet averaged. */
#pragma once

#include "lib/profile/load/loader.h"

/* A component's time on its way from the shim's view to the merged one. */
struct account {
	double logged_ns;                     /* in its contexts */
	double seen_user_ns, seen_sampled_ns; /* there, unseen roots aside */
	double estimated_in_ns,
		estimated_out_ns; /* what the shim's estimates move to and from it */
	double slow_in_ns;        /* of estimated_in_ns, calls long enough to be system calls */
	double faults;            /* in its own code and contexts */
	double in_ns, out_ns;     /* time on the CPU that samples move to and from it */
	double caught_ns;    /* preemption that the shim saw in calls to it that are seldom timed */
	double due_ns;       /* preemption in others' contexts that falls to it by samples */
	double uncharged_ns; /* samples of the shim in its contexts, less the overhead put there */
	double own_ns;       /* samples of its own code in its contexts */
	double preempted_in_ns, preempted_out_ns;
};

struct merge {
	struct profile *profile;
	struct loader *loader;
	struct account *accounts;
	double period_ns;
	double fault_factor; /* from the periods of page-fault samples to faults */
};

#define each_component(component, merge) profile_each(component, &(merge)->profile->all_components)

static inline struct account *account_of(const struct merge *merge,
					 const struct component *component)
{
	return &merge->accounts[component->index];
}

static inline double fraction(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

/* How far samples of this much time may stray by chance. */
static inline double noise(const struct merge *merge, double time_ns)
{
	return Z_95 * sqrt(merge->period_ns * fmax(time_ns, 0));
}

/* The time that the shim's estimates add to a site. */
static inline double site_estimate(const struct site *site)
{
	return site->figures.estimated_ns - site->figures.overhead_ns;
}

/* movement.c: lengthens each context to hold its time off the CPU */
void merge_cover_off_cpu(struct merge *merge);

/* movement.c: finds each context's kernel time, and moves time to the code that samples saw */
void merge_move_by_samples(struct merge *merge);

/* estimates.c: brings the times of untimed calls in line with the samples */
double merge_excess(const struct merge *merge, const struct component *component);
double merge_indirect(const struct merge *merge, const struct component *component);
void merge_correct_calls(struct merge *merge);
