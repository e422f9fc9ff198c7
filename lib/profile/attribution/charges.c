/* Shares each context's time among its samples, its guests and itself, and writes the charges. */
#include "lib/profile/attribution/attribution.h"

/* The shim's time in a context that it saw is settled apart from its samples there. */
static double sampled_time(const struct attribution *attribution, const struct stay *stay,
			   const struct hit *hit)
{
	const struct profile *profile = attribution->profile;

	if (!profile->has_time || stay_only_waits(attribution, stay))
		return 0;
	return stack_component(hit->stack) == profile->shim && !stay_is_unseen(stay)
		       ? 0
		       : hit->clock.sum;
}

static double user_time(const struct attribution *attribution, const struct stay *stay)
{
	return stay_only_waits(attribution, stay)
		       ? 0
		       : fmax(0, stay_on_cpu(stay) - stay->kernel_ns - stay->overhead_ns);
}

/* Gives guests' samples their time, as far as the context has it. */
void place_hits(struct attribution *attribution, struct stay *stay)
{
	double wanted_ns = 0;

	if (!stay->site)
		return;
	stay->spare_ns = user_time(attribution, stay);
	profile_each(hit, &stay->hits) {
		hit->user_ns = sampled_time(attribution, stay, hit);
		if (hit_is_guest(stay, hit)) {
			const struct guest *guest = guest_at(attribution, hit->call);

			hit->user_ns *= fraction(guest->user_ns, guest->sampled_ns);
		}
		wanted_ns += hit->user_ns;
	}

	double scale = fmin(1, fraction(stay->spare_ns, wanted_ns));

	profile_each(hit, &stay->hits) {
		if (!hit_is_guest(stay, hit))
			continue;

		struct guest *guest = guest_at(attribution, hit->call);

		hit->user_ns *= scale;
		stay->spare_ns = fmax(0, stay->spare_ns - hit->user_ns);
		guest->placed_ns += hit->user_ns;
		guest->due_ns += stay->sum.preempted_ns * fraction(hit->user_ns, stay_on_cpu(stay));
	}
}

static void put(struct attribution *attribution, struct charge charge)
{
	if (charge.ns > 0 || charge.faults > 0)
		*vec_add(&attribution->profile->charges) = charge;
}

static struct charge of_hit(const struct stay *stay, const struct hit *hit, enum thread_state state,
			    double ns)
{
	return (struct charge){ stay->thread,   stay->site,
				hit->call,      stack_function(hit->stack),
				hit->stack,     state,
				.placed = true, .ns = ns };
}

/* Time of a call that no sample holds has the stack of those that the call got, up to its entry. */
static struct charge of_call(const struct attribution *attribution, const struct stay *stay,
			     enum thread_state state, double ns)
{
	struct site *site = stay->site;
	const struct stack *path = attribution->paths[site->index];
	struct function *named = site->edge ? site->edge->function : site->callee->unknown;

	return (struct charge){ stay->thread, site,  site,    path ? stack_function(path) : named,
				path,         state, .ns = ns };
}

static double path_weight(const struct stay *stay, const struct hit *hit)
{
	return !hit_is_guest(stay, hit) && stack_has_callers(hit->entry) ? hit_seen_ns(hit) : 0;
}

static void charge_context(struct attribution *attribution, const struct stay *stay,
			   enum thread_state state, double ns)
{
	struct charge charge = of_call(attribution, stay, state, ns);
	double weight = 0;

	if (!(ns > 0))
		return;
	profile_each(hit, &stay->hits)
		weight += path_weight(stay, hit);
	if (weight == 0)
		put(attribution, charge);
	profile_each(hit, &stay->hits) {
		if (path_weight(stay, hit) == 0)
			continue;
		charge.stack = hit->entry;
		charge.function = stack_function(hit->entry);
		charge.ns = ns * path_weight(stay, hit) / weight;
		put(attribution, charge);
	}
}

