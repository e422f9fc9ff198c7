#include "lib/analysis/hot/energy.h"

#include "lib/analysis/pairs/pairing.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/timeline.h"

double energy_of_run(const struct run *run)
{
	double joules = 0;

	vec_each(interval, &run->timeline->intervals)
		joules += interval->joules *
			  timeline_share(run, interval->start_ns, interval->end_ns, 0);
	return joules > 0 ? joules : NAN;
}

/* The ranks on one host all read the same counters. */
double energy_of_profile(const struct profile *profile)
{
	struct index *hosts = NULL;
	double joules = 0;

	if (profile->some_threads || pairing_ran_together(profile))
		return NAN;
	profile_each(run, &profile->selected) {
		CLEANUP(freep)
		char *key =
			mem_format("%zu %s", run->number, run->part ? run->part->host ?: "" : "");
		void **slot = index_slot(&hosts, key, strlen(key));
		double *most = *slot = *slot ?: NEW(double), own = energy_of_run(run);

		joules += own <= *most ? 0 : own - *most;
		*most = fmax(*most, own);
	}
	index_free(&hosts, free);
	return joules > 0 ? joules / (double)profile->selected_runs : NAN;
}

struct energy energy_measure(const struct profile *profile)
{
	double joules = energy_of_profile(profile), all_ns = 0;

	profile_each(component, &profile->components)
		all_ns += component->on_cpu_ns;
	return (struct energy){ joules, joules / all_ns };
}
