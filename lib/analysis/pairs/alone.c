#include "lib/analysis/pairs/alone.h"

#include "lib/analysis/what_if/script.h"

/* By how much one CPU may lengthen a run whose threads overlap only as they start and hand over. */
#define HAND_OVER 1.05
/* About what an idle CPU takes to run a thread that was woken. */
#define WAKE_UP_NS (50.0 * NS_PER_US)

struct trial {
	const struct replay *replay;
	double charged; /* as charged_share gives */
};

/*
 * Of the time that the threads seem to have run, the share that the kernel charged them for. No
 * context switch marks the rest: a new thread's wait for its first turn, or a hypervisor's theft.
 * The kernel's account is complete only for a single process.
 */
static double charged_share(const struct track *track)
{
	double ran_ns = 0, charged_ns = track->run->user_ns + track->run->system_ns;

	profile_each(lane, &track->lanes) {
		if (lane->thread->pid != track->main->thread->pid)
			return 1;
		ran_ns += lane->running_ns - lane->preempted_ns;
	}
	return charged_ns > 0 && charged_ns < ran_ns ? charged_ns / ran_ns : 1;
}

/* A replay has already taken out the preemption that it takes for the run's own. */
static double without_strangers(const void *context, const struct lane *lane,
				const struct piece *piece)
{
	const struct trial *trial = context;
	const struct window *window = piece->window;

	(void)lane;
	if (!window)
		return trial->charged;

	double ran = 1 - window->waiting - window->preempted;
	double queued = (1 - replay_own_share(trial->replay)) * window->preempted;

	return ran > 0 ? trial->charged * ran / (ran + queued) : 0;
}

static double as_recorded(const void *context, const struct period *period)
{
	(void)context;
	(void)period;
	return 1;
}

/* A thread that another has woken is on the run queue, though it has not yet been switched in. */
static void wake_promptly(struct replay *replay)
{
	for (size_t i = 0; i < replay->track->lanes.n; i++)
		vec_each(cue, &replay->cues[i])
			if (cue->kind == CUE_AWAIT && cue->period &&
			    wait_is_for_a_thread(cue->period->kind))
				cue->latency = fmin(cue->latency, WAKE_UP_NS);
}

static double replay_on(const struct track *track, double cpus)
{
	struct track moved = *track;

	moved.cpus = cpus;

	struct replay *replay = replay_new(&moved);

	wake_promptly(replay);

	const struct trial trial = { replay, charged_share(track) };
	double end = replay_run(replay, &(struct speeds){ &trial, without_strangers, as_recorded });

	replay_free(replay);
	return end > track->main->start ? end - track->main->start : NAN;
}

struct alone alone_of(const struct history *history)
{
	const struct track *track = history->tracks.n == 1 ? history->tracks.at[0] : NULL;

	if (!track || !track->main)
		return (struct alone){ NAN, false };

	double wall_ns = replay_on(track, track->cpus);

	return (struct alone){ wall_ns,
			       track->lanes.n == 1 || replay_on(track, 1) <= HAND_OVER * wall_ns };
}
