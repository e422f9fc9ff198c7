#include "lib/analysis/diff/service.h"

#include <sys/param.h>

#include "lib/analysis/diff/weigh.h"
#include "lib/analysis/requests/requests.h"
#include "lib/analysis/waits/waits.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"

static bool serves(const struct thread *thread, const void *servers)
{
	return !servers ||
	       index_find((struct index *)servers, &thread->index, sizeof(thread->index));
}

static void add_server(struct index **servers, const struct thread *thread)
{
	if (thread)
		*index_slot(servers, &thread->index, sizeof(thread->index)) = (void *)thread;
}

/* From the start of the first request to the end of the last, in the threads that serve. */
static void select_service(struct profile *profile)
{
	struct selection selection = { INT64_MAX, .run = profile->selection.run, serves };
	struct index *servers = NULL;

	profile_each(part, &profile->selected) {
		int64_t origin_ns = add_saturating(part->start.start_ns, -part->offset_ns);

		vec_each(iteration, &part->timeline->iterations) {
			const struct record_iteration *record = &iteration->record;

			selection.from_ns =
				MIN(selection.from_ns,
				    MAX(0, add_saturating(record->start_ns, -origin_ns)));
			selection.to_ns =
				MAX(selection.to_ns, add_saturating(record->end_ns, -origin_ns));
			add_server(&servers, iteration->thread);
		}
		vec_each(span, &part->timeline->spans)
			vec_each(step, &span->steps)
				add_server(&servers, step->kind == STEP_LEG ? step->thread : NULL);
	}
	selection.context = servers;
	profile_select(profile, &selection);
	index_free(&servers, NULL);
}

/* With `latency`, what makes up that; without, only work. */
static struct ledger *ledger_of_request(const struct profile *profile, const struct waits *waits,
					bool latency)
{
	CLEANUP(freep) struct site_weight *weights = mem_zeroed(profile->sites.n, sizeof(*weights));

	for (size_t i = 0; i < profile->sites.n; i++) {
		const struct site_waits *site = &waits->sites[i];

		weights[i].cpu = 1;
		if (!latency)
			continue;
		weights[i].preempted = or_zero(site->preempted_active_ns / site->preempted_ns);
		weights[i].blocked_ns = site->blocked_wall_ns * waits->overlap;
		weight_blame(&weights[i], site->group);
	}
	struct ledger *ledger = ledger_of_profile(profile, weights);

	ledger_divide(ledger, waits->requests);
	ledger->basis = latency ? BASIS_LATENCY : BASIS_COST;
	ledger->units = waits->requests;
	ledger->wall_ns = latency ? waits->latency_ns : ledger_sum(ledger, MEASURE_CPU);
	return ledger;
}

void service_add_ledgers(struct ledger *whole, struct profile *profile,
			 const struct history *history)
{
	const struct timeline *timeline = requests_timeline(profile);

	if (!timeline)
		return;
	CLEANUP(waits_freep) struct waits *waits = waits_analyse(history, GOAL_REQUESTS);

	select_service(profile);
	whole->iteration_kind = timeline->iteration_kind;
	whole->per_request[BASIS_LATENCY] = ledger_of_request(profile, waits, true);
	if (whole->iteration_kind != ITERATION_PROGRESS)
		whole->per_request[BASIS_COST] = ledger_of_request(profile, waits, false);
}