/* What a stay's site is due of its guest's user time, beyond what samples hold. */
static double unplaced(const struct attribution *attribution, const struct life *life,
		       const struct stay *stay)
{
	if (stay_guest_ns(stay) == 0)
		return 0;

	const struct guest *guest = guest_at(attribution, stay->site);
	double brief_ns = guest->brief_ns * fraction(guest->user_ns, guest->sampled_ns);
	double rest_ns = fmax(0, guest->user_ns - guest->placed_ns - brief_ns);

	return stay_guest_ns(stay) * (rest_ns / guest->estimated_ns +
				      (life->sampled ? 0 : fraction(brief_ns, guest->brief_ns)));
}

static double can_host(const struct stay *stay)
{
	return fmin(stay_hosted_ns(stay), stay->spare_ns);
}

/* Guests take from the hosts the time that no sample holds: in brief threads, and in the kernel. */
static void charge_guests(struct attribution *attribution, const struct life *life)
{
	double wanted_ns = 0, room_ns = 0, taken_ns = 0, wanted_kernel_ns = 0, lent_ns = 0;

	profile_each(stay, &life->stays) {
		wanted_ns += unplaced(attribution, life, stay);
		room_ns += can_host(stay);
		wanted_kernel_ns += wanted_kernel_time(attribution, stay);
		lent_ns += stay->lent_kernel_ns;
	}
	profile_each(host, &life->stays) {
		double ns = fmin(host->spare_ns, wanted_ns * fraction(can_host(host), room_ns));

		host->spare_ns -= ns;
		taken_ns += ns;
	}
	profile_each(stay, &life->stays) {
		if (stay_guest_ns(stay) == 0)
			continue;

		struct charge charge =
			of_call(attribution, stay, IN_USER_CODE,
				taken_ns * fraction(unplaced(attribution, life, stay), wanted_ns));

		charge.context = life->main_host;
		charge.sampled = true;
		put(attribution, charge);
		charge.state = IN_KERNEL;
		charge.ns =
			lent_ns * fraction(wanted_kernel_time(attribution, stay), wanted_kernel_ns);
		put(attribution, charge);
	}
}

/* Samples are stretched to the measured time only as far as chance allows. Returns the rest. */
static double charge_user_time(struct attribution *attribution, const struct stay *stay)
{
	double own_ns = 0;

	profile_each(hit, &stay->hits)
		own_ns += hit_is_guest(stay, hit) ? 0 : hit->user_ns;

	/* Without context switches the time includes preemption, which hits whatever code runs. */
	bool takes_all = stay_is_unseen(stay) || !attribution->profile->has_switches;
	double given_ns = own_ns > 0 && takes_all
				  ? stay->spare_ns
				  : fmin(stay->spare_ns, own_ns + chance(attribution, own_ns));

	profile_each(hit, &stay->hits) {
		if (!hit_is_guest(stay, hit))
			hit->user_ns *= fraction(given_ns, own_ns);

		struct charge charge = of_hit(stay, hit, IN_USER_CODE, hit->user_ns);

		charge.sampled = hit_is_guest(stay, hit) || charge_is_indirect(&charge);
		put(attribution, charge);
	}
	charge_context(attribution, stay, IN_USER_CODE, stay->spare_ns - given_ns);
	return stay->spare_ns - given_ns;
}

static void charge_kernel_samples(struct attribution *attribution, const struct stay *stay,
				  const struct hit *hit)
{
	profile_each(part, &hit->in_kernel) {
		struct charge charge = of_hit(
			stay, hit, IN_KERNEL,
			stay->shown_kernel_ns * fraction(part->clock.sum, stay->kernel_sampled_ns));

		charge.kernel_stack = part->stack;
		charge.sampled = hit_is_guest(stay, hit) || charge_is_indirect(&charge);
		put(attribution, charge);
	}
}

/*
 * Samples in the kernel take its time to the code that entered it, and failing those, page faults
 * do. With no shim to say who made the system calls, the rest follows the samples. Returns what
 * stays with the context.
 */
