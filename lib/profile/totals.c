#include "lib/profile/totals.h"

#include "lib/base/util.h"
#include "lib/profile/attribution/attribution.h"

static void clear_figures(struct call_figures *sum)
{
	free(sum->tally);
	*sum = (struct call_figures){ 0 };
}

void totals_clear(struct profile *profile)
{
	profile_each(component, &profile->all_components)
		*component = (struct component){ component->index,
						 component->name,
						 component->file,
						 component->executable,
						 component->installed,
						 component->path,
						 .unknown = component->unknown };
	profile_each(function, &profile->functions) {
		if (function->sampled)
			function->tally = (struct tally){ 0 };
		function->self_ns = function->with_callees = 0;
		function->sampled = false;
	}
	if (profile->counted[PERF_MEANS_CYCLES])
		profile_each(location, &profile->locations)
			free(TAKE(location->tally));
	profile_each(site, &profile->sites) {
		clear_figures(&site->figures);
		site->count = 0;
	}
	profile_each(edge, &profile->all_edges)
		clear_figures(&edge->figures);
	profile_each(run, &profile->selected) {
		profile_each(thread, &run->threads) {
			thread->time_ns = thread->blocked_ns = thread->preempted_ns = 0;
			thread->waiting_ns = thread->calls = thread->busiest_ns = 0;
			thread->busiest = NULL;
			thread->tally = (struct tally){ 0 };
		}
	}
	profile->tally = (struct tally){ 0 };
	profile->kernel_sampled_ns = 0;
	profile->components.n = profile->edges.n = profile->charges.n = 0;
}

static struct thread *own_thread(struct profile *profile, const struct thread *thread)
{
	return profile->threads.at[thread->index];
}

/* Recursion counts once: `seen` holds, for each function, the last hit that was added to it. */
static void add_to_caller(const struct stack *frame, const void *hit, double ns, const void **seen)
{
	struct function *function = stack_function(frame);

	if (seen[function->index] != hit)
		function->with_callees += ns;
	seen[function->index] = hit;
}

static void add_to_callers(const struct hit *hit, const void **seen)
{
	for (const struct stack *at = hit->stack; at; at = at->caller)
		add_to_caller(at, hit, hit->clock.sum + hit->kernel_sampled_ns, seen);
	profile_each(part, &hit->in_kernel)
		for (const struct stack *at = part->stack; at && stack_in_kernel(at);
		     at = at->caller)
			add_to_caller(at, part, part->clock.sum, seen);
}

/* Counters count user mode only, so the clock that they are set against must not hold these. */
static void add_kernel_hits(struct profile *profile, const struct hit *hit)
{
	profile_each(part, &hit->in_kernel) {
		struct function *function = stack_function(part->stack);

		function->sampled = true;
		counter_add(&function->tally.of[PERF_MEANS_CLOCK], &part->clock);
	}
	profile->kernel_sampled_ns += hit->kernel_sampled_ns / (double)profile->selected_runs;
}

static void add_hit(struct profile *profile, const struct stay *stay, const struct hit *hit)
{
	struct location *location = profile->locations.at[hit->stack->location->index];
	struct function *function = location->function;

	if (hit->clock.samples + hit->faults.samples == 0 && !hit->others)
		return;
	function->sampled = true;
	if (location->frames.n)
		function->file = location->frames.at[location->frames.n - 1].file;
	if (hit->others && hit->others->of[PERF_MEANS_CYCLES].sum > 0)
		hit_add_to(tally_needed(&location->tally), hit);
	hit_add_to(&function->tally, hit);
	hit_add_to(&function->component->tally, hit);
	hit_add_to(&own_thread(profile, stay->thread)->tally, hit);
	hit_add_to(&profile->tally, hit);
	if (hit->call)
		hit_add_to(tally_needed(&hit->call->figures.tally), hit);
}

