#include "lib/analysis/reasons/conduct.h"

#include "lib/analysis/reasons/stops.h"
#include "lib/base/util.h"
#include "lib/formats/recording/interpreted.h"

static bool has_role(const struct profile *profile, enum role role)
{
	return profile->roles & 1U << role;
}

static enum collector collector_of(const struct charge *charge)
{
	const struct component *owner = role_owner(charge->call, charge->stack);
	const struct stack *entry = charge->stack;

	if (charge->thread->role || !strncmp(owner->name, "libjvm.", strlen("libjvm.")))
		return COLLECTOR_JVM;
	if (component_is_python(owner))
		return COLLECTOR_CPYTHON;
	if (!entry)
		return COLLECTOR_UNKNOWN;
	while (entry->caller && role_collects(entry->caller->role))
		entry = entry->caller;
	if (!strncmp(stack_function(entry)->name, "runtime.", strlen("runtime.")))
		return COLLECTOR_GO;
	return strstr(stack_function(entry)->name, "2v8") ? COLLECTOR_V8 : COLLECTOR_UNKNOWN;
}

static void add_charges(const struct profile *profile, struct conduct *out)
{
	double longest_ns = 0;

	vec_each(charge, &profile->charges) {
		enum role role = charge_role(charge);

		if (role_collects(role) && charge->ns > longest_ns) {
			longest_ns = charge->ns;
			out->collector = collector_of(charge);
		}
		if (charge->state > IN_KERNEL || charge->function->component == profile->shim)
			continue;
		out->cpu_ns += charge->ns;
		out->collecting_ns += role_collects(role) ? charge->ns : 0;
		out->compiling_ns += role == ROLE_COMPILER ? charge->ns : 0;
		out->spinning_ns += role == ROLE_SPIN ? charge->ns : 0;
		if (role_tier(role, charge->stack))
			out->tier_ns[role_tier(role, charge->stack)] += charge->ns;
	}
}

static void rank_method(struct conduct *conduct, struct slow_method method)
{
	for (int i = 0; i < CONDUCT_METHODS; i++)
		if (method.ns > conduct->methods[i].ns)
			SWAP(method, conduct->methods[i]);
}

/* Charges do not tell when a sample was taken, and so not whether its method had been faster. */
static void add_methods(const struct profile *profile, struct conduct *out)
{
	CLEANUP(freep)
	struct slow_method *methods = mem_zeroed(profile->functions.n + 1, sizeof(*methods));

	each_interval(interval, run, profile) vec_each(sample, &interval->samples)
	{
		enum tier tier = sample->stack->location->tier;

		if (!sample->main || tier == TIER_UNKNOWN || tier == TIER_OPTIMIZED)
			continue;

		struct slow_method *method = &methods[stack_function(sample->stack)->index];
		double ns = sample_weight(sample) * profile->ns_per_weight *
			    stops_weight(profile, run, sample->thread, sample->time_ns);

		method->function = stack_function(sample->stack);
		method->stack = ns > 0 ? sample->stack : method->stack;
		method->ns += ns;
		method->interpreted_ns += tier == TIER_INTERPRETED ? ns : 0;
		out->fallen_ns += sample_has_fallen(profile, sample) ? ns : 0;
	}
	profile_each(function, &profile->functions)
		if (function->role == ROLE_COMPILED && strcmp(function->name, FUNCTION_UNREAD) != 0)
			rank_method(out, methods[function->index]);
}

static const struct record_compiler *first_stop(const struct run *run,
						const struct record_compiler *stop)
{
	const struct record_compiler *first = run->compilers.at;

	while (first->pid != stop->pid || first->state == COMPILER_RUNNING)
		first++;
	return first;
}

double conduct_cache_filled(const struct run *run, int64_t from_ns, int64_t to_ns)
{
	vec_each(stop, &run->compilers) {
		const struct record_compiler *next = stop + 1,
					     *end = run->compilers.at + run->compilers.n;

		if (stop->state == COMPILER_RUNNING || stop->time_ns >= to_ns)
			continue;
		while (next < end && (next->pid != stop->pid || next->state != COMPILER_RUNNING))
			next++;
		if (next == end || next->time_ns > from_ns)
			return (double)first_stop(run, stop)->time_ns - (double)run->start.start_ns;
	}
	return NAN;
}

