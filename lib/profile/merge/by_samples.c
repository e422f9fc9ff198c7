/* What samples say of each context: how much of it was in the kernel, and whose code ran. */
#include "lib/base/util.h"
#include "lib/profile/merge/merge.h"

/* A context's sampled time is stretched by at most this, to match its measured user time. */
#define STRETCH_MAX 1.25
/* Kernel time up to this for each page fault is put down to the faults. */
#define FAULT_NS_MAX 5000
/* And more than this is never theirs. */
#define SLOW_FAULT_NS 50000

static double on_cpu(const struct site *site)
{
	const struct call_figures *sum = &site->figures;

	return fmax(0, sum->context_ns - sum->blocked_ns - sum->preempted_ns);
}

static double sampled(const struct site *site)
{
	return tally_or_empty(site->figures.tally)->of[PERF_MEANS_CLOCK].sum;
}

/* On the CPU in a context, and not in any sample. Without switches a wait would pass for that. */
static double gap(const struct merge *merge, const struct site *site)
{
	if (!merge->profile->has_switches && site->edge && site->edge->wait_kind)
		return 0;
	return on_cpu(site) - sampled(site);
}

static double overdraft(const struct site *site)
{
	const struct call_figures *sum = &site->figures;

	return site->edge ? fmax(0, sum->blocked_ns + sum->preempted_ns - sum->context_ns) : 0;
}

static double unaccounted(const struct merge *merge, const struct site *site)
{
	return site->figures.estimated_ns < 0 ? fmax(gap(merge, site), 0) : 0;
}

/*
 * The shim learns that a hot call is long only from a tick, so it may log less of it than the
 * thread spent off the CPU there. The rest was left in a context that makes untimed calls.
 */
void merge_cover_off_cpu(struct merge *merge)
{
	double wanted_ns = 0, spare_ns = 0;

	profile_each(site, &merge->profile->sites) {
		wanted_ns += overdraft(site);
		spare_ns += unaccounted(merge, site);
	}

	double moved_ns = fmin(wanted_ns, spare_ns);

	profile_each(site, &merge->profile->sites) {
		double in_ns = moved_ns * fraction(overdraft(site), wanted_ns);

		site->figures.context_ns +=
			in_ns - moved_ns * fraction(unaccounted(merge, site), spare_ns);
		site->figures.total_ns += in_ns;
	}
}

/* The share of some user time that its samples cannot stand for, as threads were too short. */
static double uncovered(double sampled_ns, double user_ns)
{
	return fmax(0, 1 - STRETCH_MAX * fraction(sampled_ns, user_ns));
}

/* The part of a gap that may be kernel time: not the untimed calls that no sample could see. */
static double kernel_gap(const struct merge *merge, const struct site *site)
{
	const struct profile *profile = merge->profile;
	double user_ns = profile->user_ns * (double)profile->selected_runs;
	double gap_ns = gap(merge, site);

	if (profile->partial || !(user_ns > 0) || gap_ns <= 0)
		return gap_ns;
	return fmax(0,
		    gap_ns + fmin(site_estimate(site), 0) *
				     uncovered(profile->tally.of[PERF_MEANS_CLOCK].sum, user_ns));
}

/* Whether a context's gap is more than chance would leave. */
static bool gap_is_plain(const struct merge *merge, const struct site *site)
{
	return kernel_gap(merge, site) > noise(merge, sampled(site) + merge->period_ns);
}

/*
 * Kernel time is the gap between time on the CPU and user-mode samples. Chance and short threads
 * leave gaps too, so the run's system time is shared out: to plain gaps first, then to what remains
 * of each component's once its contexts' surpluses are set against it.
 */
static void find_kernel_time(struct merge *merge, double budget_ns)
{
	struct faint {
		double net_ns, positive_ns;
	};
	CLEANUP(freep)
	struct faint *faint = mem_zeroed(merge->profile->all_components.n, sizeof(*faint));
	double plain_ns = 0, faint_ns = 0;

	profile_each(site, &merge->profile->sites) {
		if (gap_is_plain(merge, site)) {
			plain_ns += kernel_gap(merge, site);
		} else {
			faint[site->callee->index].net_ns += kernel_gap(merge, site);
			faint[site->callee->index].positive_ns += fmax(kernel_gap(merge, site), 0);
		}
	}
	each_component(component, merge)
		faint_ns += fmax(faint[component->index].net_ns, 0);
	if (isnan(budget_ns))
		budget_ns = plain_ns;

	double plain_share = fmin(1, fraction(budget_ns, plain_ns));
	double faint_share = fmin(1, fraction(fmax(budget_ns - plain_ns, 0), faint_ns));

	profile_each(site, &merge->profile->sites) {
		const struct faint *own = &faint[site->callee->index];
		double share = gap_is_plain(merge, site)
				       ? plain_share
				       : faint_share * fraction(own->net_ns, own->positive_ns);

		site->figures.kernel_ns = fmax(share, 0) * fmax(kernel_gap(merge, site), 0);
		site->callee->kernel_ns += site->figures.kernel_ns;
	}
}

static void sum_contexts(struct merge *merge)
{
	profile_each(site, &merge->profile->sites) {
		struct account *account = account_of(merge, site->callee);

		if (site->flags & SITE_UNSEEN)
			continue;
		account->seen_user_ns += sampled(site) + gap(merge, site) - site->figures.kernel_ns;
		account->seen_sampled_ns += sampled(site);
	}
}

static double fault_share(const struct overlap *overlap)
{
	return fraction(overlap->faults,
			overlap->context->figures.tally->of[PERF_MEANS_PAGE_FAULTS].sum);
}

