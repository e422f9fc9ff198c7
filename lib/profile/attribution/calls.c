/*
 * Finds the call that each sample was in. Its context is known, but it may have been in an untimed
 * call within that. A return address on its stack tells which; without one, the name of its
 * function does; and failing that, the calls that lack samples for their estimates share it.
 */
#include "lib/base/util.h"
#include "lib/profile/attribution/attribution.h"

static bool is_guest(const struct attribution *attribution, const struct site *site)
{
	return site && site->edge && guest_at(attribution, site)->site;
}

static void list_guests(struct attribution *attribution)
{
	each_stay(stay, attribution) if (stay->site && stay->site->edge)
		guest_at(attribution, stay->site)
			->calls += stay->sum.count - stay->sum.timed;
	each_stay(stay, attribution)
	{
		if (!stay->site || !stay->site->edge)
			continue;

		struct guest *guest = guest_at(attribution, stay->site);
		double calls = stay->sum.represented > 0 ? stay->sum.represented : 0.5;

		guest->estimated_ns += stay_guest_ns(stay);
		guest->brief_ns += stay_life->sampled ? 0 : stay_guest_ns(stay);
		guest->sampled_ns = guest->brief_ns;
		guest->caught_ns += stay->sum.preempted_ns;
		if ((guest->calls >= 1 || stay_guest_ns(stay) > 0) && calls > guest->most_calls) {
			guest->site = stay->site;
			guest->most_calls = calls;
		}
	}
}

/* The outermost frame of the innermost run of frames in one component. */
static const struct stack *entry_of(const struct stack *stack)
{
	while (stack->caller && stack_component(stack->caller) == stack_component(stack))
		stack = stack->caller;
	return stack;
}

/* A timed call that a stack shows inside the context is one that the sample caught at its edge. */
static bool follow_stack(const struct attribution *attribution, const struct stay *stay,
			 struct hit *hit)
{
	for (const struct stack *at = entry_of(hit->stack); at->caller; at = entry_of(at->caller)) {
		struct site *site = at->caller->location->site;

		if (!site || site->callee != stack_component(at))
			continue;
		if (site->edge != stay->site->edge && !is_guest(attribution, site))
			continue;
		hit->call = site->edge == stay->site->edge ? stay->site : site;
		hit->entry = at;
		return at == entry_of(hit->stack);
	}
	return false;
}

/* Whether the stack shows the code's caller, at a place that calls no other object. */
static bool came_by_pointer(const struct hit *hit)
{
	const struct stack *entry = entry_of(hit->stack);

	return entry->caller && !entry->caller->location->site;
}

/* `entered` has, by a function's index, the guest that is known to begin in it. */
static void follow_name(const struct stay *stay, struct hit *hit, struct site *const *entered)
{
	const struct stack *entry = entry_of(hit->stack);
	struct site *site = entered[stack_function(entry)->index];

	hit->homeless = false;
	if (site && site->edge == stay->site->edge) {
		hit->call = stay->site;
		hit->entry = entry;
	} else if (site && (!stay->site->edge || stay_hosted_ns(stay) > 0 ||
			    stack_component(entry) != stay->site->callee)) {
		hit->call = site;
		hit->entry = entry;
	} else {
		hit->homeless = !hit_is_guest(stay, hit) && !came_by_pointer(hit);
	}
}

static void follow_stacks(struct attribution *attribution, struct site **entered)
{
	each_stay(stay, attribution)
	{
		if (!stay->site || stay_is_unseen(stay))
			continue;
		profile_each(hit, &stay->hits) {
			if (stack_component(hit->stack) == attribution->profile->shim)
				continue;
			hit->homeless = !follow_stack(attribution, stay, hit);
			if (!hit->homeless && is_guest(attribution, hit->call) &&
			    !entered[stack_function(hit->entry)->index] &&
			    stack_function(hit->entry) != hit->call->callee->unknown)
				entered[stack_function(hit->entry)->index] =
					guest_at(attribution, hit->call)->site;
		}
	}
}

/* Of one component: its guests, and how far their samples fall short of their estimates. */
struct pool {
	VEC(struct guest *) guests;
	size_t next;
	double lacking_ns, homeless_ns, estimated_ns, dealt_ns;
};

static bool may_be_dealt(const struct stay *stay, const struct hit *hit, bool foreign)
{
	return hit->homeless && stay_hosted_ns(stay) > 0 && hit->clock.sum > 0 &&
	       (stack_component(hit->stack) != stay->site->callee) == foreign;
}

/* Splits off the hit's share of what the guests get. Only time is dealt, not counters. */
static void deal(struct pool *pool, struct stay *stay, struct hit *hit)
{
	double left_ns = hit->clock.sum * pool->dealt_ns / pool->homeless_ns;

	while (pool->next < pool->guests.n && left_ns > 0 && hit->clock.sum > 0) {
		struct guest *guest = pool->guests.at[pool->next];
		double ns = fmin(left_ns, guest->lacking_ns), share = fmin(1, ns / hit->clock.sum);
		struct hit *part = *vec_add(&stay->hits) = NEW(struct hit);

		*part = (struct hit){ hit->stack, guest->site, .clock = hit->clock };
		counter_scale_samples(&part->clock, share);
		counter_scale_samples(&hit->clock, 1 - share);
		guest->sampled_ns += part->clock.sum;
		guest->lacking_ns -= ns;
		left_ns -= ns;
		pool->next += guest->lacking_ns <= 0;
	}
}

