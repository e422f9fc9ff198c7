/*
 * Runs a track's threads again on paper. Each does its pieces of work in their order, and each wait
 * lasts until what ended it has happened again. A part's threads share its CPUs equally.
 */
#pragma once

#include "lib/analysis/waits/model.h"

/* How much of its recorded length each thing keeps. */
struct speeds {
	const void *context;
	double (*work)(const void *context, const struct lane *lane, const struct piece *piece);
	/*
	 * For a period with a waker, anything but 1 replaces the dependency by that fixed length.
	 * One for a peer keeps the dependency, and this is of the time after that.
	 */
	double (*wait)(const void *context, const struct lane *lane, const struct period *period);
};

struct replay;

struct replay *replay_new(const struct track *track);

/* When the run ends. `speeds` may be NULL. NAN if the dependencies contradict each other. */
double replay_run(const struct replay *replay, const struct speeds *speeds);

/* Of the time that the threads of a lane's part were preempted, the share by them or the recorder.
 */
double replay_own_share(const struct replay *replay, const struct lane *lane);

void replay_free(struct replay *replay);
