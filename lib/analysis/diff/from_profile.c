/* A ledger is a profile's charges, summed by the deepest call or else by the code that ran. */
#include "lib/analysis/devices/devices.h"
#include "lib/analysis/diff/work.h"
#include "lib/analysis/hot/counters.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/charge.h"

struct summing {
	const struct profile *profile;
	const struct site_weight *weights;
	struct ledger *ledger;
	struct index *entries; /* by what decides them, since finding one by name is slow */
	spot_list path;
};

static void add_tally(const struct profile *profile, struct entry *entry, const struct tally *tally)
{
	if (profile->counted[PERF_MEANS_CYCLES] && tally && !entry->tally)
		tally_merge(tally_needed(&entry->tally), tally);
}

static struct entry *entry_of_site(struct summing *s, const struct site *site)
{
	struct entry **slot = (struct entry **)index_pair_slot(
		&s->entries, site->edge ?: (void *)site->callee, s);

	if (!*slot) {
		*slot = ledger_site_entry(s->ledger, site);
		add_tally(s->profile, *slot,
			  site->edge ? site->edge->figures.tally : &site->callee->tally);
	}
	return *slot;
}

/* A library's code that a pointer led to has the component that it interrupted for a caller. */
static struct entry *entry_of_code(struct summing *s, const struct charge *charge)
{
	const struct function *function = charge->function;
	const struct component *component = function->component;
	bool jit = !strcmp(component->name, COMPONENT_JIT);
	const struct component *caller =
		charge->call && !component->executable && !jit ? charge->call->callee : NULL;
	struct entry **slot = (struct entry **)index_pair_slot(
		&s->entries, jit ? (const void *)function : component, caller);

	if (!*slot) {
		*slot = ledger_entry(s->ledger, caller ? caller->name : NULL, component->name,
				     jit && function != component->unknown ? function->name : NULL);
		(*slot)->executable |= component->executable;
		add_tally(s->profile, *slot, jit ? &function->tally : &component->tally);
	}
	return *slot;
}

/* A collector or a compiler is one entry, whichever threads it runs on and whatever it calls. */
static struct entry *entry_of_service(struct summing *s, const struct charge *charge,
				      enum reason reason)
{
	const struct component *owner = role_owner(charge->call, charge->stack);
	const char *name = reason == REASON_GC ? FUNCTION_COLLECTOR : FUNCTION_COMPILER;
	const uintptr_t key[] = { (uintptr_t)owner, reason };
	struct entry **slot = (struct entry **)index_slot(&s->entries, key, sizeof(key));

	if (!*slot) {
		*slot = ledger_entry(s->ledger, NULL, owner->name, name);
		(*slot)->executable = owner->executable;
		(*slot)->wait_kind = WAIT_CONDITION;
		(*slot)->reason = reason;
	}
	return *slot;
}

static void add_to_part(struct entry *part, const struct charge *charge, double ns)
{
	struct charge *longest = &part->longest[charge->state == BLOCKED];

	part->of[charge->state == BLOCKED     ? MEASURE_BLOCKED
		 : charge->state == PREEMPTED ? MEASURE_PREEMPTED
					      : MEASURE_CPU] += ns;
	if (!longest->function || charge->ns > longest->ns)
		*longest = *charge;
}

static void add_to_parts(struct summing *s, struct entry *entry, const struct charge *charge,
			 double ns)
{
	path_of_charge(charge, &s->path);
	add_to_part(entry, charge, 0);

	const struct spot *own = path_own_spot(&s->path);

	for (int by_line = 0; own && by_line < 2; by_line++) {
		const uintptr_t key[] = { (uintptr_t)entry, (uintptr_t)own->function,
					  by_line ? own->line : -1 };
		void **slot = index_slot(&s->entries, key, sizeof(key));

		entry = *slot = *slot ?: ledger_part(s->ledger, entry, own, by_line);
		add_to_part(entry, charge, ns);
	}
}