static void sum_stays(const struct attribution *attribution)
{
	struct profile *profile = attribution->profile;
	CLEANUP(freep)
	const void **seen = mem_zeroed(profile->functions.n, sizeof(*seen));

	each_stay(stay, attribution)
	{
		struct thread *thread = own_thread(profile, stay->thread);

		profile_each(hit, &stay->hits) {
			add_hit(profile, stay, hit);
			add_kernel_hits(profile, hit);
			add_to_callers(hit, seen);
		}
		if (!stay->site)
			continue;
		figures_add(&stay->site->figures, &stay->sum, 1);
		thread->calls += stay->sum.count;
		if (site_waits(stay->site)) {
			double ns = stay->sum.context_ns - stay->overhead_ns;

			thread->waiting_ns += ns;
			stay->site->callee->waiting_ns += ns;
		}
	}
	/* The charges give these anew, since a sample may show that they were an untimed call's. */
	profile_each(site, &profile->sites)
		site->figures.blocked_ns = site->figures.preempted_ns = 0;
	for (int i = 0; i < COUNTERS; i++)
		profile->counted[i] = profile->tally.of[i].sum > 0;
}

static void add_to_call(struct call_figures *sum, const struct charge *charge)
{
	sum->self_ns += charge->ns;
	sum->kernel_ns += charge->state == IN_KERNEL ? charge->ns : 0;
	sum->blocked_ns += charge->state == BLOCKED ? charge->ns : 0;
	sum->preempted_ns += charge->state == PREEMPTED ? charge->ns : 0;
	/* Its total holds the shim's estimate, which sum_calls takes out. */
	sum->total_ns += charge->call != charge->context ? charge->ns : 0;
}

static void add_charge(struct profile *profile, const struct charge *charge)
{
	struct component *component = charge->function->component;
	struct thread *thread = own_thread(profile, charge->thread);
	double blocked_ns = charge->state == BLOCKED ? charge->ns : 0;
	double preempted_ns = charge->state == PREEMPTED ? charge->ns : 0;

	charge->function->self_ns += charge->ns / (double)profile->selected_runs;
	component->self_ns += charge->ns;
	component->kernel_ns += charge->state == IN_KERNEL ? charge->ns : 0;
	component->blocked_ns += blocked_ns;
	component->preempted_ns += preempted_ns;
	thread->time_ns += charge->ns;
	thread->blocked_ns += blocked_ns;
	thread->preempted_ns += preempted_ns;
	if (component == profile->shim) {
		component->exact_ns += charge->ns;
	} else if (charge->call) {
		charge->call->callee->exact_ns += charge->ns;
		add_to_call(&charge->call->figures, charge);
	}
}

/* A thread's charges follow each other. `times` is all zeroes, before and after. */
static void find_busiest(struct profile *profile, const struct charge *first,
			 const struct charge *end, double *times)
{
	struct thread *thread = own_thread(profile, first->thread);

	for (const struct charge *charge = first; charge < end; charge++) {
		struct component *component = charge->function->component;
		double time_ns = times[component->index] += charge->ns;

		if (time_ns > thread->busiest_ns && component != profile->shim) {
			thread->busiest = component;
			thread->busiest_ns = time_ns;
		}
	}
	for (const struct charge *charge = first; charge < end; charge++)
		times[charge->function->component->index] = 0;
}

static void sum_charges(struct profile *profile)
{
	CLEANUP(freep) double *times = mem_zeroed(profile->all_components.n, sizeof(*times));
	const struct charge *first = profile->charges.at;

	vec_each(charge, &profile->charges) {
		add_charge(profile, charge);
		if (charge + 1 == profile->charges.at + profile->charges.n ||
		    charge[1].thread != charge->thread) {
			find_busiest(profile, first, charge + 1, times);
			first = charge + 1;
		}
	}
	vec_each(charge, &profile->charges) {
		charge->ns /= (double)profile->selected_runs;
		charge->faults /= (double)profile->selected_runs;
	}
}

/* Samples and switches correct a total, but not the longest call, which must still fit it. */
static void reconcile_longest(struct call_figures *sum)
{
	sum->total_ns = fmax(fmax(sum->total_ns, sum->self_ns), sum->max_ns);
	sum->max_ns = fmax(sum->max_ns, fraction(sum->total_ns, sum->count));
}

static void finish_figures(const struct profile *profile, struct call_figures *sum,
			   enum timing timing, const double factors[COUNTERS])
{
	double runs = (double)profile->selected_runs;
	double per_timed = timing == TIMING_NONE ? NAN : 1 / runs;
	double per_switched = profile->has_switches ? 1 / runs : NAN;