static void fill_pools(const struct attribution *attribution, struct pool *pools, bool foreign)
{
	const struct profile *profile = attribution->profile;

	profile_each(edge, &profile->all_edges) {
		struct guest *guest = &attribution->guests[edge->index];
		struct pool *pool = &pools[edge->callee->index];

		guest->lacking_ns = fmax(0, guest->estimated_ns - guest->sampled_ns);
		pool->estimated_ns += guest->estimated_ns;
		pool->lacking_ns += guest->lacking_ns;
		if (guest->lacking_ns > 0)
			*vec_add(&pool->guests) = guest;
	}
	each_stay(stay, attribution)
		profile_each(hit, &stay->hits) if (may_be_dealt(stay, hit, foreign))
			pools[stack_component(hit->stack)->index]
				.homeless_ns += hit->clock.sum;
}

/*
 * Each guest gets its share of the homeless samples. More than chance allows beyond the estimates
 * is other code, which a pointer led to.
 */
static void deal_homeless(struct attribution *attribution, bool foreign)
{
	size_t count = attribution->profile->all_components.n;
	CLEANUP(freep) struct pool *pools = mem_zeroed(count, sizeof(*pools));

	fill_pools(attribution, pools, foreign);
	for (struct pool *pool = pools; pool < pools + count; pool++) {
		double room_ns = foreign ? chance(attribution, pool->estimated_ns) : 0;

		pool->dealt_ns = pool->homeless_ns <= pool->lacking_ns + room_ns ? pool->homeless_ns
										 : pool->lacking_ns;

		profile_each(guest, &pool->guests)
			guest->lacking_ns *= pool->dealt_ns / pool->lacking_ns;
	}
	each_stay(stay, attribution) for (size_t i = 0, hits = stay->hits.n; i < hits;
					  i++) if (may_be_dealt(stay, stay->hits.at[i], foreign))
		deal(&pools[stack_component(stay->hits.at[i]->stack)->index], stay,
		     stay->hits.at[i]);
	for (struct pool *pool = pools; pool < pools + count; pool++)
		vec_free(&pool->guests);
}

/*
 * Only the clock's samples have callers, which are costly to copy. Any other is given those
 * that the clock saw most for its function in that context.
 */
static void lend_callers(struct profile *profile, struct stay *stay, const struct hit **usual)
{
	profile_each(hit, &stay->hits) {
		const struct hit **best = &usual[stack_function(hit->stack)->index];

		if (stack_has_callers(hit->stack) &&
		    (!*best || hit->clock.sum > (*best)->clock.sum))
			*best = hit;
	}
	profile_each(hit, &stay->hits) {
		const struct hit *lender = usual[stack_function(hit->stack)->index];

		if (lender && !stack_has_callers(hit->stack) && hit->clock.samples == 0)
			hit->stack = profile_stack(profile, lender->stack->caller,
						   hit->stack->location, REACH_UNKNOWN);
	}
	profile_each(hit, &stay->hits)
		usual[stack_function(hit->stack)->index] = NULL;
}

static void find_paths(struct attribution *attribution)
{
	CLEANUP(freep) double *most = mem_zeroed(attribution->profile->sites.n, sizeof(*most));

	each_stay(stay, attribution)
	{
		profile_each(hit, &stay->hits) {
			double weight = 1 + hit_seen_ns(hit);

			if (stack_has_callers(hit->entry) && weight > most[hit->call->index]) {
				most[hit->call->index] = weight;
				attribution->paths[hit->call->index] = hit->entry;
			}
		}
	}
}

void find_calls(struct attribution *attribution)
{
	struct profile *profile = attribution->profile;
	CLEANUP(freep)
	const struct hit **usual = mem_zeroed(profile->functions.n, sizeof(const struct hit *));
	CLEANUP(freep)
	struct site **entered = mem_zeroed(profile->functions.n, sizeof(struct site *));

	each_stay(stay, attribution) lend_callers(profile, stay, usual);
	list_guests(attribution);
	profile_each(edge, &profile->all_edges) {
		struct guest *guest = &attribution->guests[edge->index];
		struct site **known = &entered[edge->function->index];

		if (guest->site && (!*known || guest_at(attribution, *known)->calls < guest->calls))
			*known = guest->site;
	}
	follow_stacks(attribution, entered);
	each_stay(stay, attribution)
	{
		profile_each(hit, &stay->hits) {
			if (hit->homeless)
				follow_name(stay, hit, entered);
			if (hit_is_guest(stay, hit) && profile->has_time)
				guest_at(attribution, hit->call)->sampled_ns += hit->clock.sum;
		}
	}
	if (profile->has_time) {
		deal_homeless(attribution, true);
		deal_homeless(attribution, false);
	}
	find_paths(attribution);
}
