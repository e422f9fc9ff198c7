#include "lib/analysis/diff/load.h"

#include "lib/analysis/scaling/serial_time.h"
#include "lib/base/util.h"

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

static struct ledger *weighed_ledger(const struct profile *profile, const struct history *history)
{
	CLEANUP(waits_freep) struct waits *waits = waits_analyse(history);
	CLEANUP(phases_freep) struct phases *phases = phases_analyse(history);
	CLEANUP(freep) struct site_weight *weights = mem_zeroed(profile->sites.n, sizeof(*weights));
	double usual = usual_weight(profile, waits, phases);

	profile_each(site, &profile->sites) {
		const struct site_waits *cost = &waits->sites[site->index];
		const struct lone_time *lone = &phases->sites[site->index];
		struct site_weight *weight = &weights[site->index];

		weight->cpu = share(cost->running_wall_ns, lone->running_ns, usual);
		weight->serial = share(lone->serial_ns, lone->running_ns, 0);
		weight->preempted =
			share(cost->preempted_wall_ns, site->figures.preempted_ns, usual);
		weight->blocked_ns = or_zero(cost->blocked_wall_ns);
		if (!cost->group)
			continue;
		weight->for_lock = cost->group->cause == CAUSE_LOCK_WAIT;
		if (cost->group->blame.component) {
			weight->blame_component = cost->group->blame.component->name;
			weight->blame_function = cost->group->blame.function;
		}
	}
	vec_each(imbalance, &phases->imbalances)
		weights[imbalance->wait->index].uneven_ns += imbalance->wall_ns;
	discount_peers(waits, weights);
	return ledger_of_profile(profile, weights);
}

/* Runs that were recorded for different shares of their time could not be compared otherwise. */
static void make_up_for_pauses(struct ledger *ledger, struct profile *profile)
{
	const struct ledger whole = *ledger;

	if (!(profile->coverage > 0 && profile->coverage < 1))
		return;
	ledger_divide(ledger, profile->coverage);
	ledger->wall_ns = whole.wall_ns;
	ledger->other_load_ns = whole.other_load_ns;
	ledger->stolen_ns = whole.stolen_ns;
	profile_note(profile, NOTE_WARNING,
		     "For this comparison they are scaled to the whole run, and so are estimates.");
}

int ledgers_load(const struct ledger_source *source, ledger_list *ledgers, struct profile **profile,
		 struct error *err)
{
	CLEANUP(profile_freep) struct profile *loaded = NULL;
	CLEANUP(history_freep) struct history *history = history_new(&source->selection);
	const struct observer observer = history_observer(history);
	int rc = source->load(source, &observer, &loaded, err);

	if (rc < 0)
		return rc;
	if (loaded->has_calls) {
		history_finish(history, loaded);
		*vec_add(ledgers) = weighed_ledger(loaded, history);
	} else {
		*vec_add(ledgers) = ledger_of_profile(loaded, NULL);
	}
	make_up_for_pauses(ledgers->at[ledgers->n - 1], loaded);
	if (profile)
		*profile = TAKE(loaded);
	return 0;
}

int ledgers_load_runs(const struct ledger_source *source, struct side_runs *runs,
		      struct profile **first, struct error *err)
{
	struct ledger_source one = *source;

	one.selection.run = source->selection.run ?: 1;

	int rc = ledgers_load(&one, &runs->ledgers, first, err);

	if (rc == 0)
		endings_list(*first, source->selection.run, runs);
	for (size_t i = 1; rc == 0 && i < runs->ended.n; i++) {
		one.selection.run = runs->ended.at[i].number;
		rc = ledgers_load(&one, &runs->ledgers, NULL, err);
	}
	return rc;
}
