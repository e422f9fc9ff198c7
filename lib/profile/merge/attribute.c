/*
 * Merges the shim's times with the samples; docs/merge.md gives the method in words.
 *
 * The shim logs which component's call each thread is in. That is exact, but blind to calls that
 * it did not time or cannot see. Samples tell whose code ran in each of those contexts. Time moves
 * between components and is never made or lost, so the selves still add up to the threads' time.
 */
#include "lib/base/util.h"
#include "lib/profile/merge/merge.h"

/* No call that enters the kernel is shorter. */
#define SYSTEM_CALL_NS_MIN 50

static void open_accounts(struct merge *merge)
{
	struct component *shim = merge->profile->shim;

	profile_each(site, &merge->profile->sites) {
		const struct call_figures *sum = &site->figures;
		struct component *owner = site->callee;
		struct account *account = account_of(merge, owner);

		owner->exact_ns += sum->context_ns + site_estimate(site);
		owner->blocked_ns += sum->blocked_ns;
		owner->preempted_ns += sum->preempted_ns;
		if (site->edge && site->edge->wait_kind)
			owner->waiting_ns += sum->context_ns;
		account->logged_ns += sum->context_ns;
		account->estimated_in_ns += fmax(site_estimate(site), 0);
		account->estimated_out_ns += fmax(-site_estimate(site), 0);
		account->uncharged_ns -= sum->overhead_ns;
		shim->exact_ns += sum->overhead_ns;
		account_of(merge, shim)->estimated_in_ns += sum->overhead_ns;
	}
	profile_each(edge, &merge->profile->all_edges) {
		const struct call_figures *sum = &edge->figures;
		struct account *account = account_of(merge, edge->callee);

		if (sum->estimated_ns > SYSTEM_CALL_NS_MIN * (sum->count - sum->timed))
			account->slow_in_ns += fmax(sum->estimated_ns, 0);
		if (sum->timed < sum->count / 2)
			account->caught_ns += sum->preempted_ns;
	}
}

/* The least that a component's time can be: what is known to be off the CPU or in the kernel. */
static double least_self(const struct component *component)
{
	return fmax(0, component->blocked_ns + component->preempted_ns + component->kernel_ns);
}

/* How far the shim's estimates put a component above its samples, if chance explains that; or NAN.
 */
static double tolerable_difference(const struct merge *merge, const struct component *component)
{
	const struct account *account = account_of(merge, component);
	double difference_ns = account->estimated_in_ns - account->estimated_out_ns -
			       (account->in_ns - account->out_ns);
	double noise_ns = noise(merge, account->estimated_in_ns + account->estimated_out_ns);
	bool possible = component->self_ns + difference_ns >= least_self(component);

	return possible && fabs(difference_ns) <= noise_ns ? difference_ns : NAN;
}

/* How much of a difference a component can take up, as the caller of those that keep theirs. */
static double slack(const struct merge *merge, const struct component *component)
{
	return fmax(0, fmin(account_of(merge, component)->out_ns,
			    component->self_ns - least_self(component)));
}

/* Samples set each self. Estimates are steadier, so they stand where the two agree. */
static void choose_selves(struct merge *merge)
{
	double kept_ns = 0, slack_ns = 0;

	each_component(component, merge) {
		const struct account *account = account_of(merge, component);

		component->self_ns = account->logged_ns + account->in_ns - account->out_ns +
				     account->preempted_in_ns - account->preempted_out_ns;
		component->indirect_ns = merge_indirect(merge, component);
		component->overruled_ns = merge_excess(merge, component);

		double difference_ns = tolerable_difference(merge, component);

		kept_ns += or_zero(difference_ns);
		slack_ns += isnan(difference_ns) ? slack(merge, component) : 0;
	}
	if (fabs(kept_ns) > slack_ns + 1)
		return;
	each_component(component, merge) {
		double difference_ns = tolerable_difference(merge, component);

		component->self_ns +=
			isnan(difference_ns)
				? -kept_ns * fraction(slack(merge, component), slack_ns)
				: difference_ns;
	}
}

/* Raises each self to its least, at the cost of the others' user time. */
static void settle_selves(struct merge *merge)
{
	double deficit_ns = 0, user_ns = 0;

	each_component(component, merge) {
		deficit_ns += fmax(0, least_self(component) - component->self_ns);
		user_ns += fmax(0, component->self_ns - least_self(component));
	}
	each_component(component, merge) {
		double own_ns = fmax(0, component->self_ns - least_self(component));

		component->self_ns =
			least_self(component) + own_ns * fmax(0, 1 - fraction(deficit_ns, user_ns));
	}
}

/*
 * Exact times leave out the shim's cost. Calibration can miss that by half on a shared core, so
 * where samples of the shim clearly say otherwise, their figure is the one left out.
 */
static void recharge_overhead(struct merge *merge)
{
	struct component *shim = merge->profile->shim;
	double noise_ns = noise(merge, shim->exact_ns);

	each_component(component, merge) {
		double uncharged_ns = account_of(merge, component)->uncharged_ns;

		if (component != shim && fabs(uncharged_ns) > noise_ns) {
			component->exact_ns -= uncharged_ns;
			shim->exact_ns += uncharged_ns;
		}
	}
}

/* Threads that no shim saw have only their samples. */
static void add_samples_without_context(struct merge *merge)
{
	each_component(component, merge)
		account_of(merge, component)->in_ns = component->tally.of[PERF_MEANS_CLOCK].sum;
	profile_each(overlap, &merge->loader->overlaps)
		account_of(merge, overlap->address)->in_ns -= overlap->time_ns;
	each_component(component, merge) {
		component->self_ns += account_of(merge, component)->in_ns;
		component->indirect_ns += account_of(merge, component)->in_ns;
	}
}

void attribute_time(struct loader *loader, double fault_factor)
{
	struct profile *profile = loader->profile;
	const struct counter_sum *time = &profile->tally.of[PERF_MEANS_CLOCK];
	CLEANUP(freep)
	struct account *accounts = mem_zeroed(profile->all_components.n, sizeof(*accounts));
	struct merge merge = { profile, loader, accounts, fraction(time->sum, time->samples),
			       fault_factor };

	if (profile->has_time)
		merge_cover_off_cpu(&merge);
	open_accounts(&merge);
	if (!profile->has_time) {
		each_component(component, &merge)
			component->self_ns = component->exact_ns;
		settle_selves(&merge);
		return;
	}
	merge_move_by_samples(&merge);
	choose_selves(&merge);
	settle_selves(&merge);
	merge_correct_calls(&merge);
	recharge_overhead(&merge);
	add_samples_without_context(&merge);
}
