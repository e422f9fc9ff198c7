/*
 * When the figures of each component, call, function and thread arose. A figure times the share of
 * its series that lies in some slices estimates it for that range, without reading the input again.
 */
#pragma once

#include "lib/analysis/hot/series.h"
#include "lib/profile/load/load.h"

enum spread_measure {
	SPREAD_TIME, /* on and off the CPU; of a call, with nested ones */
	SPREAD_OFF_CPU,
	SPREAD_CALLS, /* of a component, the calls to it */
	SPREAD_SAMPLES,
	SPREAD_MEASURES
};

/* Only the shape of a series is meant: it is not averaged, and its unit varies. */
struct spread {
	series of[SPREAD_MEASURES];
	series estimated,
		moved; /* two corrections of a component's time: the shim's, and samples' */
};

/* By the index of a profile's member. Those past the end are empty. */
typedef VEC(struct spread) spread_list;

/* All zeroes is an empty one, but for slicer.slicing. */
struct spreads {
	struct slicer slicer;
	spread_list components, edges, functions, threads;
};

/* Load a profile with this observer, and then call spreads_finish. */
struct observer spreads_observer(struct spreads *spreads);
void spreads_finish(struct spreads *spreads, const struct profile *profile);

void spreads_release(struct spreads *spreads);