static void add_charge(struct summing *s, const struct charge *charge, struct entry *entry)
{
	struct site_weight weight = s->weights && charge->context
					    ? s->weights[charge->context->index]
					    : (struct site_weight){ .cpu = 1, .preempted = 1 };
	double ns = s->profile->has_calls || s->profile->has_time ? charge->ns : 0;
	double *of = entry->of;

	/* What a runtime's own threads cost is the time for which they stop the others. */
	if (entry->reason && charge->thread->role)
		weight.cpu = weight.serial = 0;
	/* How a driver waits is its own affair: the time goes to the call that the program made. */
	if (weight.outer && charge->state == BLOCKED) {
		struct entry *outer = entry_of_site(s, weight.outer);

		add_to_parts(s, outer, charge, weight.inner_share * ns);
		outer->of[MEASURE_BLOCKED] += weight.inner_share * ns;
		ns *= 1 - weight.inner_share;
	}
	add_to_parts(s, entry, charge, ns);
	of[MEASURE_FAULTS] += charge->faults;
	if (charge->state == BLOCKED) {
		of[MEASURE_BLOCKED] += ns;
		return;
	}
	if (charge->state == PREEMPTED) {
		of[MEASURE_PREEMPTED] += ns;
		of[MEASURE_PREEMPTED_WALL] += weight.preempted * ns;
		return;
	}
	of[MEASURE_CPU] += ns;
	of[MEASURE_KERNEL] += charge->state == IN_KERNEL ? ns : 0;
	of[MEASURE_CPU_WALL] += weight.cpu * ns;
	of[MEASURE_SERIAL] += weight.serial * ns;
	of[MEASURE_AWAITED] += weight.awaited * ns;
	if (!charge->sampled)
		return;
	/* What is left to its context is as uncertain. */
	of[MEASURE_SAMPLED] += ns;
	if (charge->context)
		entry_of_site(s, charge->context)->of[MEASURE_SAMPLED] += ns;
}

/* The model of waits has it at the same call, and so gives that its weight. */
static void add_spinning(struct summing *s, struct charge charge)
{
	const struct site *call = role_spinning_call(charge.context, charge.stack);
	enum wait_kind kind = role_spin_kind(charge.context, charge.stack);
	struct entry *entry = entry_of_site(s, call);

	entry->of[MEASURE_SPINNING] += charge.ns;
	if (kind != WAIT_NONE) {
		charge.state = BLOCKED;
		entry->wait_kind = kind;
	}
	add_charge(s, &charge, entry);
}

static void add_service(struct summing *s, const struct charge *charge, enum reason reason)
{
	struct entry *entry = entry_of_service(s, charge, reason);
	const struct site *site = charge->context;

	add_charge(s, charge, entry);
	if (charge->state == BLOCKED && s->weights && site && site->figures.blocked_ns > 0)
		entry->of[MEASURE_BLOCKED_WALL] +=
			charge->ns *
			fmin(1, s->weights[site->index].blocked_ns / site->figures.blocked_ns);
}

/* NULL if there is none. A driver that spins may be preempted within a call of its own. */
static const struct site *device_call_of(const struct summing *s, const struct charge *charge)
{
	if (!s->weights || !charge->context)
		return NULL;
	if (s->weights[charge->context->index].for_device)
		return charge->context;
	for (const struct stack *at = charge->stack; at && charge->state == PREEMPTED;
	     at = at->caller)
		if (at->location->site && s->weights[at->location->site->index].for_device)
			return at->location->site;
	return NULL;
}

/* Preemption is part of the wait too, but for the effect that it has in a driver's own calls. */
static void add_device_wait(struct summing *s, struct charge charge, const struct site *call)
{
	struct entry *entry = entry_of_site(s, call);

	if (charge.state == PREEMPTED && charge.context != call) {
		double late_ns = s->weights[charge.context->index].preempted * charge.ns;

		entry->of[MEASURE_PREEMPTED] += late_ns;
		entry->of[MEASURE_PREEMPTED_WALL] += late_ns;
		charge.ns -= late_ns;
	}
	charge.state = BLOCKED;
	add_charge(s, &charge, entry);
}

/* V8's builtins are in its file, but do for a method what its optimized code would do inline. */
static struct entry *entry_of_charge(struct summing *s, struct charge charge)
{
	const struct stack *frame = charge.stack;

	while (frame && frame->role == ROLE_STUB &&
	       strcmp(stack_component(frame)->name, COMPONENT_JIT) != 0)
		frame = frame->caller;
	if (frame && frame != charge.stack && frame->location->tier)
		charge.function = stack_function(frame);
	return charge_is_indirect(&charge) ? entry_of_code(s, &charge)
					   : entry_of_site(s, charge.call);
}

static void place_charge(struct summing *s, const struct charge *charge)
{
	enum reason reason = charge->state == PREEMPTED ? REASON_NONE
							: reason_of_role(charge_role(charge),
									 charge->state == BLOCKED);
	const struct site *device_call = device_call_of(s, charge);

	if (device_call)
		add_device_wait(s, *charge, device_call);
	else if ((reason == REASON_SPINNING && charge->context) ||
		 (charge->state == PREEMPTED && site_polls_for_a_message(charge->context)))
		add_spinning(s, *charge);
	else if (reason == REASON_GC || reason == REASON_WARM_UP)
		add_service(s, charge, reason);
	else
		add_charge(s, charge, entry_of_charge(s, *charge));
}

