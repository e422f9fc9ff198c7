/* A wait counts by its effect on the wall time, or on requests. The rest of its time is idle. */
#include "lib/analysis/waits/model.h"
#include "lib/base/util.h"
#include "lib/profile/charge.h"

/* The charges of one context. */
struct off_cpu {
	double blocked_ns, preempted_ns;
};

/* Time off the CPU that no wait accounts for is not known to be idle. */
static double idle_share(double charged_ns, double waited_ns, double active_ns)
{
	return charged_ns > 0 ? fmax(0, fmin(charged_ns, waited_ns) - active_ns) / charged_ns : 0;
}

double waits_active_ns(const struct waits *waits, const struct charge *charge)
{
	if (charge->state != BLOCKED && charge->state != PREEMPTED)
		return charge->ns;

	const struct site_waits *site = &waits->sites[charge->context->index];
	const void *key[] = { charge->context, charge->stack };
	const struct site_waits *poll = index_find(waits->polls, key, sizeof(key));

	if (charge->state == PREEMPTED)
		return charge->ns * (1 - site->preempted_idle_share);
	if (poll)
		return charge->ns *
		       (1 - idle_share(poll->waited_ns, poll->waited_ns, poll->blocked_active_ns));
	return charge->ns * (1 - site->idle_share);
}

static bool is_running(const struct charge *charge)
{
	return charge->state != BLOCKED && charge->state != PREEMPTED;
}

double waits_weight_ns(const struct waits *waits, const struct charge *charge)
{
	double crowding = waits->crowding[charge->thread->index];

	if (is_running(charge))
		return charge->ns * (1 + crowding);
	return charge->state == PREEMPTED && crowding > 0 ? 0 : waits_active_ns(waits, charge);
}

static void find_crowding(struct waits *waits, const struct profile *profile)
{
	CLEANUP(freep) double *running_ns = mem_zeroed(profile->threads.n + 1, sizeof(*running_ns));

	waits->crowding = mem_zeroed(profile->threads.n + 1, sizeof(*waits->crowding));
	vec_each(charge, &profile->charges)
		running_ns[charge->thread->index] += is_running(charge) ? charge->ns : 0;
	vec_each(charge, &profile->charges)
		if (charge->state == PREEMPTED && running_ns[charge->thread->index] > 0)
			waits->crowding[charge->thread->index] +=
				waits_active_ns(waits, charge) / running_ns[charge->thread->index];
}

/* A call's total includes those within it, so their idle time is its own. Each counts it once. */
static void unweigh_calls(struct waits *waits, const struct charge *charge, double ns,
			  const struct charge **last_of_edge)
{
	const struct site *call = charge->call;

	for (const struct stack *frame = charge->stack;; frame = frame->caller) {
		if (call && call->edge && last_of_edge[call->edge->index] != charge) {
			last_of_edge[call->edge->index] = charge;
			waits->edge_unweighed_ns[call->edge->index] += ns;
		}
		if (!frame || ns == 0)
			break;
		call = frame->location->site;
	}
}

static void add_charge(struct waits *waits, const struct charge *charge,
		       const struct charge **last_of_edge)
{
	double active_ns = waits_active_ns(waits, charge),
	       idle_ns = fmax(0, charge->ns - active_ns);
	double unweighed_ns = idle_ns + active_ns - waits_weight_ns(waits, charge);
	size_t component = charge->function->component->index;

	waits->idle_ns += idle_ns;
	waits->component_idle_ns[component] += idle_ns;
	waits->component_unweighed_ns[component] += unweighed_ns;
	unweigh_calls(waits, charge, unweighed_ns, last_of_edge);
}

/* A driver's own waits are as idle as the calls that they are within. */
static void add_inner(struct waits *waits, struct site_waits *site, const struct inner_waits *inner,
		      double runs, double charged_ns)
{
	const struct site_waits *outer = inner->outer ? &waits->sites[inner->outer->index] : NULL;
	double ns = inner->ns / runs;

	if (!outer || outer->waited_ns <= 0 || charged_ns <= 0)
		return;
	site->outer = inner->outer;
	site->inner_share = fmin(1, ns / charged_ns);
	if (outer == site)
		return;
	site->waited_ns += ns;
	site->blocked_active_ns += ns * outer->blocked_active_ns / outer->waited_ns;
}

void idle_find(struct waits *waits, const struct history *history)
{
	const struct profile *profile = history->profile;
	CLEANUP(freep) struct off_cpu *charged = mem_zeroed(profile->sites.n, sizeof(*charged));
	CLEANUP(freep)
	const struct charge **last_of_edge =
		mem_zeroed(profile->all_edges.n + 1, sizeof(struct charge *));

	waits->component_idle_ns = mem_zeroed(profile->all_components.n, sizeof(double));
	waits->component_unweighed_ns = mem_zeroed(profile->all_components.n, sizeof(double));
	waits->edge_unweighed_ns = mem_zeroed(profile->all_edges.n, sizeof(double));
	vec_each(charge, &profile->charges)
		if (charge->state == BLOCKED)
			charged[charge->context->index].blocked_ns += charge->ns;
		else if (charge->state == PREEMPTED)
			charged[charge->context->index].preempted_ns += charge->ns;
	for (size_t i = 0; i < profile->sites.n; i++) {
		struct site_waits *site = &waits->sites[i];

		add_inner(waits, site, &history->inner[i], history->runs, charged[i].blocked_ns);
		site->idle_share =
			idle_share(charged[i].blocked_ns, site->waited_ns, site->blocked_active_ns);
		site->preempted_idle_share = idle_share(charged[i].preempted_ns, site->preempted_ns,
							site->preempted_active_ns);
	}
	find_crowding(waits, profile);
	vec_each(charge, &profile->charges)
		add_charge(waits, charge, last_of_edge);
}
