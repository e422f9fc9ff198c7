#include "lib/analysis/hot/callers.h"

#include "lib/base/hashmap.h"

struct caller *callers_of(const struct profile *profile, const struct component *callee,
			  size_t *count)
{
	struct caller *callers = mem_zeroed(profile->sites.n, sizeof(*callers));
	struct index *pairs = NULL;

	*count = 0;
	profile_each(site, &profile->sites) {
		if (!site->edge || (callee && site->callee != callee) || site->count <= 0)
			continue;

		void **slot = index_pair_slot(&pairs, site->edge, site->function);

		if (!*slot) {
			callers[*count] = (struct caller){
				.edge = site->edge,
				.function = site->function,
				.counted = site->edge->figures.represented <= 0,
			};
			*slot = &callers[(*count)++];
		}

		struct caller *caller = *slot;

		caller->count += site->count;
		caller->total_ns += site->figures.total_ns;
	}
	index_free(&pairs, NULL);
	return callers;
}
