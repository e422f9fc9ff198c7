/* Splits each context's time into time off the CPU, in the kernel, and in user code. */
#include "lib/profile/attribution/attribution.h"

/* What a hot call's own samples and time off the CPU show of it, beyond the time that was logged.
 */
static double overdraft(const struct attribution *attribution, const struct stay *stay)
{
	double ns = stay->sum.blocked_ns + stay->sum.preempted_ns - stay->sum.context_ns;
	bool is_hot = stay_guest_ns(stay) > 0;

	if (is_hot && ns + stay->sampled_ns > chance(attribution, stay->sampled_ns))
		ns += stay->sampled_ns;
	return fmax(0, ns);
}

static double unsampled_in_host(const struct stay *stay)
{
	return stay_hosted_ns(stay) > 0 ? fmax(0, stay_on_cpu(stay) - stay->sampled_ns) : 0;
}

/* Takes time from the stays in proportion to what each can spare. Returns what is still wanted. */
static double take_time(struct life *life, double (*spare)(const struct stay *), double wanted_ns)
{
	double spare_ns = 0;

	profile_each(stay, &life->stays)
		spare_ns += spare(stay);
	profile_each(stay, &life->stays)
		stay->sum.context_ns -= spare(stay) * fmin(1, fraction(wanted_ns, spare_ns));
	return fmax(0, wanted_ns - spare_ns);
}

/*
 * The shim learns that a hot call is long only from a tick, so it may log less of it than the
 * thread spent off the CPU there. The rest was left with the host.
 */
void cover_off_cpu(const struct attribution *attribution, struct life *life)
{
	double wanted_ns = 0, hosted_ns = 0;

	profile_each(stay, &life->stays) {
		stay->sum.blocked_ns = fmax(0, stay->sum.blocked_ns);
		stay->sum.preempted_ns = fmax(0, stay->sum.preempted_ns);

		double ns = overdraft(attribution, stay);

		wanted_ns += ns;
		stay->sum.context_ns += ns;
		stay->sum.total_ns += stay->site && stay->site->edge ? ns : 0;
		if (stay_hosted_ns(stay) > hosted_ns) {
			hosted_ns = stay_hosted_ns(stay);
			life->main_host = stay->site;
		}
	}
	if (wanted_ns > 0)
		take_time(life, stay_on_cpu, take_time(life, unsampled_in_host, wanted_ns));
}

/* On the CPU in a context, and in no sample; nor, in a thread too brief for one, in an estimate. */
static double gap(const struct attribution *attribution, const struct life *life,
		  const struct stay *stay)
{
	if (!stay->site || stay_only_waits(attribution, stay))
		return 0;
	if (life->sampled || stay_is_unseen(stay))
		return stay_on_cpu(stay) - stay->sampled_ns;
	return fmax(0, stay_on_cpu(stay) - stay_hosted_ns(stay) - stay->overhead_ns);
}

static bool is_plain(const struct attribution *attribution, const struct stay *stay, double gap_ns)
{
	return gap_ns > chance(attribution, stay->sampled_ns + attribution->period_ns);
}

/* A thread's gaps, the plain ones and the rest; and how much of each its whole gap bears out. */
struct gaps {
	double found_ns[2], borne_ns[2];
};

static struct gaps gaps_of(const struct attribution *attribution, const struct life *life)
{
	struct gaps gaps = { 0 };
	double net_ns = 0;

	profile_each(stay, &life->stays) {
		double gap_ns = gap(attribution, life, stay);

		net_ns += gap_ns;
		gaps.found_ns[is_plain(attribution, stay, gap_ns)] += fmax(0, gap_ns);
	}
	gaps.borne_ns[true] = fmin(gaps.found_ns[true], fmax(0, net_ns));
	gaps.borne_ns[false] = fmax(0, net_ns) - gaps.borne_ns[true];
	return gaps;
}

/*
 * Kernel time is the gap between time on the CPU and user-mode samples. A regular clock measures a
 * whole thread's to within a period, but chance moves it between contexts, and a brief thread or a
 * hypervisor leaves one too. So the run's system time is shared out, to plain gaps first.
 * Samples in the kernel add nothing to it: they say where it went, as far as chance allows.
 */
void find_kernel_time(struct attribution *attribution)
{
	const struct profile *profile = attribution->profile;
	double budget_ns = profile->system_ns * (double)profile->selected_runs;
	double borne_ns[2] = { 0 };

	profile_each(life, &attribution->lives) {
		struct gaps gaps = gaps_of(attribution, life);

		borne_ns[false] += gaps.borne_ns[false];
		borne_ns[true] += gaps.borne_ns[true];
	}
	budget_ns = isnan(budget_ns) ? borne_ns[true] : fmax(0, budget_ns);

	const double shares[2] = {
		[false] = fmin(1, fraction(fmax(0, budget_ns - borne_ns[true]), borne_ns[false])),
		[true] = fmin(1, fraction(budget_ns, borne_ns[true])),
	};

	profile_each(life, &attribution->lives) {
		struct gaps gaps = gaps_of(attribution, life);

		profile_each(stay, &life->stays) {
			double gap_ns = fmax(0, gap(attribution, life, stay));
			bool plain = is_plain(attribution, stay, gap_ns);

			stay->kernel_ns = gap_ns * shares[plain] *
					  fraction(gaps.borne_ns[plain], gaps.found_ns[plain]);
			/* The shim's own time in a context is no call's, sampled or not. */
			stay->kernel_ns =
				fmin(stay->kernel_ns, stay_on_cpu(stay) - stay->overhead_ns);
			stay->shown_kernel_ns =
				fmin(stay->kernel_ns,
				     stay->kernel_sampled_ns +
					     chance(attribution, stay->kernel_sampled_ns));
		}
	}
}
