/* Which CPU counted, in the text that perf.data has for it. One event means other things on each.
 */
#pragma once

#include <stdbool.h>

enum cpu_maker {
	MAKER_UNKNOWN,
	MAKER_INTEL,
	MAKER_AMD,
	MAKER_ARM, /* any arm64 */
};

/* CPUs whose events are alike. A hybrid one goes by its big cores. */
enum cpu_design {
	DESIGN_UNKNOWN,
	DESIGN_HASWELL,
	DESIGN_SKYLAKE,
	DESIGN_ICE_LAKE,
	DESIGN_GOLDEN_COVE,  /* Alder Lake, Raptor Lake, Sapphire and Emerald Rapids */
	DESIGN_REDWOOD_COVE, /* Meteor Lake, Granite Rapids */
	DESIGN_LION_COVE,    /* Lunar, Arrow and Panther Lake */
	DESIGN_GRACEMONT,
	DESIGN_CRESTMONT,
	DESIGN_SKYMONT,
	DESIGN_ZEN,
	DESIGN_ZEN2,
	DESIGN_ZEN3,
	DESIGN_ZEN4,
	DESIGN_ZEN5,
	DESIGN_NEOVERSE_N2,
	DESIGN_NEOVERSE_N3,
	DESIGN_NEOVERSE_V1,
	DESIGN_NEOVERSE_V2,
	DESIGN_NEOVERSE_V3,
	DESIGN_AMPERE_ONE,
};

struct cpu_id {
	enum cpu_maker maker;
	enum cpu_design design;
	unsigned revision; /* Arm's rXpY, as 0xXY */
};

/* Takes "GenuineIntel,6,154,3" or Arm's MIDR, "0x00000000410fd0c0". All zeroes for others or NULL.
 */
struct cpu_id cpu_id_parse(const char *text);

enum cache_level {
	CACHE_UNKNOWN,
	CACHE_L1,
	CACHE_L2,
	CACHE_LAST,
};

/* The cache whose misses Linux counts as "cache-misses" there. */
enum cache_level cpu_id_missed_cache(struct cpu_id cpu);

/* "L1 data", "L2" or "last-level"; NULL if unknown. */
const char *cache_level_name(enum cache_level level);
