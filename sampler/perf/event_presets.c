#include "sampler/perf/event_presets.h"

#include <stdbool.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "sampler/perf/pfm.h"

#define HASWELL "hsw hsw_ep bdw bdw_ep"
#define SKYLAKE "skl skx clx"
#define ICELAKE "icl icx spr"
#define ZEN2 "amd64_fam17h_zen2"
#define ZEN3 "amd64_fam19h_zen3"
#define ZEN4 "amd64_fam19h_zen4"
#define NEOVERSE_V "arm_v1 arm_v2"

#define EVENTS(...) ((const struct preset_event[]){ __VA_ARGS__, { NULL, NULL, 0 } })

/* The kernel maps these to each CPU's own events, and refuses those that the CPU lacks. */
#define GENERIC(name)                  \
	{                              \
		name, "perf::" name, 1 \
	}

#define ZEN_DTLB_WALKS                                                       \
	"L1_DTLB_MISS:TLB_RELOAD_4K_L2_MISS:TLB_RELOAD_COALESCED_PAGE_MISS:" \
	"TLB_RELOAD_2M_L2_MISS:TLB_RELOAD_1G_L2_MISS"

#define ZEN_CACHE(from_memory)                                                                    \
	EVENTS(GENERIC("L1-dcache-load-misses"),                                                  \
	       { "L2-load-misses", "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", 1 }, \
	       { "LLC-load-misses", from_memory, 1 }, { "dTLB-load-misses", ZEN_DTLB_WALKS, 1 })

#define INTEL_CACHE(loads)                                       \
	EVENTS({ "L1-dcache-load-misses", loads ":L1_MISS", 1 }, \
	       { "L2-load-misses", loads ":L2_MISS", 1 },        \
	       { "LLC-load-misses", loads ":L3_MISS", 1 },       \
	       { "dTLB-load-misses", "DTLB_LOAD_MISSES:WALK_COMPLETED", 1 })

static const struct preset_variant cache[] = {
	{ HASWELL, INTEL_CACHE("MEM_LOAD_UOPS_RETIRED") },
	{ SKYLAKE " " ICELAKE, INTEL_CACHE("MEM_LOAD_RETIRED") },
	{ ZEN2,
	  ZEN_CACHE("DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM") },
	{ ZEN3, ZEN_CACHE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT") },
	{ ZEN4, ZEN_CACHE("DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR") },
	{ NULL, EVENTS(GENERIC("L1-dcache-load-misses"), GENERIC("LLC-load-misses"),
		       GENERIC("dTLB-load-misses")) },
};

static const struct preset_variant frontend[] = {
	{ HASWELL " " SKYLAKE " " ICELAKE,
	  EVENTS({ "L1-icache-load-misses", "L2_RQSTS:ALL_CODE_RD", 1 },
		 { "L2-code-misses", "L2_RQSTS:CODE_RD_MISS", 1 },
		 { "iTLB-load-misses", "ITLB_MISSES:WALK_COMPLETED", 1 }) },
	{ ZEN2 " " ZEN3 " " ZEN4,
	  EVENTS(GENERIC("L1-icache-load-misses"),
		 { "L2-code-misses", "INSTRUCTION_CACHE_REFILLS_FROM_SYSTEM", 1 },
		 GENERIC("iTLB-load-misses")) },
	{ NULL, EVENTS(GENERIC("L1-icache-load-misses"), GENERIC("iTLB-load-misses")) },
};

static const struct preset_variant branch[] = {
	{ HASWELL " " SKYLAKE,
	  EVENTS(GENERIC("branches"), { "conditional-branch-misses", "BR_MISP_RETIRED:COND", 1 }) },
	{ ICELAKE,
	  EVENTS(GENERIC("branches"), { "conditional-branch-misses", "BR_MISP_RETIRED:COND", 1 },
		 { "indirect-branch-misses", "BR_MISP_RETIRED:INDIRECT", 1 }) },
	{ ZEN2 " " ZEN3 " " ZEN4,
	  EVENTS(GENERIC("branches"),
		 { "indirect-branch-misses", "RETIRED_INDIRECT_BRANCH_INSTRUCTIONS_MISPREDICTED",
		   1 },
		 { "return-misses", "RETIRED_NEAR_RETURNS_MISPREDICTED", 1 }) },
	{ NULL, EVENTS(GENERIC("branches")) },
};

/* All in pipeline slots: an event that counts cycles weighs as much as the core is wide. */
static const struct preset_variant topdown[] = {
	{ HASWELL " " SKYLAKE, EVENTS({ "topdown-slots", "CPU_CLK_UNHALTED:THREAD_P", 4 },
				      { "topdown-frontend", "IDQ_UOPS_NOT_DELIVERED:CORE", 1 },
				      { "topdown-retiring", "UOPS_RETIRED:RETIRE_SLOTS", 1 },
				      { "topdown-issued", "UOPS_ISSUED:ANY", 1 },
				      { "topdown-recovery", "INT_MISC:RECOVERY_CYCLES", 4 }) },
	/* TOPDOWN.SLOTS_P and .BACKEND_BOUND_SLOTS, which libpfm4 4.13 has wrong for spr. */
	{ ICELAKE, EVENTS({ "topdown-slots", "r01a4", 1 },
			  { "topdown-frontend", "IDQ_UOPS_NOT_DELIVERED:CORE", 1 },
			  { "topdown-retiring", "UOPS_RETIRED:SLOTS", 1 },
			  { "topdown-backend", "r02a4", 1 }) },
	{ ZEN4, EVENTS({ "topdown-slots", "CYCLES_NOT_IN_HALT", 6 },
		       { "topdown-frontend", "DISPATCH_STALLS_1:FE_NO_OPS", 1 },
		       { "topdown-retiring", "RETIRED_OPS", 1 },
		       { "topdown-backend", "DISPATCH_STALLS_1:BE_STALLS", 1 },
		       { "topdown-issued",
			 "OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER", 1 }) },
	/* The architecture's CPU_CYCLES, STALL_SLOT_FRONTEND, OP_RETIRED and STALL_SLOT_BACKEND. */
	{ NEOVERSE_V, EVENTS({ "topdown-slots", "r11", 8 }, { "topdown-frontend", "r3e", 1 },
			     { "topdown-retiring", "r3a", 1 }, { "topdown-backend", "r3d", 1 }) },
	{ NULL, EVENTS(GENERIC("stalled-cycles-frontend"), GENERIC("stalled-cycles-backend")) },
};

const struct preset presets[] = {
	{ "cache", "misses of the data caches and the data TLB", cache },
	{ "frontend", "misses of the instruction cache and the instruction TLB", frontend },
	{ "branch", "branches, and the kinds that are mispredicted", branch },
	{ "topdown", "pipeline slots: front end, bad speculation, back end or retiring", topdown },
	{ NULL, NULL, NULL },
};

const struct preset *preset_find(const char *name)
{
	for (const struct preset *preset = presets; preset->name; preset++)
		if (!strcmp(preset->name, name))
			return preset;
	return NULL;
}

static bool variant_fits(const struct preset_variant *variant, const char *pmu)
{
	CLEANUP(freep) char *names = mem_string(variant->pmus);

	for (char *rest = names, *name; (name = strsep(&rest, " "));)
		if (pmu ? !strcmp(name, pmu) : pfm_has_pmu(name))
			return true;
	return false;
}

const struct preset_event *preset_events(const struct preset *preset, const char *pmu)
{
	const struct preset_variant *variant = preset->variants;

	while (variant->pmus && !variant_fits(variant, pmu))
		variant++;
	return variant->events;
}
