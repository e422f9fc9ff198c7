/* Finds where a series of times changes, and tells steps from warm-up and drift. */
#pragma once

#include "lib/base/vec.h"
#include "lib/stats/compare.h"

/* A series shorter than this has no changes. */
#define DETECT_POINTS_MIN 8

enum shape {
	SHAPE_STEP,
	SHAPE_WARM_UP,
	SHAPE_DRIFT,
};

/* Indices in a series; `to` is not part of it. */
struct range {
	size_t from, to;
};

struct turn {
	enum shape shape;
	size_t at;                  /* the step; where a warm-up ends; where a drift begins */
	struct range before, after; /* what to compare: for a drift, its two ends */
	double level_before, level_after;
};

typedef VEC(struct turn) turn_list;

/* Appends the changes by a share of at least `min_effect`, in order. Times must be above 0. */
void detect_turns(struct values times, double min_effect, turn_list *turns);

/* Likewise steps alone, of at least `least`, in values of any kind. */
void detect_steps(struct values values, double least, turn_list *turns);

/* Barrett and others' classes of a benchmark's run. */
enum trend {
	TREND_FLAT,
	TREND_WARM_UP,
	TREND_SLOWDOWN,
	TREND_UNSTEADY,
};

enum trend detect_trend(const turn_list *turns, size_t n, double min_effect);

const char *shape_name(enum shape shape); /* "warm-up" */
const char *trend_name(enum trend trend); /* "no steady state" */
