/* How long the calls too short to time took, and the shim itself. */
#include "lib/base/util.h"
#include "lib/profile/attribution/attribution.h"

/* No call that enters the kernel is shorter. */
#define SYSTEM_CALL_NS_MIN 50
/*
 * Reading the clock disturbs a call of a few nanoseconds, so the shim's probes are good to about a
 * third. So are this many samples.
 */
#define PROBES_WORTH 10

/* Samples, where there are many; the probes, where there are few. Each counts by its precision. */
static double best_of(const struct attribution *attribution, double estimated_ns, double sampled_ns)
{
	double worth_ns = PROBES_WORTH * attribution->period_ns;
	double weight = fraction(worth_ns, worth_ns + fmax(estimated_ns, sampled_ns));

	return weight * estimated_ns + (1 - weight) * sampled_ns;
}

double wanted_kernel_time(const struct attribution *attribution, const struct stay *stay)
{
	return stay_guest_ns(stay) > 0
		       ? stay_guest_ns(stay) * guest_at(attribution, stay->site)->kernel_share
		       : 0;
}

/*
 * Where the kernel is not sampled, an untimed system call leaves only a gap in its host. Page
 * faults leave one there too, so the two share the host's kernel time by the most that each can
 * have taken.
 */
static void lend_kernel_time(struct attribution *attribution, const struct life *life)
{
	double wanted_ns = 0, hosted_ns = 0, lent_ns = 0;

	profile_each(stay, &life->stays) {
		wanted_ns += wanted_kernel_time(attribution, stay);
		hosted_ns += stay_hosted_ns(stay);
	}
	profile_each(host, &life->stays) {
		double asked_ns = wanted_ns * fraction(stay_hosted_ns(host), hosted_ns);
		double claimed_ns = asked_ns + host->faults * FAULT_NS_MAX;

		host->lent_kernel_ns =
			asked_ns *
			fmin(1, fraction(host->kernel_ns - host->shown_kernel_ns, claimed_ns));
		profile_each(hit, &host->hits)
			if (hit_is_guest(host, hit))
				guest_at(attribution, hit->call)->kernel_ns +=
					hit_shown_kernel_ns(host, hit);
		lent_ns += host->lent_kernel_ns;
	}
	profile_each(stay, &life->stays)
		if (wanted_kernel_time(attribution, stay) > 0)
			guest_at(attribution, stay->site)->kernel_ns +=
				lent_ns * wanted_kernel_time(attribution, stay) / wanted_ns;
}

/* Of the guests that one component serves, and that have an estimate. */
struct served {
	double estimated_ns, sampled_ns, best_ns, shared_ns;
};

static double user_estimate(const struct guest *guest)
{
	return fmax(0, guest->estimated_ns - guest->kernel_ns);
}

/* Probes err alike for all the calls of a library, so its sum is settled first. */
static void settle_user_time(struct attribution *attribution)
{
	const struct profile *profile = attribution->profile;
	CLEANUP(freep) struct served *all = mem_zeroed(profile->all_components.n, sizeof(*all));

	profile_each(edge, &profile->all_edges) {
		const struct guest *guest = &attribution->guests[edge->index];

		all[edge->callee->index].estimated_ns += user_estimate(guest);
		all[edge->callee->index].sampled_ns +=
			guest->estimated_ns > 0 ? guest->sampled_ns : 0;
	}
	profile_each(component, &profile->all_components) {
		struct served *served = &all[component->index];

		served->best_ns = best_of(attribution, served->estimated_ns, served->sampled_ns);
		if (served->estimated_ns - served->sampled_ns >
		    chance(attribution, served->estimated_ns))
			component->overruled_ns = served->estimated_ns - served->best_ns;
	}
	profile_each(edge, &profile->all_edges) {
		struct guest *guest = &attribution->guests[edge->index];
		struct served *served = &all[edge->callee->index];
		double scale = fraction(served->best_ns, served->estimated_ns);

		guest->user_ns =
			best_of(attribution, scale * user_estimate(guest), guest->sampled_ns);
		served->shared_ns += guest->estimated_ns > 0 ? guest->user_ns : 0;
	}
	profile_each(edge, &profile->all_edges) {
		struct guest *guest = &attribution->guests[edge->index];
		const struct served *served = &all[edge->callee->index];

		guest->user_ns =
			guest->estimated_ns > 0
				? guest->user_ns * fraction(served->best_ns, served->shared_ns)
				: guest->sampled_ns;
	}
}

void weigh_guests(struct attribution *attribution)
{
	for (size_t i = 0; i < attribution->profile->all_edges.n; i++) {
		struct guest *guest = &attribution->guests[i];

		if (guest->estimated_ns > SYSTEM_CALL_NS_MIN * guest->calls)
			guest->kernel_share =
				fraction(fmax(0, guest->estimated_ns - guest->sampled_ns),
					 guest->estimated_ns);
	}
	profile_each(life, &attribution->lives)
		lend_kernel_time(attribution, life);
	settle_user_time(attribution);
}

static double sampled_overhead(const struct attribution *attribution, const struct stay *stay)
{
	double sampled_ns = 0;

	profile_each(hit, &stay->hits)
		sampled_ns += stack_component(hit->stack) == attribution->profile->shim
				      ? hit->clock.sum
				      : 0;
	return sampled_ns;
}

static bool clearly_differ(const struct attribution *attribution, double a_ns, double b_ns)
{
	return fabs(a_ns - b_ns) > chance(attribution, fmax(a_ns, b_ns) + attribution->period_ns);
}

/*
 * The shim's cost is calibrated, which can be off by half on a shared core. One stray sample must
 * not take an exactly timed call's time, though, so samples overrule it only where they clearly
 * differ: in one context, or else in all the others together.
 */
void weigh_overhead(struct attribution *attribution)
{
	double calibrated_ns = 0, sampled_ns = 0;

	each_stay(stay, attribution)
	{
		double seen_ns = stay_life->sampled ? sampled_overhead(attribution, stay) : NAN;

		stay->overhead_ns = fmax(0, stay->sum.overhead_ns);
		if (clearly_differ(attribution, stay->overhead_ns, seen_ns)) {
			stay->overhead_ns = seen_ns;
			stay->overhead_sampled = true;
		} else if (!isnan(seen_ns) && stay->overhead_ns > 0 && stay->site &&
			   stay->site->edge) {
			calibrated_ns += stay->overhead_ns;
			sampled_ns += seen_ns;
		}
	}

	double scale = clearly_differ(attribution, calibrated_ns, sampled_ns)
			       ? fraction(sampled_ns, calibrated_ns)
			       : 1;

	each_stay(stay, attribution)
	{
		double ns = stay->overhead_ns * (stay->overhead_sampled ? 1 : scale);

		stay->overhead_ns = stay_is_unseen(stay) ? 0 : fmin(ns, stay_on_cpu(stay));
		if (stay->site && stay->site->edge)
			stay->sum.total_ns -= stay->overhead_ns - stay->sum.overhead_ns;
	}
}
