#include "lib/analysis/pairs/alone.h"

#include "lib/analysis/what_if/script.h"

/* By how much one CPU may lengthen a run whose threads overlap only as they start and hand over. */
#define HAND_OVER 1.05
/* About what an idle CPU takes to run a thread that was woken. */
#define WAKE_UP_NS (50.0 * NS_PER_US)

struct trial {
	const struct replay *replay;
	double charged; /* as charged_share gives */
	double *kept; /* by the index of a lane: the share of its waits that was not on the queue */
};

/*
 * Of the time that the threads seem to have run, the share that the kernel charged them for. No
 * context switch marks the rest: a new thread's wait for its first turn, or a hypervisor's theft.
 * Its account lacks a process that nobody waited for, so of several only theft is taken out.
 */
static double charged_share(const struct track *track)
{
	double ran_ns = 0, charged_ns = track->run->user_ns + track->run->system_ns;
	bool several = false;

	profile_each(lane, &track->lanes) {
		several |= lane->thread->pid != track->main->thread->pid;
		ran_ns += lane->running_ns - lane->preempted_ns;
	}
	if (several && charged_ns > 0)
		charged_ns = fmax(charged_ns, ran_ns - (double)track->run->end.stolen_ns);
	return charged_ns > 0 && charged_ns < ran_ns ? charged_ns / ran_ns : 1;
}

/* A replay has already taken out the preemption that it takes for the run's own. */
static double without_strangers(const void *context, const struct lane *lane,
				const struct piece *piece)
{
	const struct trial *trial = context;
	const struct window *window = piece->window;

	if (!window)
		return trial->charged;

	double ran = 1 - window->waiting - window->preempted;
	double queued = (1 - replay_own_share(trial->replay, lane)) * window->preempted;

	return ran > 0 ? trial->charged * ran / (ran + queued) : 0;
}

/* One that a thread ended keeps its dependency, and wake_promptly shortens its latency. */
static double without_queue(const void *context, const struct lane *lane,
			    const struct period *period)
{
	const struct trial *trial = context;

	return period->waker && !period->summed ? 1 : trial->kept[lane->index];
}

/* Such a wait was over as soon as its waker acted. */
static bool has_exact_wake(const struct cue *cue)
{
	return cue->kind == CUE_AWAIT &&
	       (wait_is_for_a_thread(cue->period->kind) || cue->period->kind == WAIT_PIPE);
}

/*
 * A thread that was woken is on the run queue, though it has not yet been switched in. Where the
 * instant of waking is unknown, the scheduler's total for the thread is shared among its waits.
 * Returns the share of those that is left.
 */
static double wake_promptly(cue_list *cues, const struct lane *lane)
{
	double queued_ns = lane->thread->woken_queue_ns, waited_ns = 0;

	vec_each(sum, &lane->sums)
		waited_ns += sum->kind == WAIT_PREEMPTED ? 0 : sum->ns;
	vec_each(cue, cues) {
		if (!cue->period)
			continue;
		if (has_exact_wake(cue))
			queued_ns -= cue->latency;
		else
			waited_ns += cue->kind == CUE_AWAIT ? cue->latency : cue->period->ns;
	}

	double kept = queued_ns > 0 && waited_ns > 0 ? fmax(0, 1 - queued_ns / waited_ns) : 1;

	vec_each(cue, cues)
		if (cue->period)
			cue->latency = has_exact_wake(cue) ? fmin(cue->latency, WAKE_UP_NS)
							   : kept * cue->latency;
	return kept;
}

static double replay_on(const struct track *track, double cpus)
{
	struct track moved = *track;

	moved.cpus = cpus;

	struct replay *replay = replay_new(&moved);
	CLEANUP(freep) double *kept = mem_zeroed(track->lanes.n, sizeof(*kept));

	profile_each(lane, &track->lanes)
		kept[lane->index] = wake_promptly(&replay->cues[lane->index], lane);

	const struct trial trial = { replay, charged_share(track), kept };
	double end =
		replay_run(replay, &(struct speeds){ &trial, without_strangers, without_queue });

	replay_free(replay);
	return end > track->main->start ? end - track->main->start : NAN;
}

struct alone alone_of(const struct history *history)
{
	const struct track *track = history->tracks.n == 1 ? history->tracks.at[0] : NULL;

	if (!track || !track->main)
		return (struct alone){ NAN, false };

	double wall_ns = replay_on(track, track->cpus);
	double held_cpus = (double)track->run->end.held_millicpus / 1000;

	return (struct alone){ held_cpus >= 1 ? replay_on(track, held_cpus) : wall_ns,
			       track->lanes.n == 1 || replay_on(track, 1) <= HAND_OVER * wall_ns };
}
