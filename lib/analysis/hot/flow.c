#include "lib/analysis/hot/flow.h"

#include "lib/base/hashmap.h"

/* NAN only if both are. */
static double sum_of_known(double a, double b)
{
	return isnan(a) ? b : a + or_zero(b);
}

struct flow *flows_of(const struct profile *profile, size_t *count)
{
	struct flow *flows = mem_zeroed(profile->edges.n, sizeof(*flows));
	struct index *pairs = NULL;

	*count = 0;
	profile_each(edge, &profile->edges) {
		void **slot = index_pair_slot(&pairs, edge->caller, edge->callee);

		if (!*slot) {
			flows[*count] = (struct flow){ .dearest = edge,
						       .total_ns = NAN,
						       .self_ns = NAN,
						       .timing = edge->timing };
			*slot = &flows[(*count)++];
		}

		struct flow *flow = *slot;

		flow->functions++;
		flow->count += edge->figures.count;
		flow->total_ns = sum_of_known(flow->total_ns, edge->figures.total_ns);
		flow->self_ns = sum_of_known(flow->self_ns, edge->figures.self_ns);
		if (flow->timing != edge->timing)
			flow->timing = TIMING_ESTIMATED;
	}
	index_free(&pairs, NULL);
	return flows;
}
