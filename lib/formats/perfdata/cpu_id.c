#include "lib/formats/perfdata/cpu_id.h"

#include <string.h>

#include "lib/base/util.h"

#define INTEL_FAMILY 6

static enum cpu_design intel_design(unsigned long model)
{
	static const struct {
		enum cpu_design design;
		unsigned char models[10];
	} designs[] = {
		{ DESIGN_HASWELL, { 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56 } },
		{ DESIGN_SKYLAKE, { 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6 } },
		{ DESIGN_ICE_LAKE, { 0x7d, 0x7e, 0x6a, 0x6c, 0x8c, 0x8d, 0xa7 } },
		{ DESIGN_GOLDEN_COVE, { 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0x8f, 0xcf } },
		{ DESIGN_REDWOOD_COVE, { 0xaa, 0xac, 0xb5, 0xad, 0xae } },
		{ DESIGN_LION_COVE, { 0xbd, 0xc5, 0xc6, 0xcc, 0xd5, 0xe5 } },
		{ DESIGN_GRACEMONT, { 0xbe } },
		{ DESIGN_CRESTMONT, { 0xaf, 0xb6 } },
		{ DESIGN_SKYMONT, { 0xdd } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(designs); i++)
		for (const unsigned char *known = designs[i].models; *known; known++)
			if (*known == model)
				return designs[i].design;
	return DESIGN_UNKNOWN;
}

/* AMD gives each product a run of 16 models. */
static enum cpu_design amd_design(unsigned long family, unsigned long model)
{
	unsigned long run = model / 16;

	switch (family) {
	case 0x17:
		return run <= 2 ? DESIGN_ZEN : DESIGN_ZEN2;
	case 0x19:
		return run == 0 || run == 2 || run == 4 || run == 5 ? DESIGN_ZEN3 : DESIGN_ZEN4;
	case 0x1a:
		return run <= 7 && run != 3 && run != 5 ? DESIGN_ZEN5 : DESIGN_UNKNOWN;
	default:
		return DESIGN_UNKNOWN;
	}
}

static enum cpu_design arm_design(unsigned long midr)
{
	switch (midr & 0xff00fff0) { /* the implementer and the part */
	case 0x4100d490:
	case 0x6d00d490: /* Microsoft's Cobalt 100 */
		return DESIGN_NEOVERSE_N2;
	case 0x4100d8e0:
		return DESIGN_NEOVERSE_N3;
	case 0x4100d400:
		return DESIGN_NEOVERSE_V1;
	case 0x4100d4f0:
		return DESIGN_NEOVERSE_V2;
	case 0x4100d830:
	case 0x4100d840:
		return DESIGN_NEOVERSE_V3;
	case 0xc000ac30:
	case 0xc000ac40:
		return DESIGN_AMPERE_ONE;
	default:
		return DESIGN_UNKNOWN;
	}
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

struct cpu_id cpu_id_parse(const char *text)
{
	char *end;

	if (text && starts_with(text, "0x00000000") && strlen(text) == strlen("0x") + 16) {
		unsigned long midr = strtoul(text, &end, 16);

		if (!*end)
			return (struct cpu_id){ MAKER_ARM, arm_design(midr),
						(midr >> 16 & 0xf0) | (midr & 0xf) };
	}

	const char *comma = text ? strchr(text, ',') : NULL;

	if (!comma)
		return (struct cpu_id){ 0 };

	unsigned long family = strtoul(comma + 1, &end, 10);
	unsigned long model = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;

	if (starts_with(text, "GenuineIntel,"))
		return (struct cpu_id){ MAKER_INTEL,
					family == INTEL_FAMILY ? intel_design(model)
							       : DESIGN_UNKNOWN,
					0 };
	if (starts_with(text, "AuthenticAMD,") || starts_with(text, "HygonGenuine,"))
		return (struct cpu_id){ MAKER_AMD, amd_design(family, model), 0 };
	return (struct cpu_id){ 0 };
}

enum cache_level cpu_id_missed_cache(struct cpu_id cpu)
{
	static const enum cache_level levels[] = {
		[MAKER_INTEL] = CACHE_LAST, /* LONGEST_LAT_CACHE.MISS */
		[MAKER_AMD] = CACHE_L2,     /* L3 has a PMU of its own, which follows no thread */
		[MAKER_ARM] = CACHE_L1,     /* L1D_CACHE_REFILL */
	};

	return levels[cpu.maker];
}

const char *cache_level_name(enum cache_level level)
{
	static const char *const names[] = { NULL, "L1 data", "L2", "last-level" };

	return names[level];
}
