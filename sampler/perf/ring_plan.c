#include "sampler/perf/ring_plan.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/* For all of a host's recorders. With very many CPUs or ranks, each still gets the least below. */
#define ALL_RINGS_SIZE ((size_t)64 << 20)
#define LONE_RING_LEAST ((size_t)512 << 10) /* what perf_event_mlock_kb allows by default */
#define RANK_SHARE_LEAST ((size_t)8 << 20)  /* the default of ulimit -l */

/*
 * A ring holds the samples of this long, for the recorder to get a CPU on a busy machine. Rather
 * than copy less than the short size, it holds fewer, down to the least number.
 */
#define RING_SPAN_MS 32
#define STACKS_IN_A_RING_LEAST 8

#define KIB 1024

static size_t pinned_by(const struct ring_plan *plan)
{
	return plan->n_home * plan->home + (plan->count - plan->n_home) * plan->away +
	       plan->count * getpagesize();
}

/*
 * The kernel gives each user one allowance, to whoever maps first, and then each process its
 * RLIMIT_MEMLOCK. So all fit only if all keep to a share of the one, or all to the other.
 */
static size_t share_of(const struct cpus *cpus, unsigned recorders)
{
	size_t allowance = cpus_setting(cpus, "perf_event_mlock_kb", 0) * KIB * cpus->all.n;
	struct rlimit own = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &own);

	size_t sure = MAX(allowance / recorders, own.rlim_cur);
	size_t fair = MAX(ALL_RINGS_SIZE / recorders, RANK_SHARE_LEAST);

	return MIN(sure, fair);
}

struct ring_plan ring_plan_make(const struct cpus *cpus, size_t count, size_t wanted,
				unsigned recorders)
{
	struct ring_plan plan = { wanted, wanted, wanted, count, count, 0 };

	if (recorders <= 1) {
		while (plan.home > LONE_RING_LEAST && plan.home * count > ALL_RINGS_SIZE)
			ring_plan_shrink(&plan);
		plan.wanted = plan.home;
		return plan;
	}

	size_t share = share_of(cpus, recorders);

	plan.n_home = cpus->n_home ?: count;
	while (pinned_by(&plan) > share && ring_plan_shrink(&plan))
		;
	return plan;
}

/* Halves whichever kind takes more memory, but leaves no ring at home smaller than one away. */
bool ring_plan_shrink(struct ring_plan *plan)
{
	size_t page = getpagesize();
	size_t away = (plan->count - plan->n_home) * plan->away, home = plan->n_home * plan->home;

	if (plan->home <= page)
		return false;
	if (away && plan->away > page && (away >= home || plan->away == plan->home))
		plan->away /= 2;
	else
		plan->home /= 2;
	return true;
}

size_t ring_plan_size(const struct ring_plan *plan, size_t ring)
{
	return ring < plan->n_home ? plan->home : plan->away;
}

uint32_t ring_plan_stack_size(const struct ring_plan *plan, uint32_t wanted, unsigned frequency)
{
	size_t samples =
		MAX(howmany((size_t)frequency * RING_SPAN_MS, 1000), STACKS_IN_A_RING_LEAST);
	size_t least = MIN(STACK_SIZE_SHORT, plan->home / STACKS_IN_A_RING_LEAST);

	return MIN(wanted, MAX(plan->home / samples, least)) & -sizeof(uint64_t);
}
