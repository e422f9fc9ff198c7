#include "lib/analysis/requests/service.h"

#include <sys/param.h>

#include "lib/analysis/diff/weigh.h"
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
static void select_service(struct profile *profile, size_t number)
{
	struct selection selection = { INT64_MAX, .run = number, serves };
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

/* Of the selected runs, one that has requests; or NULL. */
static const struct run *serving_run(const struct profile *profile)
{
	profile_each(run, &profile->selected)
		if (run->timeline->iterations.n)
			return run;
	return NULL;
}

static void add_ledgers(struct ledger *whole, struct profile *profile, size_t number)
{
	profile_select(profile, &(struct selection){ .run = number });

	const struct run *run = serving_run(profile);

	if (!run)
		return;
	CLEANUP(history_freep) struct history *history = history_new(profile);
	CLEANUP(waits_freep) struct waits *waits = waits_analyse(history, GOAL_REQUESTS);

	select_service(profile, number);
	whole->iteration_kind = run->timeline->iteration_kind;
	whole->per_request[BASIS_LATENCY] = ledger_of_request(profile, waits, true);
	if (whole->iteration_kind != ITERATION_PROGRESS)
		whole->per_request[BASIS_COST] = ledger_of_request(profile, waits, false);
}

void service_add_ledgers(struct profile *profile, const struct side_runs *runs)
{
	bool any = false;

	profile_each(run, &profile->runs)
		any |= run->timeline->iterations.n > 0;
	for (size_t i = 0; any && i < runs->ledgers.n; i++)
		add_ledgers(runs->ledgers.at[i], profile, runs->ended.at[i].number);
}