static void add_compilers(const struct profile *profile, struct conduct *out)
{
	profile_each(run, &profile->selected) {
		double filled_ns = conduct_cache_filled(run, run->from_ns, run->to_ns);

		if (!out->cache_full && !isnan(filled_ns)) {
			out->cache_full = true;
			out->full_since_ns = filled_ns;
		}
	}
}

void conduct_measure(const struct profile *profile, struct conduct *out)
{
	*out = (struct conduct){ .measured = profile->has_calls || profile->has_time,
				 .sampled = profile->has_time };
	if (!out->measured)
		return;
	add_charges(profile, out);
	profile_each(run, &profile->selected)
		profile_each(thread, &run->threads)
			out->collector_unseen |= thread->role == ROLE_COLLECTOR &&
						 (!thread->selected || profile->selection.spans);
	add_compilers(profile, out);
	if (profile_find_component(profile, COMPONENT_JIT) && profile->has_time)
		add_methods(profile, out);
	if (has_role(profile, ROLE_PAUSE))
		stops_for_collector(profile, out);
	if (has_role(profile, ROLE_GIL))
		stops_for_gil(profile, out);
}

/* Adds `one`'s sums, times a factor, to those of `into`. */
static void add_sums(struct conduct *into, const struct conduct *one, double factor)
{
	into->cpu_ns += factor * one->cpu_ns;
	into->collecting_ns += factor * one->collecting_ns;
	into->compiling_ns += factor * one->compiling_ns;
	into->spinning_ns += factor * one->spinning_ns;
	into->fallen_ns += factor * one->fallen_ns;
	into->paused_ns += factor * one->paused_ns;
	into->gil_ns += factor * one->gil_ns;
	for (int i = 0; i < TIERS; i++)
		into->tier_ns[i] += factor * one->tier_ns[i];
}

void conduct_scale(struct conduct *conduct, double factor)
{
	const struct conduct whole = *conduct;

	add_sums(conduct, &whole, factor - 1);
	for (int i = 0; i < CONDUCT_METHODS; i++) {
		conduct->methods[i].ns *= factor;
		conduct->methods[i].interpreted_ns *= factor;
	}
}

static void mix_method(struct conduct *mean, struct slow_method method, double share)
{
	struct slow_method *end = mean->methods + CONDUCT_METHODS;

	method.ns *= share;
	method.interpreted_ns *= share;
	for (struct slow_method *known = mean->methods; known < end; known++) {
		if (known->function != method.function)
			continue;
		method.ns += known->ns;
		method.interpreted_ns += known->interpreted_ns;
		memmove(known, known + 1, (end - known - 1) * sizeof(*known));
		end[-1] = (struct slow_method){ 0 };
		break;
	}
	rank_method(mean, method);
}

void conduct_mix(struct conduct *mean, const struct conduct *one, double share)
{
	/* The threads and the line are those of one that is above the mean of the earlier ones. */
	if (one->gil_ns > mean->gil_ns) {
		mean->gil_waiters = one->gil_waiters;
		memcpy(mean->longest_waiters, one->longest_waiters, sizeof(one->longest_waiters));
		mean->gil_holder = one->gil_holder;
		mean->holder_share = one->holder_share;
	}
	if (one->cache_full && !mean->cache_full)
		mean->full_since_ns = one->full_since_ns;
	mean->measured |= one->measured;
	mean->collector_unseen |= one->collector_unseen;
	mean->sampled |= one->sampled;
	mean->cache_full |= one->cache_full;
	mean->collector = mean->collector ?: one->collector;
	mean->longest_pause_ns = fmax(mean->longest_pause_ns, one->longest_pause_ns);
	add_sums(mean, one, share);
	for (int i = 0; i < CONDUCT_METHODS && one->methods[i].function; i++)
		mix_method(mean, one->methods[i], share);
}
