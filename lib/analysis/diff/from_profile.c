/*
 * A profile knows each component's time well, and each context's only as the shim saw it. Here each
 * context claims what the shim gives it, and samples say who has the rest of its component's time,
 * or who claimed too much: a call whose callbacks ran in another component.
 */
#include "lib/analysis/diff/ledger.h"
#include "lib/analysis/hot/counters.h"
#include "lib/base/util.h"

/* An untimed call may take this much longer than twice its estimate. */
#define ESTIMATE_SLACK_NS 5

static const enum measure shared_measures[] = {
	MEASURE_CPU,
	MEASURE_KERNEL,
	MEASURE_PREEMPTED,
	MEASURE_FAULTS,
};

/* Samples of one component's code in another's context. */
struct visits {
	double time_ns, faults;
	struct site_weight weight; /* summed, each times its time_ns */
};

struct context {
	struct visits foreign;
	double claim[MEASURES];
	double excess[MEASURES]; /* its share of what its component's contexts claim too much */
	double room_ns;          /* for more time in its untimed calls */
};

struct owner {
	struct visits abroad;
	double rest[MEASURES]; /* of its figures, after its contexts' claims */
	double excess[MEASURES], room_ns;
};

struct sharing {
	const struct profile *profile;
	const struct site_weight *weights;
	struct ledger *ledger;
	struct context *contexts; /* by a site's index */
	struct owner *owners;     /* by a component's */
};

