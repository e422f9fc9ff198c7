/* What the CPU's own speed did to a run's iterations. */
#pragma once

#include "lib/analysis/finding.h"
#include "lib/analysis/phases/course.h"
#include "lib/analysis/phases/detect.h"

/*
 * Rewrites the time of each point as at the run's usual clock rate. Returns false, and leaves the
 * times alone, if that would not make them steadier.
 */
bool speed_level(const struct course *course, double *times, double min_effect);

struct speed_shift {
	struct shift ghz, width; /* as gauge_ghz() and gauge_width() */
};

/* Over a turn's two sides, or just around it, whichever differs less. */
struct speed_shift speed_across(const struct course *course, const struct turn *turn);