	sum->count = round(sum->count) / runs;
	sum->timed = round(sum->timed) / runs;
	sum->probes = round(sum->probes) / runs;
	sum->represented = round(sum->represented) / runs;
	sum->open = round(sum->open) / runs;
	sum->total_ns = fmax(sum->total_ns, sum->self_ns) * per_timed;
	sum->self_ns *= per_timed;
	sum->max_ns = timing == TIMING_NONE ? NAN : sum->max_ns;
	sum->context_ns /= runs;
	sum->estimated_ns /= runs;
	sum->overhead_ns /= runs;
	sum->blocked_ns *= per_switched;
	sum->preempted_ns *= per_switched;
	sum->blocks *= per_switched;
	sum->preemptions *= per_switched;
	sum->kernel_ns = profile->has_time ? sum->kernel_ns / runs : NAN;
	if (sum->tally)
		tally_scale(sum->tally, factors);
}

static enum timing timing_of(const struct call_figures *sum)
{
	if (sum->timed <= 0 && sum->probes <= 0 && sum->max_ns <= 0 && sum->context_ns <= 0)
		return TIMING_NONE;
	return sum->timed >= sum->count ? TIMING_EXACT : TIMING_ESTIMATED;
}

/* Moves the untimed calls that probes placed, from the edge's common site to where they were made.
 */
static void share_out_untimed_calls(struct profile *profile)
{
	CLEANUP(freep) double *pooled = mem_zeroed(profile->all_edges.n, sizeof(*pooled));

	profile_each(site, &profile->sites)
		if (site->edge)
			pooled[site->edge->index] +=
				fmax(site->figures.count - site->figures.timed, 0);
	profile_each(site, &profile->sites) {
		if (!site->edge)
			continue;

		const struct call_figures *sum = &site->figures, *all = &site->edge->figures;

		site->count = sum->count;
		if (all->represented > 0)
			site->count = fmin(sum->timed, sum->count) + pooled[site->edge->index] *
									     sum->represented /
									     all->represented;
	}
}

static void sum_calls(const struct attribution *attribution, const double factors[COUNTERS])
{
	struct profile *profile = attribution->profile;

	each_stay(stay, attribution) if (stay->site) stay->site->figures.total_ns -=
		stay_guest_ns(stay);
	profile_each(site, &profile->sites)
		if (site->edge)
			figures_add(&site->edge->figures, &site->figures, 1);
	profile_each(edge, &profile->all_edges) {
		edge->timing = timing_of(&edge->figures);
		/* A range or a pause cuts calls in their totals, and leaves the longest whole. */
		if (!profile->partial && profile->coverage == 1)
			reconcile_longest(&edge->figures);
		finish_figures(profile, &edge->figures, edge->timing, factors);
		if (profile->attached ||
		    (edge->figures.count <= 0 && !(edge->figures.total_ns > 0)))
			continue;
		*vec_add(&profile->edges) = edge;
		edge->caller->calls_out += edge->figures.count;
		edge->callee->calls_in += edge->figures.count;
	}
	profile_each(site, &profile->sites)
		finish_figures(profile, &site->figures,
			       site->edge ? site->edge->timing : TIMING_EXACT, factors);
	share_out_untimed_calls(profile);
}

static double whole_ns(const struct profile *profile, double sum_ns, bool measured)
{
	return measured ? round(sum_ns / (double)profile->selected_runs) + 0.0 : NAN;
}