static void weigh_pauses(struct ledger *ledger)
{
	double collecting_ns = ledger->conduct.collecting_ns;

	profile_each(entry, &ledger->entries)
		if (entry->reason == REASON_GC && collecting_ns > 0)
			entry->of[MEASURE_CPU_WALL] =
				fmax(entry->of[MEASURE_CPU_WALL],
				     entry->of[MEASURE_CPU] *
					     fmin(1, ledger->conduct.paused_ns / collecting_ns));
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

static void add_site(struct summing *s, const struct site *site)
{
	struct entry *entry = entry_of_site(s, site);
	const struct site_weight *weight = s->weights ? &s->weights[site->index] : NULL;

	entry->of[MEASURE_CALLS] += site->edge ? site->figures.count : 0;
	entry->of[MEASURE_TOTAL] += site->edge ? or_zero(site->figures.total_ns) : 0;
	if (!weight)
		return;
	entry->of[MEASURE_BLOCKED_WALL] += weight->blocked_ns;
	entry->of[MEASURE_UNEVEN] += weight->uneven_ns;
	add_blame(entry, weight);
	entry->lateness = entry->lateness ?: weight->lateness;
	entry->transfers |= weight->transfers;
	if (weight->for_lock && !entry->wait_kind)
		entry->wait_kind = WAIT_LOCK;
}

static void add_launches(struct summing *s, const struct run *run)
{
	stint_list stints = { 0 };

	operations_lay(run, &stints);

	CLEANUP(freep) double *awaited_ns = devices_share_waits(run, &stints);

	vec_each(stint, &stints) {
		const struct operation *launch = stint->operation;
		void **slot = index_pair_slot(&s->entries, launch->function, &s->path);
		struct entry *entry = *slot = *slot ?: ledger_function(s->ledger, launch->function);
		double ns = awaited_ns[stint - stints.at] / (double)s->profile->selected_runs;

		entry->of[MEASURE_BLOCKED] += ns;
		if (ns > entry->longest[true].ns)
			entry->longest[true] = (struct charge){ .call = launch->site,
								.stack = launch->stack,
								.ns = ns };
	}
	vec_free(&stints);
}

static void add_entries(struct summing *s)
{
	const struct profile *profile = s->profile;

	profile_each(site, &profile->sites)
		if (site->callee != profile->shim &&
		    (site->figures.count > 0 || site->figures.context_ns > 0 || site->count > 0))
			add_site(s, site);
	vec_each(charge, &profile->charges)
		if (charge->function->component != profile->shim)
			place_charge(s, charge);
	profile_each(function, &profile->functions) {
		const struct component *component = function->component;

		if (function->sampled && function != component->unknown &&
		    component != profile->shim && strcmp(component->name, COMPONENT_JIT) != 0)
			ledger_function(s->ledger, function)->of[MEASURE_CPU] +=
				function->tally.of[PERF_MEANS_CLOCK].sum;
	}
	profile_each(run, &profile->selected)
		if (s->weights && !profile->selection.spans)
			add_launches(s, run);
	index_free(&s->entries, NULL);
	vec_free(&s->path);
}

/* The executable whose threads ran longest, which a wrapper script is not. */
static char *find_program(const struct profile *profile)
{
	CLEANUP(freep) double *ran = mem_zeroed(profile->all_components.n, sizeof(*ran));
	const struct component *best = NULL;

	profile_each(run, &profile->selected) {
		profile_each(thread, &run->threads) {
			const struct component *program =
				thread->process ? thread->process->executable : NULL;

			if (!program)
				continue;
			ran[program->index] += or_zero(thread->time_ns) -
					       or_zero(profile->has_switches ? thread->blocked_ns
									     : thread->waiting_ns);
			if (!best || ran[program->index] > ran[best->index])
				best = program;
		}
	}
	return best ? mem_string(best->name) : NULL;
}

static void add_machine(struct ledger *ledger, const struct profile *profile)
{
	double other_ns = 0;

	profile_each(run, &profile->selected) {
		const struct record_run_end *end = &run->end;
		double own_ns = 0;

		profile_each(thread, &run->threads)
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
		ledger->sample_ns = time->samples > 0 ? time->sum / time->samples : 0;
}

struct ledger *ledger_of_profile(const struct profile *profile, const struct site_weight *weights)
{
	struct ledger *ledger = ledger_new();

	ledger->program = find_program(profile);
	ledger->wall_ns = profile->wall_ns;
	ledger->weighed = weights;
	ledger->has_switches = profile->has_switches;
	ledger->has_kernel = profile->has_time;
	ledger->system_ns = profile->partial ? NAN : profile->system_ns;
	ledger->overhead_ns = profile->overhead_ns;
	add_machine(ledger, profile);
	add_counts(ledger, profile);
	work_measure(ledger, profile);
	conduct_measure(profile, &ledger->conduct);
	add_entries(&(struct summing){ profile, weights, .ledger = ledger });
	weigh_pauses(ledger);
	ledger_sum_methods(ledger);
	if (ledger->methods)
		add_tally(profile, ledger->methods,
			  &profile_find_component(profile, COMPONENT_JIT)->tally);
	return ledger;
}
