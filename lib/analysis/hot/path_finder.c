#include "lib/analysis/hot/path_finder.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* The time that a site, edge, function or component has through one line of the user's own. */
struct ballot {
	double ns;
	const struct charge *longest;
};

static void vote(struct path_finder *finder, const void *subject, const struct spot *own,
		 const struct charge *charge)
{
	const uintptr_t key[] = { (uintptr_t)subject, charge->state == BLOCKED,
				  own ? (uintptr_t)own->function : 0, own ? own->line : 0 };
	void **slot = index_slot(&finder->ballots, key, sizeof(key));
	const struct ballot **leader =
		(const struct ballot **)index_slot(&finder->leaders, key, 2 * sizeof(*key));
	struct ballot *ballot = *slot = *slot ?: NEW(struct ballot);

	ballot->ns += charge->ns;
	if (!ballot->longest || charge->ns > ballot->longest->ns)
		ballot->longest = charge;
	if (!*leader || ballot->ns > (*leader)->ns)
		*leader = ballot;
}

void path_finder_init_at(struct path_finder *finder, const struct profile *profile,
			 const struct site *site)
{
	spot_list path = { 0 };

	*finder = (struct path_finder){ .profile = profile };
	vec_each(charge, &profile->charges) {
		if (charge->function->component == profile->shim || !(charge->ns > 0) ||
		    (site && charge->call != site))
			continue;
		path_of_charge(charge, &path);

		const struct spot *own = path_own_spot(&path);

		vote(finder, charge->function, own, charge);
		vote(finder, charge->function->component, own, charge);
		if (charge->call)
			vote(finder, charge->call, own, charge);
		if (charge->call && charge->call->edge)
			vote(finder, charge->call->edge, own, charge);
	}
	vec_free(&path);
}

void path_finder_init(struct path_finder *finder, const struct profile *profile)
{
	path_finder_init_at(finder, profile, NULL);
}

void path_finder_release(struct path_finder *finder)
{
	index_free(&finder->ballots, free);
	index_free(&finder->leaders, NULL);
}

/* A wait that only spins, and work that only waits, have their time under the other heading. */
static void get(const struct path_finder *finder, const void *subject, bool blocked,
		spot_list *path)
{
	const uintptr_t key[] = { (uintptr_t)subject, blocked },
			other[] = { (uintptr_t)subject, !blocked };
	const struct ballot *leader = index_find(finder->leaders, key, sizeof(key))
					      ?: index_find(finder->leaders, other, sizeof(other));

	path->n = 0;
	if (leader)
		path_of_charge(leader->longest, path);
}

void path_finder_get(const struct path_finder *finder, const char *caller, const char *component,
		     const char *function, bool blocked, spot_list *path)
{
	const struct profile *profile = finder->profile;
	const struct component *callee = profile_find_component(profile, component);
	const struct component *from = caller ? profile_find_component(profile, caller) : NULL;
	const void *subject = callee;

	if (callee && function)
		subject = (from ? (void *)profile_find_edge(profile, from, callee, function) : NULL)
				  ?: profile_find_function(profile, callee, function);
	get(finder, subject, blocked, path);
}

void path_finder_at(const struct path_finder *finder, const struct site *site, bool blocked,
		    spot_list *path)
{
	get(finder, site, blocked, path);
}
