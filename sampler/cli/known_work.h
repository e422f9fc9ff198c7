/* Small programs whose counts are known, for --check-counters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/formats/perfdata/cpu_id.h"

/* Bases that are no event. */
#define KNOWN_TURN "turn"
#define KNOWN_SAMPLE "sample" /* the figure is the share of the samples that are in the loop */

/* An event over a base lies between two bounds, which are wide enough for any working CPU. */
struct known_figure {
	const char *event, *base; /* a NULL event ends a list */
	double low, high;
	unsigned levels; /* if not 0, holds only where bit cpu_id_missed_cache() is set */
};

/* The bytes of a CPU's data caches; 0 where unknown. */
struct cache_sizes {
	size_t first, second, third;
};

struct known_work {
	const char *name; /* NULL ends the list */
	const char *presets;
	bool needs_pmu; /* for all of its figures */
	long turns;
	/* Returns what `run` takes, or NULL if the work cannot be done here. May be NULL. */
	void *(*prepare)(struct cache_sizes caches);
	void (*run)(void *prepared, long turns);
	const struct known_figure *figures;
};

extern const struct known_work known_works[];

/* A turn is one context switch. It has no figures. */
extern const struct known_work known_switches;

/* Whether an address is in one of their loops. */
bool known_work_holds(uint64_t address);