static double fraction(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

static double sum_of(const struct tally *tally, enum perf_meaning counter)
{
	return tally_or_empty(tally)->of[counter].sum;
}

static bool is_jit(const struct component *component)
{
	return !strcmp(component->name, COMPONENT_JIT);
}

static struct site_weight weight_of(const struct sharing *s, const struct site *site)
{
	return s->weights ? s->weights[site->index] : (struct site_weight){ 0 };
}

/* For code that runs in other components' contexts. */
static struct site_weight weight_abroad(const struct owner *owner, struct site_weight otherwise)
{
	const struct visits *abroad = &owner->abroad;

	if (abroad->time_ns <= 0)
		return otherwise;
	return (struct site_weight){ .cpu = abroad->weight.cpu / abroad->time_ns,
				     .preempted = abroad->weight.preempted / abroad->time_ns,
				     .serial = abroad->weight.serial / abroad->time_ns };
}

static bool is_foreign(const struct overlap *overlap)
{
	return overlap->address != overlap->context->callee;
}

static void count_visits(struct sharing *s)
{
	vec_each(overlap, &s->profile->overlaps) {
		struct visits *foreign = &s->contexts[overlap->context->index].foreign;
		struct visits *abroad = &s->owners[overlap->address->index].abroad;
		struct site_weight weight = weight_of(s, overlap->context);

		if (!is_foreign(overlap))
			continue;
		foreign->time_ns += overlap->time_ns;
		foreign->faults += overlap->faults;
		abroad->time_ns += overlap->time_ns;
		abroad->faults += overlap->faults;
		abroad->weight.cpu += weight.cpu * overlap->time_ns;
		abroad->weight.preempted += weight.preempted * overlap->time_ns;
		abroad->weight.serial += weight.serial * overlap->time_ns;
	}
}

/* Without context switches, all the time in a function that is known to wait counts as blocked. */
static double blocked_in(const struct profile *profile, const struct site *site)
{
	if (profile->has_switches)
		return site->figures.blocked_ns;
	return site->edge && site->edge->wait_kind ? or_zero(site->figures.self_ns) : 0;
}

static void open_owner(struct sharing *s, const struct component *component)
{
	double *rest = s->owners[component->index].rest;

	rest[MEASURE_CPU] = or_zero(component->self_ns) - or_zero(component->off_cpu_ns);
	rest[MEASURE_KERNEL] = or_zero(component->kernel_ns);
	rest[MEASURE_PREEMPTED] = or_zero(component->preempted_ns);
	rest[MEASURE_FAULTS] = sum_of(&component->tally, PERF_MEANS_PAGE_FAULTS);
	if (!strcmp(component->name, COMPONENT_KERNEL))
		rest[MEASURE_KERNEL] = rest[MEASURE_CPU];
}

/* Inclusive, since the estimates of the calls under them may have taken too much. */
static double untimed_time(const struct site *site)
{
	const struct call_figures *all = site->edge ? &site->edge->figures : NULL;
	double share = all ? fraction(all->count - all->timed, all->count) : 0;

	return fmax(fmax(0, site->figures.estimated_ns), share * or_zero(site->figures.total_ns));
}

static void make_claims(struct sharing *s, const struct site *site)
{
	const struct call_figures *sum = &site->figures;
	struct context *context = &s->contexts[site->index];
	struct owner *owner = &s->owners[site->callee->index];
	double *claim = context->claim, *excess = context->excess;
	double given_ns = fmax(0, sum->overhead_ns - sum->estimated_ns);
	double untimed = fmax(0, site->count - sum->timed);
	double unseen_ns = fmax(0, context->foreign.time_ns - given_ns);

	claim[MEASURE_BLOCKED] = blocked_in(s->profile, site);
	claim[MEASURE_PREEMPTED] = or_zero(sum->preempted_ns);
	claim[MEASURE_CPU] =
		fmax(0, or_zero(sum->self_ns) - claim[MEASURE_BLOCKED] - claim[MEASURE_PREEMPTED]);
	claim[MEASURE_KERNEL] = or_zero(sum->kernel_ns);
	claim[MEASURE_FAULTS] =
		sum_of(sum->tally, PERF_MEANS_PAGE_FAULTS) - context->foreign.faults;

	/* Samples elsewhere that no estimate covers are the likeliest excess, then the estimates.
	 */
	excess[MEASURE_CPU] = fmin(claim[MEASURE_CPU], unseen_ns + (given_ns + untimed) / 10);
	excess[MEASURE_PREEMPTED] =
		claim[MEASURE_PREEMPTED] * fraction(context->foreign.time_ns, sum->context_ns);
	excess[MEASURE_KERNEL] = given_ns + context->foreign.faults > 0 ? claim[MEASURE_KERNEL] : 0;
	context->room_ns = untimed_time(site) + ESTIMATE_SLACK_NS * untimed;
	if (site->edge && site->edge->timing == TIMING_NONE && untimed > 0)
		context->room_ns = fmax(context->room_ns,
					owner->abroad.time_ns * untimed / site->callee->calls_in);
	owner->room_ns += context->room_ns;
	if (!s->profile->has_switches)
		owner->rest[MEASURE_CPU] -= claim[MEASURE_BLOCKED];
	for (size_t i = 0; i < ARRAY_SIZE(shared_measures); i++) {
		owner->rest[shared_measures[i]] -= claim[shared_measures[i]];
		owner->excess[shared_measures[i]] += excess[shared_measures[i]];
	}
}

/* The share of what a component has left that its untimed calls can hold. */
static double share_of_calls(const struct owner *owner)
{
	return owner->room_ns >= owner->rest[MEASURE_CPU]
		       ? owner->room_ns > 0
		       : owner->room_ns / owner->rest[MEASURE_CPU];
}

static void add_figures(struct entry *entry, const double figures[MEASURES],
			struct site_weight weight)
{
	for (int i = 0; i < MEASURES; i++)
		entry->of[i] += figures[i];
	entry->of[MEASURE_CPU_WALL] += weight.cpu * figures[MEASURE_CPU];
	entry->of[MEASURE_SERIAL] += weight.serial * figures[MEASURE_CPU];
	entry->of[MEASURE_PREEMPTED_WALL] += weight.preempted * figures[MEASURE_PREEMPTED];
}

static void add_tally(const struct profile *profile, struct entry *entry, const struct tally *tally)
{
	if (profile->counted[PERF_MEANS_CYCLES] && tally && !entry->tally)
		tally_merge(tally_needed(&entry->tally), tally);
}

static void add_blame(struct entry *entry, const struct site_weight *weight)
{
	if (!weight->blame_component || weight->blocked_ns < entry->of[MEASURE_BLOCKED_WALL] / 2)
		return;
	free(entry->blame_component);
	free(entry->blame_function);
	entry->blame_component = mem_string(weight->blame_component);
	entry->blame_function = weight->blame_function ? mem_string(weight->blame_function) : NULL;
}

static void settle_context(struct sharing *s, const struct site *site)
{
	struct context *context = &s->contexts[site->index];
	const struct owner *owner = &s->owners[site->callee->index];
	struct entry *entry = ledger_site_entry(s->ledger, site);
	struct site_weight weight = weight_of(s, site);
	double *claim = context->claim, claimed_ns = claim[MEASURE_CPU];
	double gain = share_of_calls(owner) * fraction(context->room_ns, owner->room_ns);

	for (size_t i = 0; i < ARRAY_SIZE(shared_measures); i++) {
		enum measure m = shared_measures[i];
		double loss = fraction(context->excess[m], owner->excess[m]);

		claim[m] = fmax(0, claim[m] + owner->rest[m] * (owner->rest[m] > 0 ? gain : loss));
	}
	claim[MEASURE_SAMPLED] =
		fabs(claim[MEASURE_CPU] - claimed_ns) + fmax(0, site->figures.estimated_ns);
	claim[MEASURE_CALLS] = site->edge ? site->figures.count : 0;
	claim[MEASURE_TOTAL] = or_zero(site->figures.total_ns);
	claim[MEASURE_BLOCKED_WALL] = weight.blocked_ns;
	claim[MEASURE_UNEVEN] = weight.uneven_ns;
	/* Untimed calls run in their caller's context. */
	add_figures(entry, claim,
		    claim[MEASURE_SAMPLED] > claim[MEASURE_CPU] / 2 && context->room_ns > 0
			    ? weight_abroad(owner, weight)
			    : weight);
	add_blame(entry, &weight);
	if (weight.for_lock && !entry->wait_kind)
		entry->wait_kind = WAIT_LOCK;
	add_tally(s->profile, entry,
		  site->edge ? counters_of_edge(s->profile, site->edge) : &site->callee->tally);
}

/* Gives an entry a share of the time that no call of its component accounts for. */
static void add_rest(struct sharing *s, const struct component *component, struct entry *entry,
		     double share, struct site_weight weight)
{
	const struct owner *owner = &s->owners[component->index];
	double figures[MEASURES] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(shared_measures); i++)
		figures[shared_measures[i]] = fmax(0, owner->rest[shared_measures[i]]) * share *
					      (1 - share_of_calls(owner));
	figures[MEASURE_SAMPLED] = figures[MEASURE_CPU];
	entry->executable |= component->executable;
	add_figures(entry, figures, weight);
}

