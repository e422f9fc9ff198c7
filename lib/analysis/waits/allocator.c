#include "lib/analysis/waits/allocator.h"

#include "lib/analysis/waits/model.h"

/* Such as libstdc++, whose operator new calls malloc. */
static bool passes_on(const struct profile *profile, const struct component *component)
{
	profile_each(edge, &profile->edges)
		if (edge->caller == component && symbol_allocates(edge->symbol))
			return true;
	return false;
}

/* An untimed call's own figure is an estimate that a short block escapes, so samples are asked. */
static double running_ns(const struct history *history)
{
	CLEANUP(freep) bool *allocates = mem_zeroed(history->activities.n + 1, sizeof(*allocates));
	double ns = 0;

	profile_each(activity, &history->activities)
		allocates[activity->index] = activity_allocates(activity);
	each_lane(lane, history) vec_each(tick, &lane->ticks) ns +=
		allocates[tick->activity->index] ? tick->ns : 0;
	return ns / history->runs;
}

struct allocator allocator_measure(const struct history *history, const struct waits *waits)
{
	const struct profile *profile = history->profile;
	struct allocator sum = { 0 };
	double timed_ns = 0;

	profile_each(edge, &profile->edges) {
		if (!symbol_allocates(edge->symbol))
			continue;
		timed_ns += or_zero(edge->figures.self_ns) - or_zero(edge->figures.preempted_ns);
		sum.kernel_ns += edge->figures.kernel_ns;
		if (edge->figures.tally)
			sum.faults += edge->figures.tally->of[PERF_MEANS_PAGE_FAULTS].sum;
		sum.estimated |= edge->timing != TIMING_EXACT;
		if (passes_on(profile, edge->callee))
			continue;
		sum.calls += edge->figures.count;
		sum.component = sum.component ? sum.component : edge->callee;
	}
	profile_each(run, &profile->selected)
		profile_each(calls, &run->timeline->syscalls)
			if (symbol_allocates(site_symbol(calls->site))) {
				sum.syscalls += calls->count / history->runs;
				sum.syscall_ns += calls->total_ns / history->runs;
			}
	profile_each(group, &waits->groups)
		if (group->kind == WAIT_ALLOCATOR) {
			sum.blocked_ns += group->blocked_ns;
			sum.wall_ns += group->wall_ns;
		}
	sum.time_ns = fmax(timed_ns, running_ns(history) + sum.blocked_ns);
	if (!profile->has_switches)
		sum.blocked_ns = sum.wall_ns = NAN;
	if (!profile->counted[PERF_MEANS_PAGE_FAULTS])
		sum.faults = NAN;
	if (!profile->has_syscalls)
		sum.syscalls = sum.syscall_ns = NAN;
	return sum;
}