/* A few faults in the shim must not take the time of a context's untimed system calls. */
static double kernel_time_of(const struct merge *merge, const struct overlap *overlap)
{
	const struct site *site = overlap->context;

	if (site->flags & SITE_UNSEEN && sampled(site) > 0)
		return site->figures.kernel_ns * overlap->time_ns / sampled(site);
	return fmin(site->figures.kernel_ns * fault_share(overlap),
		    overlap->faults * merge->fault_factor * SLOW_FAULT_NS);
}

static double user_time_of(const struct merge *merge, const struct overlap *overlap)
{
	const struct site *site = overlap->context;
	const struct account *account = account_of(merge, site->callee);
	double stretch =
		fmin(STRETCH_MAX, fraction(account->seen_user_ns, account->seen_sampled_ns));

	if (site->flags & SITE_UNSEEN)
		stretch = fraction(on_cpu(site) - site->figures.kernel_ns, sampled(site));
	return overlap->time_ns * (merge->profile->has_switches ? stretch : fmin(stretch, 1));
}

/* A thread is preempted in whatever code it runs. It blocks only in calls of its own. */
static double preemption_of(const struct merge *merge, const struct overlap *overlap)
{
	const struct site *site = overlap->context;

	if (overlap->address == merge->profile->shim || overlap->address == site->callee)
		return 0;
	return site->figures.preempted_ns *
	       fraction(overlap->time_ns + kernel_time_of(merge, overlap),
			fmax(sampled(site) + site->figures.kernel_ns, on_cpu(site) / STRETCH_MAX));
}

/* Gives the component whose code ran in another's context its share of that context's time. */
static void move_on_cpu(struct merge *merge, const struct overlap *overlap)
{
	struct component *from = overlap->context->callee, *to = overlap->address;
	double kernel_ns = kernel_time_of(merge, overlap);
	double time_ns = user_time_of(merge, overlap) + kernel_ns;

	account_of(merge, to)->faults += overlap->faults * merge->fault_factor;
	if (from == to) {
		account_of(merge, to)->own_ns += time_ns;
		return;
	}
	if (to == merge->profile->shim)
		account_of(merge, from)->uncharged_ns += time_ns;
	account_of(merge, from)->out_ns += time_ns;
	account_of(merge, to)->in_ns += time_ns;
	account_of(merge, to)->due_ns += preemption_of(merge, overlap);
	from->kernel_ns -= kernel_ns;
	to->kernel_ns += kernel_ns;
}

/*
 * The shim times most hot calls that turn out long, so it has placed some preemption itself. The
 * context's owner keeps what it would have had of both parts together.
 */
static void move_preemption(struct merge *merge, const struct overlap *overlap)
{
	struct account *from = account_of(merge, overlap->context->callee);
	struct account *to = account_of(merge, overlap->address);
	double own_share = fraction(from->own_ns, from->own_ns + from->out_ns);
	double time_ns = preemption_of(merge, overlap) *
			 fmax(0, 1 - own_share * fraction(to->caught_ns, to->due_ns));

	overlap->context->callee->preempted_ns -= time_ns;
	overlap->address->preempted_ns += time_ns;
	from->preempted_out_ns += time_ns;
	to->preempted_in_ns += time_ns;
}

/* For the part of the run that samples do not cover, such as short threads, estimates stand in. */
static void cover_with_estimates(struct merge *merge)
{
	double user_ns = 0, sampled_ns = 0;

	each_component(component, merge) {
		user_ns += account_of(merge, component)->seen_user_ns;
		sampled_ns += account_of(merge, component)->seen_sampled_ns;
	}

	double share = uncovered(sampled_ns, user_ns);

	each_component(component, merge) {
		struct account *account = account_of(merge, component);

		account->in_ns += share * account->estimated_in_ns;
		account->out_ns += share * account->estimated_out_ns;
	}
}

static double hidden_system_calls(const struct merge *merge, const struct component *component)
{
	return fmin(merge_excess(merge, component), account_of(merge, component)->slow_in_ns);
}

static double spare_kernel_time(const struct merge *merge, const struct component *component)
{
	const struct account *account = account_of(merge, component);

	return fmax(0, fmin(component->kernel_ns - account->faults * FAULT_NS_MAX,
			    account->estimated_out_ns - account->out_ns));
}

/* An untimed call that enters the kernel leaves no sample, and a gap in its caller's context. */
static void move_untimed_system_calls(struct merge *merge)
{
	double wanted_ns = 0, spare_ns = 0;

	each_component(component, merge) {
		wanted_ns += hidden_system_calls(merge, component);
		spare_ns += spare_kernel_time(merge, component);
	}

	double moved_ns = fmin(wanted_ns, spare_ns);

	each_component(component, merge) {
		double in_ns =
			moved_ns * fraction(hidden_system_calls(merge, component), wanted_ns);
		double out_ns = moved_ns * fraction(spare_kernel_time(merge, component), spare_ns);

		account_of(merge, component)->in_ns += in_ns;
		account_of(merge, component)->out_ns += out_ns;
		component->kernel_ns += in_ns - out_ns;
	}
}

void merge_move_by_samples(struct merge *merge)
{
	find_kernel_time(merge, merge->profile->system_ns * (double)merge->profile->selected_runs);
	sum_contexts(merge);
	profile_each(overlap, &merge->loader->overlaps)
		move_on_cpu(merge, overlap);
	profile_each(overlap, &merge->loader->overlaps)
		move_preemption(merge, overlap);
	cover_with_estimates(merge);
	move_untimed_system_calls(merge);
}
