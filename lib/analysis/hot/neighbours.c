#include "lib/analysis/hot/neighbours.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

struct search {
	struct neighbours *neighbours;
	const char *wanted;
	struct index *verdicts, *found;
};

static bool is_wanted(struct search *search, const struct spot *spot)
{
	void **verdict = index_pair_slot(&search->verdicts, spot->function, NULL);

	*verdict = *verdict
			   ?: function_is_named(spot->function, search->wanted) ? (void *)search
										: verdict;
	return *verdict == search;
}

static void add_to(struct search *search, neighbour_list *list, struct spot spot,
		   const struct charge *charge)
{
	const uintptr_t key[] = { (uintptr_t)list, (uintptr_t)spot.function,
				  (uintptr_t)spot.component, (uintptr_t)spot.file, spot.line };
	void **slot = index_slot(&search->found, key, sizeof(key));
	struct neighbour *neighbour = *slot;

	if (!neighbour) {
		*slot = *vec_add(list) = neighbour = NEW(struct neighbour);
		neighbour->spot = spot;
	}
	if (neighbour->last == charge)
		return;
	neighbour->last = charge;
	neighbour->total_ns += charge->ns;
	neighbour->off_cpu_ns += charge->state >= BLOCKED ? charge->ns : 0;
}

static void add_charge(struct search *search, const struct charge *charge, const spot_list *path)
{
	struct neighbours *all = search->neighbours;
	bool found = false;

	vec_each(spot, path) {
		if (!is_wanted(search, spot))
			continue;
		found = true;
		if (spot == path->at)
			all->self_ns += charge->ns;
		else
			add_to(search, &all->callees,
			       (struct spot){ spot[-1].function, spot[-1].component, spot->file,
					      spot->line, spot[-1].interpreted },
			       charge);
		if (spot + 1 == path->at + path->n)
			all->no_caller_ns += charge->ns;
		else
			add_to(search, &all->callers, spot[1], charge);
	}
	all->total_ns += found ? charge->ns : 0;
	all->off_cpu_ns += found && charge->state >= BLOCKED ? charge->ns : 0;
}

/* They count only for a function of the kernel: any other is taken to do its work there itself. */
static void add_kernel_frames(struct search *search, const struct charge *charge, spot_list *path)
{
	spot_list whole = { 0 };
	bool found = false;

	for (const struct stack *at = charge->kernel_stack; at && stack_in_kernel(at);
	     at = at->caller) {
		*vec_add(&whole) =
			(struct spot){ stack_function(at)->name, .component = stack_component(at) };
		found |= is_wanted(search, &whole.at[whole.n - 1]);
	}
	if (found) {
		vec_each(spot, path)
			*vec_add(&whole) = *spot;
		SWAP(*path, whole);
	}
	vec_free(&whole);
}

void neighbours_init(struct neighbours *neighbours, const struct profile *profile,
		     const char *wanted)
{
	struct search search = { neighbours, .wanted = wanted };
	spot_list path = { 0 };

	*neighbours = (struct neighbours){ 0 };
	vec_each(charge, &profile->charges) {
		path_of_charge(charge, &path);
		add_kernel_frames(&search, charge, &path);
		if (charge->function->component != profile->shim)
			add_charge(&search, charge, &path);
	}
	vec_free(&path);
	index_free(&search.verdicts, NULL);
	index_free(&search.found, NULL);
}

void neighbours_release(struct neighbours *neighbours)
{
	profile_each(caller, &neighbours->callers)
		free(caller);
	profile_each(callee, &neighbours->callees)
		free(callee);
	vec_free(&neighbours->callers);
	vec_free(&neighbours->callees);
}
