/*
 * When the figures of each component, call, function and thread arose. A figure times the share of
 * its series that lies in some slices estimates it for that range, without reading the input again.
 */
#pragma once

#include "lib/analysis/hot/series.h"
#include "lib/profile/timeline.h"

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

struct spreads {
	struct slicing slicing;
	spread_list components, edges, functions, threads;
};

void spreads_init(struct spreads *spreads, const struct profile *profile, struct slicing slicing);
void spreads_release(struct spreads *spreads);
