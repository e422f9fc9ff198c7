/* Sets the shim's estimates of untimed calls against the time that samples moved. */
#include "lib/base/util.h"
#include "lib/profile/merge/merge.h"

#define BISECTIONS 40
/* No correction makes a call cheaper than this. */
#define CALL_NS_MIN 1
/*
 * Probes can miss this much of a call, and this share besides: what overlaps the clock's reading,
 * interrupts, and what a busy neighbour adds to the empty probe but not to the call.
 */
#define CALL_NS_MISSED 12
#define CALL_SHARE_MISSED 0.4

/*
 * Code that was reached by a pointer may call back into the component whose context it runs in.
 * Estimates then move time from that component to itself, which samples cannot show.
 */
static double circular_time(const struct account *account)
{
	return fmax(0, fmin(account->estimated_in_ns - account->in_ns, account->estimated_out_ns));
}

/* By how much one time is above another, if that is more than chance in `expected_ns`. */
static double clearly_above(const struct merge *merge, double a_ns, double b_ns, double expected_ns)
{
	return a_ns - b_ns > noise(merge, expected_ns) ? a_ns - b_ns : 0;
}

double merge_excess(const struct merge *merge, const struct component *component)
{
	const struct account *account = account_of(merge, component);
	double estimated_ns = account->estimated_in_ns - circular_time(account);

	return clearly_above(merge, estimated_ns, account->in_ns, estimated_ns);
}

/* What samples move to a component beyond the estimates, less what they so move from it. */
double merge_indirect(const struct merge *merge, const struct component *component)
{
	const struct account *account = account_of(merge, component);
	double in_ns = account->estimated_in_ns - circular_time(account);
	double out_ns = account->estimated_out_ns - circular_time(account) + account->uncharged_ns;

	return clearly_above(merge, account->in_ns, in_ns, in_ns) -
	       clearly_above(merge, account->out_ns, out_ns, out_ns) + account->preempted_in_ns -
	       account->preempted_out_ns;
}

static double untimed_calls(const struct site *site)
{
	const struct call_figures *sum = &site->figures;

	return sum->represented > 0 ? sum->represented : sum->count - sum->timed;
}

/* What a site's estimate loses if each of its untimed calls was misjudged by `bias_ns`. */
static double loss(const struct site *site, double bias_ns)
{
	double untimed = untimed_calls(site);

	return site->edge ? fmax(0, fmin(site_estimate(site) - CALL_NS_MIN * untimed,
					 bias_ns * untimed))
			  : 0;
}

struct bias {
	double excess_ns, low_ns, high_ns, lost_ns;
	double probed_calls;
};

/*
 * Reading the clock disturbs every call by about the same few nanoseconds, so an excess is taken
 * off call by call, not in proportion. Finds that amount for each component, in `high_ns`.
 */
static void find_biases(const struct merge *merge, struct bias *biases)
{
	each_component(component, merge) {
		struct bias *bias = &biases[component->index];

		bias->high_ns = bias->excess_ns = merge_excess(merge, component);
	}
	for (int i = 0; i < BISECTIONS; i++) {
		profile_each(site, &merge->profile->sites) {
			struct bias *bias = &biases[site->callee->index];

			bias->lost_ns += loss(site, (bias->low_ns + bias->high_ns) / 2);
		}
		each_component(component, merge) {
			struct bias *bias = &biases[component->index];
			double middle_ns = (bias->low_ns + bias->high_ns) / 2;

			*(bias->lost_ns < bias->excess_ns ? &bias->low_ns : &bias->high_ns) =
				middle_ns;
			bias->lost_ns = 0;
		}
	}
}

/* What a site's estimate gains where samples found more in its callee than all estimates did. */
static double gain(const struct site *site, const struct account *account, const struct bias *bias)
{
	double missed_ns =
		fraction(fmax(0, account->in_ns - account->estimated_in_ns), bias->probed_calls);
	double gain_ns = missed_ns * site->figures.represented;
	double most_ns = CALL_NS_MISSED * site->figures.represented +
			 CALL_SHARE_MISSED * site_estimate(site);

	/* Far more than that is other code, which was reached by a pointer or is only counted. */
	return gain_ns > 2 * most_ns ? 0 : fmin(gain_ns, most_ns);
}

void merge_correct_calls(struct merge *merge)
{
	CLEANUP(freep)
	struct bias *biases = mem_zeroed(merge->profile->all_components.n, sizeof(*biases));

	find_biases(merge, biases);
	profile_each(site, &merge->profile->sites)
		if (site->edge)
			biases[site->callee->index].probed_calls += site->figures.represented;
	profile_each(site, &merge->profile->sites) {
		const struct account *account = account_of(merge, site->callee);
		const struct bias *bias = &biases[site->callee->index];
		struct call_figures *sum = &site->figures;

		if (!site->edge || site_estimate(site) <= 0)
			continue;

		/* A probe that is preempted stands for no other call, so estimates leave that out.
		 */
		double lost_ns = loss(site, bias->high_ns) - gain(site, account, bias);
		double preempted_ns =
			account->preempted_in_ns *
			fraction(site_estimate(site) - lost_ns,
				 fmax(account->estimated_in_ns - bias->excess_ns, account->in_ns));

		sum->total_ns += preempted_ns - lost_ns;
		sum->estimated_ns += preempted_ns - lost_ns;
		sum->preempted_ns += preempted_ns;
	}
}