static void finish_component(const struct profile *profile, struct component *c)
{
	struct estimate sampled = tally_sum(&c->tally, PERF_MEANS_CLOCK);
	const struct counter_sum *all = &profile->tally.of[PERF_MEANS_CLOCK];
	bool merged = profile->has_calls && profile->has_time;

	/* No sample at all still leaves room for three. */
	if (sampled.value == 0 && all->samples > 0)
		sampled.error = 3 * all->sum / all->samples;
	c->sampled_ns = whole_ns(profile, sampled.value, profile->has_time);
	c->sampling_error_ns =
		whole_ns(profile, sampled.error, profile->has_time && all->samples > 0);
	c->self_ns = whole_ns(profile, c->self_ns, profile->has_calls || profile->has_time);
	c->exact_ns = whole_ns(profile, c->exact_ns, profile->has_calls);
	c->waiting_ns = whole_ns(profile, c->waiting_ns, profile->has_calls);
	c->blocked_ns = whole_ns(profile, c->blocked_ns, profile->has_switches);
	c->preempted_ns = whole_ns(profile, c->preempted_ns, profile->has_switches);
	c->kernel_ns = whole_ns(profile, c->kernel_ns, merged);
	c->overruled_ns = whole_ns(profile, c->overruled_ns, merged);
	c->indirect_ns = merged ? c->self_ns - c->exact_ns : NAN;
	c->off_cpu_ns = c->blocked_ns + c->preempted_ns;
	/* Rounding must not leave less than nothing. */
	c->self_ns = fmax(c->self_ns, c->off_cpu_ns);
	c->on_cpu_ns = profile->has_calls ? c->self_ns - c->off_cpu_ns : c->sampled_ns;
	c->unexplained_ns = c->sampled_ns - c->exact_ns + or_zero(c->off_cpu_ns) + c->kernel_ns -
			    c->indirect_ns;
	if (!profile->has_calls || profile->attached)
		c->calls_in = c->calls_out = NAN;
}

static bool has_figures(const struct component *component)
{
	for (int i = 0; i < COUNTERS; i++)
		if (component->tally.of[i].samples > 0)
			return true;
	return component->self_ns > 0 || component->calls_in > 0 || component->calls_out > 0 ||
	       component->exact_ns > 0;
}

static void finish_components(struct profile *profile, const double factors[COUNTERS])
{
	profile->thread_ns = 0;
	profile_each(component, &profile->all_components) {
		finish_component(profile, component);
		tally_scale(&component->tally, factors);
		profile->thread_ns += component->self_ns;
		if (component != profile->shim && has_figures(component))
			*vec_add(&profile->components) = component;
	}
	profile->overhead_ns = profile->has_calls ? profile->shim->self_ns : NAN;
}

static void finish_thread(const struct profile *profile, struct thread *thread,
			  const double factors[COUNTERS])
{
	tally_scale(&thread->tally, factors);
	thread->calls = round(thread->calls);
	if (!profile->has_switches)
		thread->blocked_ns = thread->preempted_ns = NAN;
	if (!profile->has_calls || profile->attached)
		thread->calls = thread->waiting_ns = NAN;
	if (!profile->has_calls && !profile->has_time)
		thread->time_ns = NAN;
}

static int longer_component(const void *first, const void *second)
{
	const struct component *a = *(struct component *const *)first;
	const struct component *b = *(struct component *const *)second;

	return COMPARE(b->self_ns, a->self_ns)
		       ?: COMPARE(b->tally.of[PERF_MEANS_CLOCK].sum, a->tally.of[PERF_MEANS_CLOCK].sum)
		       ?: COMPARE(a->index, b->index);
}

static int longer_edge(const void *first, const void *second)
{
	const struct edge *a = *(struct edge *const *)first, *b = *(struct edge *const *)second;

	return COMPARE(or_zero(b->figures.total_ns), or_zero(a->figures.total_ns))
		       ?: COMPARE(b->figures.count, a->figures.count)
		       ?: COMPARE(a->index, b->index);
}

void totals_sum(const struct attribution *attribution)
{
	struct profile *profile = attribution->profile;
	double factors[COUNTERS];

	sum_stays(attribution);
	sum_charges(profile);
	profile_each(run, &profile->selected)
		profile_each(thread, &run->threads)
			finish_thread(profile, thread, attribution->factors);
	for (int i = 0; i < COUNTERS; i++)
		factors[i] = attribution->factors[i] / (double)profile->selected_runs;
	sum_calls(attribution, factors);
	finish_components(profile, factors);
	profile_each(function, &profile->functions) {
		if (function->sampled)
			tally_scale(&function->tally, factors);
		function->with_callees /= (double)profile->selected_runs;
	}
	tally_scale(&profile->tally, factors);
	vec_sort(&profile->components, longer_component);
	vec_sort(&profile->edges, longer_edge);
}