static const struct site_weight whole_weight = { .cpu = 1, .preempted = 1 };

/* A library's code that was reached by a pointer has the component it interrupted for a caller. */
static bool has_indirect_callers(const struct sharing *s, const struct component *component)
{
	return component != s->profile->shim && !component->executable && !is_jit(component) &&
	       s->owners[component->index].abroad.time_ns > 0;
}

static void settle_visit(struct sharing *s, const struct overlap *overlap)
{
	const struct component *component = overlap->address;
	struct entry *entry =
		ledger_entry(s->ledger, overlap->context->callee->name, component->name, NULL);

	add_rest(s, component, entry, overlap->time_ns / s->owners[component->index].abroad.time_ns,
		 weight_of(s, overlap->context));
	add_tally(s->profile, entry, &component->tally);
}

static void settle_component(struct sharing *s, const struct component *component)
{
	struct entry *entry = ledger_entry(s->ledger, NULL, component->name, NULL);

	add_rest(s, component, entry, 1, weight_abroad(&s->owners[component->index], whole_weight));
	add_tally(s->profile, entry, &component->tally);
}

static void settle_function(struct sharing *s, const struct function *function)
{
	const struct component *component = function->component;
	double sampled = sum_of(&function->tally, PERF_MEANS_CLOCK);
	bool named = function != component->unknown;

	if (sampled <= 0 || component == s->profile->shim)
		return;
	if (!is_jit(component)) {
		if (named)
			ledger_function(s->ledger, function)->of[MEASURE_CPU] += sampled;
		return;
	}

	struct entry *entry =
		ledger_entry(s->ledger, NULL, component->name, named ? function->name : NULL);

	add_rest(s, component, entry, sampled / sum_of(&component->tally, PERF_MEANS_CLOCK),
		 weight_abroad(&s->owners[component->index], whole_weight));
	add_tally(s->profile, entry, &function->tally);
}

