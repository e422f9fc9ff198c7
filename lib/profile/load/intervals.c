/* Builds the current run's row of intervals, cut to the range that is to be loaded. */
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/profile/load/loader.h"

#define UJ_PER_J 1e6

struct interval *loader_interval(const struct loader *loader)
{
	const struct timeline *timeline = loader->run->timeline;

	return timeline->intervals.n ? &timeline->intervals.at[timeline->intervals.n - 1] : NULL;
}

void intervals_take_samples(struct loader *loader, int64_t until_ns)
{
	struct interval *interval = loader_interval(loader);
	size_t kept = 0;

	if (!interval)
		return;
	vec_each(sample, &loader->pending)
		*(sample->time_ns <= until_ns ? vec_add(&interval->samples)
					      : &loader->pending.at[kept++]) = *sample;
	loader->pending.n = kept;
}

static void close_last(struct loader *loader)
{
	struct interval *interval = loader_interval(loader);

	if (interval)
		coarsen_close(loader, interval);
}

static void add_interval(struct loader *loader, const struct interval *next)
{
	struct interval *last = loader_interval(loader);

	if (last && coarsen_joins(loader, last, next)) {
		last->end_ns = next->end_ns;
		last->paused_ns += next->paused_ns;
		last->joules += next->joules;
		return;
	}
	close_last(loader);
	*vec_add(&loader->run->timeline->intervals) = *next;
}

void intervals_add_epoch(struct loader *loader, const struct record_epoch *epoch)
{
	const struct run *run = loader->run;
	int64_t start_ns = loader->epoch_start_ns = loader->epoch_end_ns;
	int64_t end_ns = loader->epoch_end_ns = MAX(start_ns, epoch->end_ns);
	double length_ns = (double)end_ns - (double)start_ns;

	if (epoch->folded)
		loader->folded_until_ns = end_ns;
	if (end_ns <= run->from_ns || start_ns >= run->to_ns)
		return;
	if (epoch->folded)
		finish_note_fold(loader->profile, epoch, length_ns,
				 timeline_share(run, start_ns, end_ns, 0));
	add_interval(loader,
		     &(struct interval){ MAX(start_ns, run->from_ns), MIN(end_ns, run->to_ns),
					 timeline_share(run, start_ns, end_ns, 0) *
						 fmax(0, fmin((double)epoch->paused_ns, length_ns)),
					 timeline_share(run, start_ns, end_ns, 0) *
						 fmax(0, (double)epoch->energy_uj) / UJ_PER_J,
					 .folded = epoch->folded });
	intervals_take_samples(loader, end_ns);
}

void intervals_reach(struct loader *loader, int64_t time_ns)
{
	const struct interval *last = loader_interval(loader);

	if (!time_in_range(loader->run, time_ns) || (last && time_ns <= last->end_ns))
		return;
	intervals_take_samples(loader, INT64_MAX);
	add_interval(loader,
		     &(struct interval){ time_ns, .end_ns = add_saturating(time_ns, INTERVAL_NS) });
}

void intervals_end_run(struct loader *loader, bool keeps_late_samples)
{
	if (keeps_late_samples && loader->pending.n && !loader_interval(loader))
		intervals_reach(loader, loader->pending.at->time_ns);
	intervals_take_samples(loader, keeps_late_samples ? INT64_MAX : loader->epoch_end_ns);
	/* Samples later than the last rows of an unfinished run have nothing to be set against. */
	vec_each(sample, &loader->pending) {
		struct event *event = profile_event(loader->profile, sample->event->name);

		event->samples -= sample->periods.samples;
		event->period -= sample->periods.sum;
	}
	loader->pending.n = 0;
	close_last(loader);
}
