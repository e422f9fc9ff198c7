/* What a profile's counters mean on the CPU that counted them, and what more that could count. */
#pragma once

#include "lib/formats/perfdata/cpu_id.h"
#include "lib/profile/profile.h"

/* Bit k is profile->kinds[k]. 0 stands for every kind of core. */
typedef unsigned kind_set;

enum preset_bit {
	PRESET_TOPDOWN = 1,
	PRESET_CACHE = 2,
	PRESET_FRONTEND = 4,
	PRESET_BRANCH = 8,
};

/* All zeroes is an unknown CPU with one kind of core. */
struct pmu {
	struct cpu_id cpu;
	bool knows_presets;
	unsigned offered, used; /* presets that open there, and that were recorded */
	bool false_stalls;      /* "stalled-cycles" are some other CPU's event codes */
	char kinds[CORE_KINDS][CORE_NAME_SIZE];
	kind_set counted_on[COUNTERS];
};

struct pmu pmu_of(const struct profile *profile);

/*
 * Fills `parts` with the counters that add up to the base of `counter` on just the kinds of core
 * that counted it. Returns how many, or 0 if that is not known.
 */
size_t pmu_base(const struct pmu *pmu, enum perf_meaning counter,
		enum perf_meaning parts[CORE_KINDS]);

/* "cpu_core", or NULL if the counter's ratio is of all the cores. The caller frees it. */
char *pmu_only_on(const struct pmu *pmu, enum perf_meaning counter);

/* Turns counters over their bases, as counted, into the shares that the CPU's maker defines. */
void pmu_correct(const struct pmu *pmu, double ratios[COUNTERS]);

/* Whether recording with the preset would add anything. */
bool pmu_offers(const struct pmu *pmu, enum preset_bit preset);

/* The list for -e that adds a preset to those used, since a reading needs them all; or NULL. */
const char *pmu_advise(const struct pmu *pmu, enum preset_bit preset);
