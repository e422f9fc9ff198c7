#include "lib/analysis/scaling/serial_time.h"

#include "lib/analysis/hot/process_labels.h"
#include "lib/analysis/waits/model.h"

/* An imbalance, with what is needed only to make it. */
struct lateness {
	struct votes sites, work;
	double wall_ns;
};

static void add_steps(struct phases *phases, const struct track *track, double weight)
{
	for (size_t i = 0; i + 1 < track->steps.n; i++) {
		const struct step *step = &track->steps.at[i];
		double ns = weight * (step[1].time - step->time);

		/* Less than one thread means summed waits, in which at times none ran. */
		phases->idle_ns += ns * fmax(0, 1 - step->running);
		*(runs_alone(step->running) ? &phases->serial_ns : &phases->parallel_ns) +=
			ns * fmin(1, step->running);
	}
	profile_each(lane, &track->lanes) {
		phases->running_ns += weight * (lane->running_ns - lane->preempted_ns);
		phases->runnable_ns += weight * lane->running_ns;
	}
	phases->workers = fmax(phases->workers, track->workers);
	phases->cpus = isfinite(track->cpus) && !track->parts.n ? track->cpus : NAN;
}

static void add_tick(struct lone_time *time, const struct tick *tick, double ns)
{
	time->running_ns += ns;
	time->wall_ns += ns / fmin(tick->running, tick->lane->track->cpus);
	time->alone_ns += tick->solitude != IN_COMPANY ? ns : 0;
	time->serial_ns += tick->solitude == ALONE_SERIAL ? ns : 0;
	time->locked_ns += tick->solitude == ALONE_LOCKED ? ns : 0;
	time->uneven_ns += tick->solitude == ALONE_UNEVEN ? ns : 0;
}

static int more_serial(const void *left, const void *right)
{
	const struct lone_time *a = &((const struct lone_activity *)left)->time;
	const struct lone_time *b = &((const struct lone_activity *)right)->time;

	return a->serial_ns != b->serial_ns ? COMPARE(b->serial_ns, a->serial_ns)
					    : COMPARE(b->wall_ns, a->wall_ns);
}

static void add_activities(struct phases *phases, const struct history *history)
{
	profile_each(activity, &history->activities)
		vec_add(&phases->activities)->activity = activity;
	each_lane(lane, history) vec_each(tick, &lane->ticks)
	{
		double ns = tick->ns / history->runs;

		add_tick(&phases->activities.at[tick->activity->index].time, tick, ns);
		if (tick->site)
			add_tick(&phases->sites[tick->site->index], tick, ns);
	}
	vec_sort(&phases->activities, more_serial);
}

static void find_lone_process(struct phases *phases, const struct history *history)
{
	const struct profile *profile = history->profile;
	CLEANUP(freep) double *times = mem_zeroed(profile->processes.n + 1, sizeof(*times));

	each_lane(lane, history) vec_each(tick, &lane->ticks) if (lane->thread->process &&
								  tick->solitude != IN_COMPANY)
		times[lane->thread->process->index] += tick->ns;
	phases->lone_process = process_with_most(profile, times);
}

static int costlier_imbalance(const void *a, const void *b)
{
	return COMPARE(((const struct imbalance *)b)->wall_ns,
		       ((const struct imbalance *)a)->wall_ns);
}

static void add_imbalances(struct phases *phases, const struct history *history)
{
	VEC(struct lateness *) found = { 0 };
	struct index *by_call = NULL;

	each_lane(lane, history) vec_each(tick, &lane->ticks)
	{
		const struct site *wait = tick->peers_wait;

		if (!wait)
			continue;

		void **slot = index_pair_slot(&by_call, wait->edge, wait->callee);
		struct lateness *late = *slot ?: (*slot = *vec_add(&found) = NEW(struct lateness));

		late->wall_ns += tick->uneven * tick->ns / history->runs;
		votes_add(&late->sites, wait, NULL, tick->ns);
		votes_add(&late->work, tick->activity, NULL, tick->ns);
	}
	profile_each(late, &found) {
		*vec_add(&phases->imbalances) =
			(struct imbalance){ late->sites.best.first, late->work.best.first,
					    late->wall_ns };
		votes_free(&late->sites);
		votes_free(&late->work);
	}
	vec_sort(&phases->imbalances, costlier_imbalance);
	index_free(&by_call, free);
	vec_free(&found);
}

static void fill_slice(struct phase_slice *slice, const struct track *track)
{
	const struct step *last = &track->steps.at[track->steps.n - 1];
	struct votes work = { 0 };

	for (const struct step *step = occupancy_at(track, slice->start_ns);
	     step < last && step->time < slice->end_ns; step++)
		slice->running +=
			step->running *
			overlap(step->time, step[1].time, slice->start_ns, slice->end_ns) /
			(slice->end_ns - slice->start_ns);
	for (size_t i = count_upto(&track->ticks, ->time, slice->start_ns);
	     i < track->ticks.n && track->ticks.at[i]->time <= slice->end_ns; i++)
		votes_add(&work, track->ticks.at[i]->activity, NULL,
			  track->ticks.at[i]->ns / track->ticks.at[i]->running);
	slice->activity = work.best.first;
	votes_free(&work);
}

static void add_slices(struct phases *phases, const struct track *track)
{
	double length = (track->end - track->start) / PHASE_SLICES;

	for (int i = 0; i < PHASE_SLICES && length >= 1; i++) {
		phases->slices[i].start_ns = track->start + i * length;
		phases->slices[i].end_ns = track->start + (i + 1) * length;
		fill_slice(&phases->slices[i], track);
	}
}

/* Amdahl's law. What stays is the time in which no thread runs, and the work that none shares. */
static void find_limit(struct phases *phases, double wall_ns)
{
	double one_thread_ns = phases->running_ns + phases->idle_ns, fixed_ns = phases->idle_ns;

	vec_each(lone, &phases->activities)
		fixed_ns += lone->time.serial_ns + lone->time.locked_ns;
	phases->speedup = one_thread_ns / wall_ns;
	phases->speedup_limit = fixed_ns > 0 ? one_thread_ns / fixed_ns : NAN;
}

struct phases *phases_analyse(const struct history *history)
{
	struct phases *phases = NEW(struct phases);
	double wall_ns = recorded_ns(history->profile);

	phases->sites = mem_zeroed(history->profile->sites.n + 1, sizeof(*phases->sites));
	/* Parts that pass no messages are tracks of one run, and are averaged here as repeats are.
	 */
	profile_each(track, &history->tracks)
		add_steps(phases, track, 1 / (double)history->tracks.n);
	add_activities(phases, history);
	add_imbalances(phases, history);
	find_lone_process(phases, history);
	if (history->tracks.n)
		add_slices(phases, history->tracks.at[0]);
	phases->mean_running_threads = phases->running_ns / wall_ns;
	find_limit(phases, wall_ns);
	return phases;
}

void phases_free(struct phases *phases)
{
	if (!phases)
		return;
	vec_free(&phases->activities);
	vec_free(&phases->imbalances);
	free(phases->sites);
	free(phases->lone_process);
	free(phases);
}
