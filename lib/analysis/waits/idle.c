/* A wait counts by its effect on the wall time. The rest of its time is idle. */
#include "lib/analysis/waits/model.h"
#include "lib/base/util.h"
#include "lib/profile/charge.h"

void idle_find(struct waits *waits, const struct profile *profile)
{
	CLEANUP(freep) double *blocked = mem_zeroed(profile->sites.n, sizeof(*blocked));

	waits->component_idle_ns = mem_zeroed(profile->all_components.n, sizeof(double));
	waits->edge_idle_ns = mem_zeroed(profile->all_edges.n, sizeof(double));
	vec_each(charge, &profile->charges)
		if (charge->state == BLOCKED)
			blocked[charge->context->index] += charge->ns;
	vec_each(charge, &profile->charges) {
		if (charge->state != BLOCKED || !(charge->ns > 0))
			continue;

		/* Time blocked that no wait accounts for is not known to be idle. */
		struct site_waits *site = &waits->sites[charge->context->index];
		double blocked_ns = blocked[charge->context->index];
		double idle_ns =
			fmax(0, fmin(blocked_ns, site->waited_ns) - site->blocked_wall_ns) *
			charge->ns / blocked_ns;

		site->idle_share = idle_ns / charge->ns;
		waits->idle_ns += idle_ns;
		waits->component_idle_ns[charge->function->component->index] += idle_ns;
		if (charge->call->edge)
			waits->edge_idle_ns[charge->call->edge->index] += idle_ns;
	}
}
