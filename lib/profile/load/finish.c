/* Checks what was loaded against what was asked for, sums it, and says what is missing from it. */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"
#include "lib/profile/select.h"

void finish_note_fold(struct profile *profile, const struct record_epoch *epoch, double length_ns,
		      double share)
{
	profile_note(
		profile, NOTE_WARNING,
		"To stay within --max-size, the first %.1f s were folded into totals: they have "
		"no timeline, single waits, freezes, kept requests or call stacks.%s",
		length_ns / NS_PER_S,
		share < 1 ? " Their share of the selected range is an average." : "");
	if (epoch->merged_threads > 0)
		profile_note(profile, NOTE_WARNING,
			     "%.0f threads that ended in that time are counted under earlier ones.",
			     (double)epoch->merged_threads);
}

static void note_pauses(struct profile *profile)
{
	if (profile->coverage <= 0)
		profile_note(profile, NOTE_WARNING,
			     "Nothing was recorded: recording was paused throughout.");
	else if (profile->coverage < 1)
		profile_note(profile, NOTE_WARNING,
			     "Only %.3g%% of the time was recorded (%.1f s); the rest was paused. "
			     "Counts and times are of that part, and are not totals.",
			     100 * profile->coverage,
			     profile->coverage * profile->wall_ns / NS_PER_S);
}

static void note_losses(struct profile *profile)
{
	bool unfinished = false;

	profile_each(run, &profile->selected) {
		profile->lost_records += (double)run->end.lost_records;
		unfinished |= profile->source == SOURCE_RECORDING && !run->complete;
	}
	profile->complete &= !unfinished;
	if (unfinished)
		profile_note(profile, NOTE_WARNING,
			     "The recording is incomplete: it is still being written, or the "
			     "recorder was stopped.");
	if (profile->lost_records > 0)
		profile_note(profile, NOTE_WARNING,
			     "%.0f perf records were lost, so sampled and off-CPU times are low.",
			     profile->lost_records);
}

/* Cycles that stand in for a clock are shared as perf shares them, by their periods. */
static double ns_per_weight(const struct profile *profile)
{
	const struct event *event = profile->main_event;

	if (!profile->has_time)
		return NAN;
	return profile->ns_per_sample > 0 && event->period > 0
		       ? profile->ns_per_sample * event->samples / event->period
		       : 1;
}

static bool any_thread_selected(const struct loader *loader)
{
	profile_each(task, &loader->all_tasks)
		if (task->selected)
			return true;
	return false;
}

void loader_sum(struct loader *loader)
{
	const struct selection *selection = &loader->options->selection;
	struct profile *profile = loader->profile;

	profile->loaded =
		(struct selection){ selection->from_ns, selection->to_ns, .run = selection->run };
	profile->some_threads = selection->keep_thread;
	profile->ns_per_weight = ns_per_weight(profile);
	waits_settle_kinds(profile);
	profile_select(profile, NULL);
}

int loader_finish(struct loader *loader, struct profile **out, struct error *err)
{
	const struct selection *selection = &loader->options->selection;
	struct profile *profile = loader->profile;

	if (selection->run > loader->most_runs)
		return error_set(err, -ERANGE, "there is no run %zu: the last is run %zu",
				 selection->run, loader->most_runs);
	messages_match(loader);
	loader_sum(loader);
	if (selection->from_ns && profile->wall_ns == 0)
		return error_set(err, -ERANGE, "the run ends before the selected time, at %.3f s",
				 run_selected_wall(loader->run, &(struct selection){ 0 }) /
					 NS_PER_S);
	if (selection->keep_thread && !any_thread_selected(loader))
		return error_set(err, -ESRCH, "no thread matches; --threads lists them");
	coverage_finish(profile);
	note_losses(profile);
	note_pauses(profile);
	jit_note_unnamed(loader);
	*out = TAKE(loader->profile);
	return 0;
}
