#include "lib/profile/attribution/attribution.h"

void attribution_run(struct attribution *attribution)
{
	const struct profile *profile = attribution->profile;

	attribution->guests = mem_zeroed(profile->all_edges.n, sizeof(*attribution->guests));
	attribution->paths = mem_zeroed(profile->sites.n, sizeof(const struct stack *));
	gather_stays(attribution);
	profile_each(life, &attribution->lives)
		cover_off_cpu(attribution, life);
	find_calls(attribution);
	weigh_overhead(attribution);
	if (profile->has_time)
		find_kernel_time(attribution);
	weigh_guests(attribution);
	each_stay(stay, attribution) place_hits(attribution, stay);
	profile_each(life, &attribution->lives)
		charge_life(attribution, life);
}

void attribution_release(struct attribution *attribution)
{
	profile_each(life, &attribution->lives) {
		profile_each(stay, &life->stays) {
			profile_each(hit, &stay->hits) {
				profile_each(part, &hit->in_kernel)
					free(part);
				vec_free(&hit->in_kernel);
				free(hit->others);
				free(hit);
			}
			vec_free(&stay->hits);
			free(stay);
		}
		vec_free(&life->stays);
		free(life);
	}
	vec_free(&attribution->lives);
	free(attribution->guests);
	free(attribution->paths);
}