static double charge_kernel_time(struct attribution *attribution, const struct stay *stay)
{
	double kernel_ns = fmax(0, stay->kernel_ns - stay->shown_kernel_ns - stay->lent_kernel_ns);
	double faulting_ns = fmin(kernel_ns, stay->faults * FAULT_NS_MAX);
	double rest_ns = kernel_ns - faulting_ns;
	bool follows = stay_is_unseen(stay) && stay->sampled_ns > 0;

	profile_each(hit, &stay->hits) {
		double faults = hit->faults.sum * attribution->factors[PERF_MEANS_PAGE_FAULTS];
		struct charge charge =
			of_hit(stay, hit, IN_KERNEL, faulting_ns * fraction(faults, stay->faults));

		charge.ns += follows ? rest_ns * hit->clock.sum / stay->sampled_ns : 0;
		charge.faults = faults;
		hit->kernel_ns = charge.ns + hit_shown_kernel_ns(stay, hit);
		put(attribution, charge);
		charge_kernel_samples(attribution, stay, hit);
	}
	charge_context(attribution, stay, IN_KERNEL, follows ? 0 : rest_ns);
	return follows ? 0 : rest_ns;
}

/* A guest's share of its host's preemption is less what the shim has found in it already. */
static double exposure(const struct attribution *attribution, const struct stay *stay,
		       const struct hit *hit)
{
	const struct guest *guest =
		hit_is_guest(stay, hit) ? guest_at(attribution, hit->call) : NULL;

	if (stack_component(hit->stack) == attribution->profile->shim)
		return 0;
	return (hit->user_ns + hit->kernel_ns) *
	       (guest ? fmax(0, 1 - fraction(guest->caught_ns, guest->due_ns)) : 1);
}

/* A thread is preempted in whatever code it runs. `own_ns` of that is in no hit. */
static void charge_preemption(struct attribution *attribution, const struct stay *stay,
			      double own_ns)
{
	double exposed_ns = own_ns, preempted_ns = stay->sum.preempted_ns;

	if (preempted_ns == 0)
		return;
	profile_each(hit, &stay->hits)
		exposed_ns += exposure(attribution, stay, hit);
	profile_each(hit, &stay->hits)
		put(attribution,
		    of_hit(stay, hit, PREEMPTED,
			   preempted_ns * fraction(exposure(attribution, stay, hit), exposed_ns)));
	charge_context(attribution, stay, PREEMPTED,
		       exposed_ns > 0 ? preempted_ns * own_ns / exposed_ns : preempted_ns);
}

static void charge_blocking(struct attribution *attribution, const struct stay *stay)
{
	double blocked_ns = stay->sum.blocked_ns, seen_ns = 0;

	if (stay_only_waits(attribution, stay))
		blocked_ns += stay_on_cpu(stay) - stay->overhead_ns;
	profile_each(hit, &stay->hits)
		seen_ns += hit->blocked_ns;
	profile_each(hit, &stay->hits)
		put(attribution,
		    of_hit(stay, hit, BLOCKED, blocked_ns * fraction(hit->blocked_ns, seen_ns)));
	charge_context(attribution, stay, BLOCKED, seen_ns > 0 ? 0 : blocked_ns);
}

static void charge_samples_alone(struct attribution *attribution, const struct stay *stay)
{
	profile_each(hit, &stay->hits) {
		struct charge charge = of_hit(stay, hit, IN_USER_CODE, hit->clock.sum);

		if (!strcmp(charge.function->component->name, COMPONENT_KERNEL))
			charge.state = IN_KERNEL;
		charge.sampled = true;
		charge.faults = hit->faults.sum * attribution->factors[PERF_MEANS_PAGE_FAULTS];
		put(attribution, charge);
	}
}

void charge_life(struct attribution *attribution, const struct life *life)
{
	charge_guests(attribution, life);
	profile_each(stay, &life->stays) {
		if (!stay->site) {
			charge_samples_alone(attribution, stay);
			continue;
		}
		put(attribution, (struct charge){ stay->thread, stay->site, stay->site,
						  attribution->profile->shim->unknown,
						  .ns = stay->overhead_ns });

		double own_ns = charge_user_time(attribution, stay);

		own_ns += charge_kernel_time(attribution, stay);
		charge_preemption(attribution, stay, own_ns);
		charge_blocking(attribution, stay);
	}
}
