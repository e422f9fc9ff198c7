#include "lib/profile/select.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/profile/attribution/attribution.h"
#include "lib/profile/roles.h"
#include "lib/profile/totals.h"

void run_select_range(struct run *run, int64_t from_ns, int64_t to_ns)
{
	int64_t start_ns = add_saturating(run->start.start_ns, -run->offset_ns);

	run->from_ns = from_ns ? add_saturating(start_ns, from_ns) : INT64_MIN;
	run->to_ns = to_ns ? add_saturating(start_ns, to_ns) : INT64_MAX;
}

double run_selected_wall(const struct run *run, const struct selection *selection)
{
	double wall_ns = (double)run->end_ns - (double)run->start.start_ns + (double)run->offset_ns;

	if (selection->to_ns)
		wall_ns = fmin(wall_ns, (double)selection->to_ns);
	return fmax(0, wall_ns - (double)selection->from_ns);
}

/* The timeline is cut to the loaded range already. */
static void choose_runs(struct profile *profile, const struct selection *narrower)
{
	const struct selection *selection = &profile->selection;

	profile->selected.n = 0;
	profile_each(run, &profile->runs) {
		run->selected = !selection->run || selection->run == run->number;
		if (!run->selected)
			continue;
		*vec_add(&profile->selected) = run;
		run_select_range(run, narrower->from_ns, narrower->to_ns);
		profile_each(thread, &run->threads)
			thread->selected = !narrower->keep_thread ||
					   narrower->keep_thread(thread, narrower->context);
	}
}

static void sum_walls(struct profile *profile)
{
	const struct selection *selection = &profile->selection;
	CLEANUP(freep) double *walls = mem_zeroed(profile->runs.n + 1, sizeof(*walls));

	profile->wall_ns = 0;
	profile->selected_runs = 1;
	profile_each(run, &profile->selected) {
		double *longest_ns = &walls[run->number - 1];
		double late_ns = fmax(0, (double)(run->offset_ns - selection->from_ns));

		if (profile->source != SOURCE_PERF_STAT)
			run->wall_ns = fmax(0, run_selected_wall(run, selection) - late_ns);
		profile->wall_ns += run->wall_ns + late_ns < *longest_ns
					    ? 0
					    : run->wall_ns + late_ns - *longest_ns;
		*longest_ns = fmax(*longest_ns, run->wall_ns + late_ns);
		if (!selection->run)
			profile->selected_runs = MAX(profile->selected_runs, run->number);
	}
	profile->wall_ns /= (double)profile->selected_runs;
	profile->from_ns = (double)selection->from_ns;
}

static void sum_pauses(struct profile *profile)
{
	double spanned_ns = 0, paused_ns = 0;

	profile->folded_ns = 0;
	each_interval(interval, run, profile)
	{
		double share = timeline_share(run, interval->start_ns, interval->end_ns, 0);
		double length_ns = share * ((double)interval->end_ns - (double)interval->start_ns);

		spanned_ns += length_ns;
		paused_ns += share * interval->paused_ns;
		if (interval->folded)
			profile->folded_ns = fmax(profile->folded_ns, length_ns);
	}
	profile->coverage = paused_ns > 0 ? 1 - paused_ns / spanned_ns : 1;
}

static void sum_accounts(struct profile *profile)
{
	double runs = (double)profile->selected_runs, peaks = 0;

	profile->user_ns = profile->system_ns = profile->max_rss_kb = 0;
	profile->has_switches = true;
	profile_each(run, &profile->selected) {
		profile->user_ns += run->user_ns / runs;
		profile->system_ns += run->system_ns / runs;
		profile->max_rss_kb += or_zero(run->max_rss_kb) / runs;
		peaks += !isnan(run->max_rss_kb);
		profile->has_switches &= !!(run->start.flags & RUN_SWITCHES);
	}
	profile->max_rss_kb *= (double)profile->selected.n / peaks;
	/* The kernel's account is of the pauses too, and cannot be cut to requests. */
	if (profile->coverage < 1 || profile->selection.spans)
		profile->user_ns = profile->system_ns = NAN;
}

static void sum_events(struct profile *profile)
{
	profile_each(event, &profile->events) {
		event->count = NAN;
		event->runs = 0;
	}
	profile_each(run, &profile->selected) {
		vec_each(total, &run->totals) {
			total->event->count = or_zero(total->event->count) + total->count;
			total->event->runs++;
		}
	}
	/* The parts of a job add up. */
	profile_each(event, &profile->events)
		event->count /= profile->job.parts.n ? (double)profile->selected_runs : event->runs;
}

void profile_select(struct profile *profile, const struct selection *selection)
{
	const struct selection *narrower = selection ? selection : &(struct selection){ 0 };
	const struct selection *loaded = &profile->loaded;

	if (!profile->roles)
		roles_settle(profile);
	totals_clear(profile);
	profile->narrowed = selection;
	profile->selection = (struct selection){
		.from_ns = MAX(loaded->from_ns, narrower->from_ns),
		.to_ns = MIN(loaded->to_ns ?: narrower->to_ns, narrower->to_ns ?: loaded->to_ns),
		.run = narrower->run ?: loaded->run,
		.spans = narrower->spans,
	};
	/* perf stat's counts are cut to the range as they are read. */
	profile->partial = profile->source != SOURCE_PERF_STAT &&
			   (profile->some_threads || narrower->keep_thread || narrower->spans ||
			    profile->selection.from_ns || profile->selection.to_ns);
	choose_runs(profile, narrower);
	sum_walls(profile);
	sum_pauses(profile);
	sum_accounts(profile);
	sum_events(profile);
	if (profile->source == SOURCE_PERF_STAT)
		return;

	CLEANUP(attribution_release) struct attribution attribution = { .profile = profile };

	attribution_run(&attribution);
	totals_sum(&attribution);
}
