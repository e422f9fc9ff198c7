#include "lib/analysis/hot/hot_paths.h"

#include "lib/analysis/hot/process_labels.h"
#include "lib/analysis/waits/waits.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

struct member {
	const struct charge *charge;
	double ns;
	spot_list path; /* once its function is chosen */
	size_t own;
};

/* The charges of one function. */
struct group {
	VEC(struct member) members;
	double ns;
	size_t order;
};

/* Time outside every known function points nowhere. */
static const struct spot *anchor_of(const spot_list *path)
{
	return path_own_spot(path) ?: path->at->function ? path->at : NULL;
}

static const struct spot *spot_at(const struct member *member, ptrdiff_t step)
{
	size_t at = member->own + step;

	return at < member->path.n ? &member->path.at[at] : NULL;
}

/* Narrows the members to those with the commonest frame `step` outwards from their own. */
static const struct spot *narrow(struct group *group, ptrdiff_t step, bool by_line, double least_ns)
{
	struct index *sums = NULL;
	struct spot best = { 0 };
	double best_ns = 0;
	size_t kept = 0;

	vec_each(member, &group->members) {
		const struct spot *spot = spot_at(member, step);
		const uintptr_t key[] = { spot ? (uintptr_t)spot->function : 0,
					  spot ? (uintptr_t)spot->component : 0,
					  spot && by_line ? spot->line : 0 };
		void **slot = index_slot(&sums, key, sizeof(key));
		double *sum = *slot = *slot ?: NEW(double);

		*sum += member->ns;
		if (spot && *sum > best_ns) {
			best = *spot;
			best_ns = *sum;
		}
	}
	index_free(&sums, free);
	if (best_ns <= least_ns)
		return NULL;
	vec_each(member, &group->members) {
		const struct spot *spot = spot_at(member, step);

		if (spot && spot->function == best.function && spot->component == best.component &&
		    (!by_line || spot->line == best.line))
			group->members.at[kept++] = *member;
		else
			vec_free(&member->path);
	}
	group->members.n = kept;
	group->ns = best_ns;
	return spot_at(group->members.at, step);
}

static enum thread_state commonest_state(const struct group *group)
{
	double times[PREEMPTED + 1] = { 0 };

	vec_each(member, &group->members)
		times[member->charge->state] += member->ns;
	for (enum thread_state state = IN_USER_CODE; state <= PREEMPTED; state++)
		if (times[state] > group->ns / 2)
			return state;
	return IN_USER_CODE;
}

static void find_kernel_function(const struct group *group, struct hot_path *hot)
{
	VEC(const struct function *) chain = { 0 };
	struct index *sums = NULL;
	double running_ns = 0;
	size_t deepest = 0;

	vec_each(member, &group->members)
		running_ns += member->charge->state <= IN_KERNEL ? member->ns : 0;
	vec_each(member, &group->members) {
		chain.n = 0;
		for (const struct stack *at = member->charge->kernel_stack;
		     at && stack_in_kernel(at); at = at->caller)
			if (stack_function(at) != stack_component(at)->unknown)
				*vec_add(&chain) = stack_function(at);
		for (size_t i = 0; i < chain.n; i++) {
			size_t depth = chain.n - i;
			void **slot = index_pair_slot(&sums, chain.at[i], (const void *)depth);
			double *sum = *slot = *slot ?: NEW(double);

			*sum += member->ns;
			if (*sum > running_ns / 2 && depth > deepest) {
				hot->in_kernel = chain.at[i];
				deepest = depth;
			}
		}
	}
	index_free(&sums, free);
	vec_free(&chain);
}

/* A frame is on the path while it holds most of the line's time. */
static struct hot_path follow(struct group *group)
{
	struct hot_path hot = { .function_ns = group->ns };
	const struct spot *spot;

	vec_each(member, &group->members) {
		path_of_charge(member->charge, &member->path);
		member->own = anchor_of(&member->path) - member->path.at;
	}
	*vec_add(&hot.path) = *narrow(group, 0, true, 0);
	for (double half_ns = group->ns / 2;
	     (spot = narrow(group, -(ptrdiff_t)hot.path.n, false, half_ns));)
		*vec_add(&hot.path) = *spot;
	for (size_t i = 0; i < hot.path.n / 2; i++)
		SWAP(hot.path.at[i], hot.path.at[hot.path.n - 1 - i]);
	hot.own = hot.path.n - 1;
	hot.path_ns = group->ns;
	hot.state = commonest_state(group);
	find_kernel_function(group, &hot);
	while ((spot = narrow(group, (ptrdiff_t)(hot.path.n - hot.own), true, hot.path_ns / 2)))
		*vec_add(&hot.path) = *spot;
	hot.callers_ns = group->ns;
	vec_each(member, &group->members)
		vec_free(&member->path);
	return hot;
}

static int longer(const void *first, const void *second)
{
	const struct group *a = *(struct group *const *)first, *b = *(struct group *const *)second;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->order, b->order);
}

static void find_trunk(struct hot_paths *paths, const struct profile *profile,
		       const struct waits *waits)
{
	twig_list twigs = { 0 };

	vec_each(charge, &profile->charges)
		*vec_add(&twigs) = (struct twig){ charge->stack, waits_weight_ns(waits, charge) };
	paths->trunk = trunk_find(&twigs, paths->total_ns / 2);
	vec_free(&twigs);
}

static void find_process(struct hot_paths *paths, const struct profile *profile,
			 const struct waits *waits)
{
	CLEANUP(freep) double *times = mem_zeroed(profile->processes.n + 1, sizeof(*times));

	vec_each(charge, &profile->charges)
		if (charge->thread->process)
			times[charge->thread->process->index] += waits_weight_ns(waits, charge);
	paths->process = process_with_most(profile, times);
}

void hot_paths_init(struct hot_paths *paths, const struct profile *profile,
		    const struct waits *waits, size_t wanted)
{
	VEC(struct group *) groups = { 0 };
	struct index *index = NULL;
	spot_list path = { 0 };

	*paths = (struct hot_paths){ 0 };
	vec_each(charge, &profile->charges) {
		double ns = waits_weight_ns(waits, charge);

		if (charge->function->component == profile->shim || !(ns > 0))
			continue;
		paths->total_ns += ns;
		path_of_charge(charge, &path);

		const struct spot *anchor = anchor_of(&path);
		struct group **group = anchor ? (struct group **)index_pair_slot(
							&index, anchor->function, anchor->component)
					      : NULL;

		if (!group)
			continue;
		if (!*group) {
			*group = *vec_add(&groups) = NEW(struct group);
			(*group)->order = groups.n;
		}
		(*group)->ns += ns;
		*vec_add(&(*group)->members) = (struct member){ charge, .ns = ns };
	}
	vec_sort(&groups, longer);
	profile_each(group, &groups) {
		if (paths->list.n < wanted)
			*vec_add(&paths->list) = follow(group);
		vec_free(&group->members);
	}
	find_trunk(paths, profile, waits);
	find_process(paths, profile, waits);
	index_free(&index, free);
	vec_free(&groups);
	vec_free(&path);
}

void hot_paths_release(struct hot_paths *paths)
{
	vec_each(hot, &paths->list)
		vec_free(&hot->path);
	vec_free(&paths->list);
	free(paths->process);
}