static void share_out(struct sharing *s)
{
	const struct profile *profile = s->profile;

	count_visits(s);
	profile_each(component, &profile->components)
		open_owner(s, component);
	profile_each(site, &profile->sites)
		make_claims(s, site);
	profile_each(site, &profile->sites)
		if (site->figures.count > 0 || site->figures.context_ns > 0 || site->count > 0)
			settle_context(s, site);
	vec_each(overlap, &profile->overlaps)
		if (is_foreign(overlap) && has_indirect_callers(s, overlap->address))
			settle_visit(s, overlap);
	profile_each(component, &profile->components)
		if (!has_indirect_callers(s, component) && !is_jit(component))
			settle_component(s, component);
	profile_each(function, &profile->functions)
		settle_function(s, function);
}

/* The executable that makes most calls, which a wrapper script is not. */
static char *find_program(const struct profile *profile)
{
	const struct component *best = NULL;

	profile_each(component, &profile->components)
		if (component->executable && (!best || component->calls_out > best->calls_out))
			best = component;
	return best ? mem_string(best->name) : NULL;
}

static void add_machine(struct ledger *ledger, const struct profile *profile)
{
	double other_ns = 0;

	profile_each(run, &profile->runs) {
		const struct record_run_end *end = &run->end;
		double own_ns = 0;

		if (!run->selected)
			continue;
		profile_each(thread, &profile->threads)
			if (profile->runs.at[thread->run] == run)
				own_ns += or_zero(thread->time_ns - thread->blocked_ns -
						  thread->preempted_ns);
		own_ns = fmax(own_ns, (double)end->user_ns + (double)end->system_ns);
		other_ns += end->machine_ns > 0 && !profile->partial
				    ? fmax(0, (double)end->machine_ns - (double)end->recorder_ns -
						      own_ns)
				    : NAN;
		if (!profile->partial)
			ledger->stolen_ns +=
				(double)end->stolen_ns / (double)profile->selected_runs;
		ledger->cpus = run->start.cpus > 0 ? (double)run->start.cpus : NAN;
	}
	ledger->other_load_ns = other_ns / (double)profile->selected_runs;
}

static void add_counts(struct ledger *ledger, const struct profile *profile)
{
	const struct counter_sum *time = &profile->tally.of[PERF_MEANS_CLOCK];

	ledger->pmu = pmu_of(profile);
	for (int i = PERF_MEANS_PAGE_FAULTS; i < COUNTERS; i++)
		ledger->counts[i] = counters_sum(profile, &profile->tally, i).value;
	for (int i = PERF_MEANS_PAGE_FAULTS; i < COUNTERS; i++)
		if (ledger->counts[i] == 0 && !profile->counted[i])
			ledger->counts[i] = NAN;
	ledger->counts[PERF_MEANS_CLOCK] =
		ledger->counts[PERF_MEANS_CYCLES] /
		counters_ratio(profile, &profile->tally, PERF_MEANS_CYCLES).value;
	if (profile->has_time)
		ledger->sample_ns = fraction(time->sum, time->samples);
}

struct ledger *ledger_of_profile(const struct profile *profile, const struct site_weight *weights)
{
	CLEANUP(freep) struct context *contexts = mem_zeroed(profile->sites.n, sizeof(*contexts));
	CLEANUP(freep)
	struct owner *owners = mem_zeroed(profile->all_components.n, sizeof(*owners));
	struct ledger *ledger = ledger_new();
	struct sharing sharing = { profile, weights, ledger, contexts, owners };

	ledger->program = find_program(profile);
	ledger->wall_ns = profile->wall_ns;
	ledger->weighed = weights;
	ledger->has_switches = profile->has_switches;
	ledger->has_kernel = profile->has_time;
	ledger->system_ns = profile->partial ? NAN : profile->system_ns;
	ledger->overhead_ns = profile->overhead_ns;
	add_machine(ledger, profile);
	add_counts(ledger, profile);
	share_out(&sharing);
	return ledger;
}
