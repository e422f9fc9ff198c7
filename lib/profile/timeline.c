#include "lib/profile/timeline.h"

void interval_release(struct interval *interval)
{
	vec_free(&interval->samples);
	vec_free(&interval->usages);
	vec_free(&interval->waits);
	vec_free(&interval->held);
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	vec_each(interval, &timeline->intervals)
		interval_release(interval);
	profile_each(wakes, &timeline->wakes)
		free(wakes);
	profile_each(syscalls, &timeline->syscalls)
		free(syscalls);
	vec_each(span, &timeline->spans)
		span_release(span);
	vec_free(&timeline->intervals);
	vec_free(&timeline->wakes);
	vec_free(&timeline->syscalls);
	vec_free(&timeline->iterations);
	vec_free(&timeline->latencies);
	vec_free(&timeline->spans);
	vec_free(&timeline->operations);
	free(timeline);
}

double timeline_share(const struct run *run, int64_t start_ns, int64_t end_ns, double reach_ns)
{
	double end = (double)end_ns, start = fmin((double)start_ns, end - reach_ns);
	double from = (double)run->from_ns, to = (double)run->to_ns;

	if (from <= start && end <= to)
		return 1;
	return end > start ? fmax(0, fmin(end, to) - fmax(start, from)) / (end - start) : 0;
}

bool usage_in_range(const struct run *run, int64_t start_ns, int64_t end_ns,
		    const struct call_figures *whole, struct call_figures *part)
{
	double share = timeline_share(run, start_ns, end_ns, 0);
	double context = timeline_share(run, start_ns, end_ns, whole->context_ns);
	double total = timeline_share(run, start_ns, end_ns, whole->total_ns);
	double off = timeline_share(run, start_ns, end_ns, whole->blocked_ns + whole->preempted_ns);

	*part = (struct call_figures){
		.count = share * whole->count,
		.timed = share * whole->timed,
		.probes = share * whole->probes,
		.represented = share * whole->represented,
		.open = share * whole->open,
		.total_ns = total * whole->total_ns,
		.max_ns = whole->max_ns,
		.context_ns = context * whole->context_ns,
		.estimated_ns = share * whole->estimated_ns,
		.overhead_ns = share * whole->overhead_ns,
		.blocked_ns = off * whole->blocked_ns,
		.preempted_ns = off * whole->preempted_ns,
		.blocks = off * whole->blocks,
		.preemptions = off * whole->preemptions,
	};
	return share + context + total + off > 0;
}

double wait_in_range(const struct run *run, int64_t start_ns, int64_t end_ns,
		     const struct wait *wait)
{
	if (wait->count > 0)
		return timeline_share(run, start_ns, end_ns, 0);
	return wait->start_ns < run->to_ns &&
	       add_saturating(wait->start_ns, wait->duration_ns) >= run->from_ns;
}

const struct held **timeline_unended_waits(const struct profile *profile)
{
	const struct held **last = mem_zeroed(profile->threads.n, sizeof(const struct held *));

	each_interval(interval, run, profile)
	{
		vec_each(held, &interval->held)
			last[held->thread->index] = held;
		vec_each(wait, &interval->waits) {
			const struct held **held = &last[wait->thread->index];

			if (*held &&
			    (wait->count > 0 ? interval->start_ns
					     : add_saturating(wait->start_ns, wait->duration_ns)) >=
				    (*held)->seen_ns)
				*held = NULL;
		}
	}
	return last;
}
