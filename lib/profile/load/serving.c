#include "lib/profile/load/serving.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wait_kinds.h"

/* Of its CPU time: a program that answers for less, such as a build with a status port, is no
 * server. */
#define SERVING_MIN 0.01

/* What a process is to the requests. */
struct party {
	bool answers;
	bool launched; /* by one that answers, or by its descendant */
};

static struct party *party_of(struct index **parties, int64_t pid)
{
	void **slot = index_slot(parties, &pid, sizeof(pid));

	return *slot = *slot ?: NEW(struct party);
}

/* A process's threads are listed after its parent's first. */
static void find_parties(const struct run *run, struct index **parties)
{
	vec_each(iteration, &run->timeline->iterations)
		if (iteration->thread)
			party_of(parties, iteration->thread->pid)->answers = true;
	vec_each(span, &run->timeline->spans)
		if (span_is_whole_request(span))
			party_of(parties, span->thread->pid)->answers = true;
	profile_each(thread, &run->threads) {
		if (!thread->process)
			continue;
		const struct party *parent = party_of(parties, thread->process->parent_pid);

		party_of(parties, thread->pid)->launched |= parent->answers || parent->launched;
	}
}

/* Without context switches, it is only a bound. */
static double running_ns(const struct call_figures *sum)
{
	return fmax(0, sum->context_ns + sum->estimated_ns - sum->overhead_ns -
			       or_zero(sum->blocked_ns) - or_zero(sum->preempted_ns));
}

/* The kernel's account is of the whole run, of which less may be loaded. */
static double cpu_ns(const struct run *run)
{
	double ns = 0;

	vec_each(interval, &run->timeline->intervals)
		vec_each(usage, &interval->usages)
			ns += running_ns(&usage->sum);
	return fmin(ns, (double)run->end.user_ns + (double)run->end.system_ns);
}

/*
 * How much longer the processes that it started work than those that answer, within a range. Calls
 * that may wait are left out: a mere client has most of its time there.
 */
static double launched_lead_ns(const struct run *range)
{
	struct index *parties = NULL;
	struct call_figures part;
	double lead_ns = 0;

	find_parties(range, &parties);
	vec_each(interval, &range->timeline->intervals) {
		vec_each(usage, &interval->usages) {
			if (site_waits(usage->site) ||
			    !usage_in_range(range, interval->start_ns, interval->end_ns,
					    &usage->sum, &part))
				continue;
			const struct party *party = party_of(&parties, usage->thread->pid);

			if (party->answers)
				lead_ns -= running_ns(&part);
			else if (party->launched)
				lead_ns += running_ns(&part);
		}
	}
	index_free(&parties, free);
	return lead_ns;
}

bool serving_is_its_purpose(const struct run *run)
{
	struct run while_serving = *run;
	double served_ns = 0;

	while_serving.from_ns = INT64_MAX;
	while_serving.to_ns = INT64_MIN;
	vec_each(iteration, &run->timeline->iterations) {
		served_ns += (double)iteration->record.total_ns;
		while_serving.from_ns = MIN(while_serving.from_ns, iteration->record.start_ns);
		while_serving.to_ns = MAX(while_serving.to_ns, iteration->record.end_ns);
	}
	return served_ns >= SERVING_MIN * cpu_ns(run) &&
	       served_ns >= launched_lead_ns(&while_serving);
}
