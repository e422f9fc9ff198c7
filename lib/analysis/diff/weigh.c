#include "lib/analysis/diff/weigh.h"

#include "lib/analysis/diff/rows.h"
#include "lib/analysis/diff/service.h"
#include "lib/analysis/pairs/alone.h"
#include "lib/analysis/pairs/pairing.h"
#include "lib/analysis/scaling/serial_time.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"

static double share(double part, double whole, double otherwise)
{
	return whole > 0 && !isnan(part) ? fmin(1, part / whole) : otherwise;
}

/* For the contexts that are too brief to have a weight of their own. */
static double usual_weight(const struct profile *profile, const struct waits *waits,
			   const struct phases *phases)
{
	double critical_ns = 0, running_ns = 0;

	profile_each(site, &profile->sites) {
		critical_ns += or_zero(waits->sites[site->index].running_wall_ns);
		running_ns += phases->sites[site->index].running_ns;
	}
	return share(critical_ns, running_ns, 1);
}

/*
 * A thread that waits for I/O is the one that is delayed. If the other end is in the recording too,
 * its own wait is what is to blame, and no second delay.
 */
static void discount_peers(const struct waits *waits, struct site_weight *weights)
{
	profile_each(group, &waits->groups) {
		const struct wait_group *behind = group->behind;

		if (group->cause == CAUSE_IO_WAIT && behind && behind->kind != WAIT_PREEMPTED) {
			double *blocked_ns = &weights[behind->site->index].blocked_ns;

			*blocked_ns = fmax(0, *blocked_ns - group->wall_ns);
		}
	}
}

void weight_blame(struct site_weight *weight, const struct wait_group *group)
{
	if (!group)
		return;
	weight->for_lock = group->cause == CAUSE_LOCK_WAIT;
	weight->lateness = reason_is_lateness(group->reason) ? group->reason : REASON_NONE;
	weight->transfers = group->kind == WAIT_MESSAGE && group->cause == CAUSE_IO_WAIT;
	if (group->blame.component) {
		weight->blame_component = group->blame.component->name;
		weight->blame_function = group->blame.function;
	}
}

static struct ledger *weighed_ledger(const struct profile *profile, const struct history *history)
{
	CLEANUP(waits_freep) struct waits *waits = waits_analyse(history, GOAL_RUN);
	CLEANUP(phases_freep) struct phases *phases = phases_analyse(history);
	CLEANUP(freep) struct site_weight *weights = mem_zeroed(profile->sites.n, sizeof(*weights));
	double usual = usual_weight(profile, waits, phases);

	profile_each(site, &profile->sites) {
		const struct site_waits *cost = &waits->sites[site->index];
		const struct lone_time *lone = &phases->sites[site->index];
		struct site_weight *weight = &weights[site->index];

		weight->cpu = share(cost->running_wall_ns, lone->running_ns, usual);
		weight->serial = share(lone->serial_ns, lone->running_ns, 0);
		weight->awaited = share(cost->awaited_ns, lone->running_ns, 0);
		weight->preempted =
			share(cost->preempted_wall_ns, site->figures.preempted_ns, usual);
		weight->blocked_ns = or_zero(cost->blocked_wall_ns);
		weight_blame(weight, cost->group);
		weight->for_device = cost->for_device;
		weight->outer = cost->outer;
		weight->inner_share = cost->inner_share;
	}
	vec_each(imbalance, &phases->imbalances)
		weights[imbalance->wait->index].uneven_ns += imbalance->wall_ns;
	discount_peers(waits, weights);
	return ledger_of_profile(profile, weights);
}

/* Runs that were recorded for different shares of their time could not be compared otherwise. */
static void make_up_for_pauses(struct ledger *ledger, const struct profile *profile)
{
	const struct ledger whole = *ledger;

	if (!(profile->coverage > 0 && profile->coverage < 1))
		return;
	ledger_divide(ledger, profile->coverage);
	ledger->wall_ns = whole.wall_ns;
	ledger->other_load_ns = whole.other_load_ns;
	ledger->stolen_ns = whole.stolen_ns;
}

/* Of the time that its threads seem to have been blocked, the share after they were woken. */
static double woken_share(const struct profile *profile)
{
	double woken_ns = 0, blocked_ns = 0;

	profile_each(run, &profile->selected) {
		profile_each(thread, &run->threads) {
			woken_ns += thread->woken_queue_ns;
			blocked_ns += or_zero(thread->blocked_ns);
		}
	}
	return share(woken_ns, blocked_ns, 0);
}

/* What is left of its preemption is what its own threads caused. */
static void leave_out_company(struct ledger *ledger, const struct profile *profile)
{
	double woken = woken_share(profile);
	double lost_ns = ledger->wall_ns - ledger->alone_ns -
			 woken * ledger_sum(ledger, ledger->weighed ? MEASURE_BLOCKED_WALL
								    : MEASURE_BLOCKED);
	double kept = 1 - share(fmax(0, lost_ns), ledger_preempted(ledger), 1);

	profile_each(entry, &ledger->entries) {
		entry->of[MEASURE_PREEMPTED] *= kept;
		entry->of[MEASURE_PREEMPTED_WALL] *= kept;
		entry->of[MEASURE_BLOCKED] *= 1 - woken;
		entry->of[MEASURE_BLOCKED_WALL] *= 1 - woken;
	}
	ledger->wall_ns = ledger->alone_ns;
	ledger->other_load_ns = NAN;
	ledger->together = true;
}

static void add_time_alone(struct ledger *ledger, const struct profile *profile,
			   const struct history *history)
{
	struct alone alone = alone_of(history);

	ledger->alone_ns = alone.wall_ns;
	ledger->one_at_a_time = alone.one_at_a_time;
	if (pairing_ran_together(profile) && !isnan(alone.wall_ns))
		leave_out_company(ledger, profile);
}

static struct ledger *ledger_of_selected(struct profile *profile, bool per_request)
{
	/* What sharing a device cost is unknown. */
	bool replayable = profile->source == SOURCE_RECORDING && profile->has_switches &&
			  !profile->partial && !profile->attached && !profile->job.parts.n &&
			  !(profile->coverage < 1) &&
			  !profile_find_component(profile, COMPONENT_DEVICE);
	CLEANUP(history_freep)
	struct history *history = profile->has_calls || replayable ? history_new(profile) : NULL;
	struct ledger *ledger = profile->has_calls ? weighed_ledger(profile, history)
						   : ledger_of_profile(profile, NULL);

	make_up_for_pauses(ledger, profile);
	if (replayable)
		add_time_alone(ledger, profile, history);
	if (per_request && history)
		service_add_ledgers(ledger, profile, history);
	return ledger;
}

void ledgers_add(ledger_list *ledgers, struct profile *profile, const struct selection *selection)
{
	profile_select(profile, selection);
	*vec_add(ledgers) = ledger_of_selected(profile, false);
}

void ledgers_of_runs(struct profile *profile, struct side_runs *runs)
{
	endings_list(profile, profile->loaded.run, runs);
	vec_each(ended, &runs->ended) {
		profile_select(profile, &(struct selection){ .run = ended->number });
		*vec_add(&runs->ledgers) = ledger_of_selected(profile, true);
	}
}
