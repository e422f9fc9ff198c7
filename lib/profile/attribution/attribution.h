/*
 * Turns the selected timeline into the profile's charges. All figures here are sums over the runs.
 *
 * The shim knows exactly how long each thread was in each context, and the kernel how much of that
 * was off the CPU. Samples only say how a context's time on the CPU is shared. A context in which
 * calls too short to time were made is a host, and those calls are its guests.
 */
#pragma once

#include "lib/profile/charge.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wait_kinds.h"

/* The clock's samples in one stack of the kernel. */
struct kernel_hit {
	const struct stack *stack;
	struct counter_sum clock;
};

/* The samples and waits of one thread in one context that have one stack. */
struct hit {
	const struct stack *stack;
	struct site *call;         /* the context, or a guest of it; NULL without a context */
	const struct stack *entry; /* the frame that `call` entered; NULL if the stack lacks it */
	bool homeless;             /* nothing tells whether it was in a guest */
	struct counter_sum clock, faults;
	struct tally *others;               /* NULL unless other events hit */
	double blocked_ns;                  /* by the waits */
	VEC(struct kernel_hit *) in_kernel; /* entered from this stack; not part of `clock` */
	double kernel_sampled_ns;           /* their sum */
	double user_ns, kernel_ns;          /* its shares of the context's time */
};

/* One thread at one site. */
struct stay {
	const struct thread *thread;
	struct site *site; /* NULL for the samples that have no context */
	struct call_figures sum;
	VEC(struct hit *) hits;
	double samples, sampled_ns, faults;
	double kernel_sampled_ns; /* not part of sampled_ns */
	double kernel_ns;
	double shown_kernel_ns; /* of kernel_ns, what samples in the kernel account for */
	double overhead_ns;     /* the shim's own time in it */
	bool overhead_sampled;
	double lent_kernel_ns; /* of the rest, what guests took */
	double spare_ns;       /* user time that no guest has taken */
};

/* One thread. */
struct life {
	const struct thread *thread;
	VEC(struct stay *) stays;
	bool sampled;           /* it ran long enough for a sample */
	struct site *main_host; /* may be NULL */
};

/* The untimed calls of one edge, over all threads. */
struct guest {
	struct site *site;   /* the one with most of them; NULL if it has none */
	double most_calls;   /* there */
	double calls;        /* all of them */
	double estimated_ns; /* by the shim's probes */
	double brief_ns;     /* the part of that in threads too brief for a sample */
	double sampled_ns;   /* with brief_ns, which stands in for samples */
	double lacking_ns;   /* while samples are dealt: what it is yet to get */
	double kernel_share; /* of the estimate: what samples missed, if that may be system calls */
	double kernel_ns;    /* what the hosts had to give for that */
	double user_ns;      /* the best figure */
	double placed_ns;    /* of that, what samples hold */
	double caught_ns;    /* time preempted in which the shim found such a call */
	double due_ns;       /* its share of the hosts' */
};

struct attribution {
	struct profile *profile;
	VEC(struct life *) lives;
	struct guest *guests; /* by an edge's index */
	const struct stack *
		*paths;           /* by a site's index: the entry that most samples had, or NULL */
	double period_ns;         /* what a sample stands for; 0 without samples */
	double factors[COUNTERS]; /* from the sums of samples to the kernel's own counts */
};

/* Visits every stay, thread by thread. `break` leaves only the thread. */
#define each_stay(stay, attribution)                     \
	profile_each(stay##_life, &(attribution)->lives) \
		profile_each(stay, &stay##_life->stays)

void attribution_run(struct attribution *attribution);
void attribution_release(struct attribution *attribution);

static inline double fraction(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

/* How far the samples of this much time may stray by chance. */
static inline double chance(const struct attribution *attribution, double time_ns)
{
	return Z_95 * sqrt(attribution->period_ns * fmax(time_ns, 0));
}

static inline double stay_on_cpu(const struct stay *stay)
{
	return fmax(0, stay->sum.context_ns - stay->sum.blocked_ns - stay->sum.preempted_ns);
}

/* The shim's estimate of the untimed calls that were made from its site, and of those under it. */
static inline double stay_guest_ns(const struct stay *stay)
{
	return stay->site && stay->site->edge ? fmax(0, stay->sum.estimated_ns) : 0;
}

static inline double stay_hosted_ns(const struct stay *stay)
{
	return fmax(0, -stay->sum.estimated_ns);
}

/* No shim ran: in start-up, a static program, or one that was attached to. */
static inline bool stay_is_unseen(const struct stay *stay)
{
	return stay->site && stay->site->flags & SITE_UNSEEN;
}

/* Without context switches, a call that is known to wait is taken to have waited throughout. */
static inline bool stay_only_waits(const struct attribution *attribution, const struct stay *stay)
{
	return !attribution->profile->has_switches && site_waits(stay->site);
}

static inline struct guest *guest_at(const struct attribution *attribution, const struct site *site)
{
	return &attribution->guests[site->edge->index];
}

static inline bool hit_is_guest(const struct stay *stay, const struct hit *hit)
{
	return hit->call != stay->site;
}

/* How much its stack was seen, in any state. */
static inline double hit_seen_ns(const struct hit *hit)
{
	return hit->clock.sum + hit->kernel_sampled_ns + hit->blocked_ns;
}

static inline double hit_shown_kernel_ns(const struct stay *stay, const struct hit *hit)
{
	return stay->shown_kernel_ns * fraction(hit->kernel_sampled_ns, stay->kernel_sampled_ns);
}

/* gather.c: sums the selected timeline into stays and hits */
void gather_stays(struct attribution *attribution);
void hit_add_to(struct tally *tally, const struct hit *hit);

/* calls.c: finds the call that each hit was in */
void find_calls(struct attribution *attribution);

/* kernel_time.c: makes each context hold its time off the CPU, and finds its time in the kernel */
void cover_off_cpu(const struct attribution *attribution, struct life *life);
void find_kernel_time(struct attribution *attribution);

/* untimed.c: how long the guests and the shim itself took */
void weigh_guests(struct attribution *attribution);
void weigh_overhead(struct attribution *attribution);
double wanted_kernel_time(const struct attribution *attribution, const struct stay *stay);

/* charges.c */
void place_hits(struct attribution *attribution, struct stay *stay);
void charge_life(struct attribution *attribution, const struct life *life);
