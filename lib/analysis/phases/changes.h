/* When one run got slower or faster, and why. docs/guide/phases.md gives the method in words. */
#pragma once

#include "lib/analysis/diff/weigh.h"
#include "lib/analysis/phases/course.h"
#include "lib/analysis/phases/detect.h"

#define CHANGES_MIN_EFFECT 0.05
#define SHARE_STEP_MIN 0.15

/* The usual explanations of a change that are not the program's code. */
enum suspect {
	SUSPECT_JIT,
	SUSPECT_COLLECTOR,
	SUSPECT_CLOCK,
	SUSPECT_MIGRATIONS,
	SUSPECT_LOAD,
	SUSPECT_PARALLELISM,
	SUSPECTS
};

enum alibi {
	ALIBI_UNKNOWN, /* it was not measured */
	ALIBI_HOLDS,   /* it moved too little to explain a tenth of the change */
	ALIBI_FAILS,
};

struct suspicion {
	enum alibi alibi;
	/* Time or migrations for each iteration; GHz; or CPUs in use. */
	struct shift figure;
};

struct change {
	struct turn turn; /* in the course' points; its levels are the time of an iteration */
	double at_ns, until_ns;
	double at_iteration; /* NAN without marks */
	/* Only the weightiest are, and only if the recording's epochs are short enough to tell. */
	bool explained;
	bool by_tiers; /* no iterations show it: it has one finding, counters, and no size */
	struct comparison comparison; /* for one iteration */
	struct suspicion suspicions[SUSPECTS];
	double compiling_ns; /* by a JIT, in the epochs around the change */
};

/* A step in one component's share of the time on the CPU. */
struct share_step {
	const struct component *component;
	double at_ns;
	struct shift share;
};

struct changes {
	struct profile *profile;
	double skipped_ns; /* at the start, which --max-size has folded */
	struct course course;
	enum trend trend;
	double cache_full_ns;          /* when a full code cache first stopped a JIT; or NAN */
	VEC(struct change) list;       /* in order of time */
	VEC(struct share_step) shares; /* likewise; found only without marks */
};

/* Of the loaded run, or else the first, which it leaves selected. Release `out` even on failure. */
int changes_find(struct profile *profile, double min_effect, struct changes *out,
		 struct error *err);
void changes_release(struct changes *changes);

/* The time that a change cost or saved while it lasted. */
double change_weight(const struct change *change);

static inline double change_size(const struct change *change)
{
	return change->turn.level_after / change->turn.level_before - 1;
}

static inline bool change_is_slowdown(const struct change *change)
{
	return change->by_tiers ? change->turn.shape == SHAPE_STEP : change_size(change) > 0;
}

/* That of its first finding. */
static inline enum reason change_reason(const struct change *change)
{
	return change->comparison.findings.n ? change->comparison.findings.at->reason : REASON_NONE;
}
