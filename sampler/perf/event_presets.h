/* Sets of events that answer one question, under the same names on every CPU. */
#pragma once

#include "sampler/perf/event_plan.h"

struct preset_variant;

struct preset {
	const char *name, *help; /* a NULL name ends the list */
	const struct preset_variant *variants;
	bool whole; /* its events are of use only all together */
};

extern const struct preset presets[];

/* NULL if there is none of that name. */
const struct preset *preset_find(const char *name);

/* Appends those of its events that one kind of core has, and that the kernel opens. */
void preset_choose(const struct preset *preset, const struct cpus *cpus,
		   const struct core_pmu *kind, event_plan *chosen);

/* The presets that have events here, with commas between. The caller frees it. */
char *presets_offered(const struct cpus *cpus);
