/*
 * Raw codes are those of the kernel's tools/perf/pmu-events, and for Lion Cove and Skymont of
 * Intel's perfmon lists. The name that each has there is beside it.
 */
#include "sampler/perf/event_presets.h"

#include "lib/base/util.h"
#include "sampler/perf/counter.h"

struct preset_event {
	const char *name; /* in the recording; NULL ends a list */
	uint32_t type;
	uint64_t config;
	bool in_cycles;     /* and recorded in slots, so it weighs as much as the core is wide */
	const char *listed; /* as what the kernel must list it, since a raw code always opens */
};

struct preset_variant {
	uint32_t designs;
	const struct preset_event *events;
};

#define ON(design) (1U << DESIGN_##design)
#define ANY UINT32_MAX /* ends a list */
#define ARM (1U << 31) /* any arm64 core, besides its own design */

#define COVES (ON(GOLDEN_COVE) | ON(REDWOOD_COVE) | ON(LION_COVE))
#define OLD_CORES (ON(HASWELL) | ON(SKYLAKE))
#define ATOMS (ON(GRACEMONT) | ON(CRESTMONT) | ON(SKYMONT))
#define ZENS (ON(ZEN) | ON(ZEN2) | ON(ZEN3) | ON(ZEN4) | ON(ZEN5))

#define EVENTS(...) ((const struct preset_event[]){ __VA_ARGS__, { 0 } })
#define NONE ((const struct preset_event[]){ { 0 } })

/* clang-format off */
/* On x86 a code is the unit mask, then the event. AMD has four more bits of that from bit 32. */
#define RAW(name, code) { name, PERF_TYPE_RAW, code, false, NULL }
#define CYCLES(name, code) { name, PERF_TYPE_RAW, code, true, NULL }
#define LISTED(name, code, as) { name, PERF_TYPE_RAW, code, false, "events/" as }

/* The kernel maps these to each CPU's own events, and refuses those that the CPU lacks. */
#define GENERIC(name, event) { name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event, false, NULL }
#define MISSES(name, cache) { name "-load-misses", PERF_TYPE_HW_CACHE, \
	PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, false, NULL }
/* clang-format on */

#define BRANCHES GENERIC("branches", BRANCH_INSTRUCTIONS)

/* MEM_LOAD_RETIRED.L1_MISS, .L2_MISS and .L3_MISS; DTLB_LOAD_MISSES.WALK_COMPLETED */
#define CORE_CACHE(walks)                                                           \
	EVENTS(RAW("L1-dcache-load-misses", 0x08d1), RAW("L2-load-misses", 0x10d1), \
	       RAW("LLC-load-misses", 0x20d1), RAW("dTLB-load-misses", walks))

static const struct preset_variant cache[] = {
	{ OLD_CORES | ON(ICE_LAKE), CORE_CACHE(0x0e08) },
	{ COVES, CORE_CACHE(0x0e12) },
	/* MEM_LOAD_UOPS_RETIRED.DRAM_HIT; later that code is .L2_MISS, and .L1_MISS comes too */
	{ ON(GRACEMONT), EVENTS(RAW("LLC-load-misses", 0x80d1), RAW("dTLB-load-misses", 0x0e08)) },
	{ ATOMS, EVENTS(RAW("L1-dcache-load-misses", 0x40d1), RAW("L2-load-misses", 0x80d1),
			MISSES("LLC", LL), RAW("dTLB-load-misses", 0x0e08)) },
	/* l2_cache_req_stat.ls_rd_blk_c; ls_dmnd_fills_from_sys, from near and far DRAM */
	{ ZENS & ~ON(ZEN), EVENTS(MISSES("L1-dcache", L1D), RAW("L2-load-misses", 0x0864),
				  RAW("LLC-load-misses", 0x4843), MISSES("dTLB", DTLB)) },
	/* There the generic TLB events count the first level's refills, and not walks. */
	{ ARM, EVENTS(MISSES("L1-dcache", L1D), LISTED("L2-load-misses", 0x17, "l2d_cache_refill"),
		      MISSES("LLC", LL), LISTED("dTLB-load-misses", 0x34, "dtlb_walk")) },
	{ ANY, EVENTS(MISSES("L1-dcache", L1D), MISSES("LLC", LL), MISSES("dTLB", DTLB)) },
};

/* L2_RQSTS.ALL_CODE_RD and .CODE_RD_MISS; ITLB_MISSES.WALK_COMPLETED */
#define CORE_FRONTEND(walks)                                                        \
	EVENTS(RAW("L1-icache-load-misses", 0xe424), RAW("L2-code-misses", 0x2424), \
	       RAW("iTLB-load-misses", walks))

static const struct preset_variant frontend[] = {
	{ OLD_CORES | ON(ICE_LAKE), CORE_FRONTEND(0x0e85) },
	{ COVES, CORE_FRONTEND(0x0e11) },
	/* ICACHE.MISSES */
	{ ATOMS, EVENTS(RAW("L1-icache-load-misses", 0x0280), RAW("iTLB-load-misses", 0x0e85)) },
	/* l2_request_g1.cacheable_ic_read, ic_cache_fill_sys */
	{ ZENS & ~ON(ZEN), EVENTS(RAW("L1-icache-load-misses", 0x1060), RAW("L2-code-misses", 0x83),
				  MISSES("iTLB", ITLB)) },
	{ ARM, EVENTS(MISSES("L1-icache", L1I), LISTED("iTLB-load-misses", 0x35, "itlb_walk")) },
	{ ANY, EVENTS(MISSES("L1-icache", L1I), MISSES("iTLB", ITLB)) },
};

static const struct preset_variant branch[] = {
	/* BR_MISP_RETIRED.COND and .INDIRECT */
	{ OLD_CORES, EVENTS(BRANCHES, RAW("conditional-branch-misses", 0x01c5)) },
	{ ON(ICE_LAKE) | ON(GOLDEN_COVE) | ON(REDWOOD_COVE),
	  EVENTS(BRANCHES, RAW("conditional-branch-misses", 0x11c5),
		 RAW("indirect-branch-misses", 0x80c5)) },
	{ ATOMS, EVENTS(BRANCHES, RAW("conditional-branch-misses", 0x7ec5),
			RAW("indirect-branch-misses", 0xebc5)) },
	/* ex_ret_brn_ind_misp, ex_ret_near_ret_mispred */
	{ ZENS, EVENTS(BRANCHES, RAW("indirect-branch-misses", 0xca), RAW("return-misses", 0xc9)) },
	{ ANY, EVENTS(BRANCHES) },
};

/* Cycles; IDQ_UOPS_NOT_DELIVERED.CORE, UOPS_RETIRED.RETIRE_SLOTS, UOPS_ISSUED.ANY */
#define OLD_SLOTS(recovery_cycles)                                             \
	EVENTS(CYCLES("topdown-slots", 0x3c), RAW("topdown-frontend", 0x019c), \
	       RAW("topdown-retiring", 0x02c2), RAW("topdown-issued", 0x010e), \
	       CYCLES("topdown-recovery", recovery_cycles))

/* Cycles; TOPDOWN_FE_BOUND.ALL, TOPDOWN_RETIRING.ALL, TOPDOWN_BE_BOUND.ALL */
#define ATOM_SLOTS(front, retiring, back)                                     \
	EVENTS(CYCLES("topdown-slots", 0x3c), RAW("topdown-frontend", front), \
	       RAW("topdown-retiring", retiring), RAW("topdown-backend", back))

/* de_dis_uop_queue_empty_di0, and both events of de_dis_dispatch_token_stalls, which add up */
#define ZEN_STALLS(scheduler)                                                               \
	EVENTS(RAW("stalled-cycles-frontend", 0xa9), RAW("stalled-cycles-backend", 0xffae), \
	       RAW("stalled-cycles-scheduler", scheduler))

#define ARM_SLOTS                                                                               \
	CYCLES("topdown-slots", 0x11), LISTED("topdown-frontend", 0x3e, "stall_slot_frontend"), \
		LISTED("topdown-retiring", 0x3a, "op_retired"),                                 \
		LISTED("topdown-backend", 0x3d, "stall_slot_backend"),                          \
		LISTED("topdown-issued", 0x3b, "op_spec")

/* A kind of core gets the first that it has the whole of. */
static const struct preset_variant topdown[] = {
	{ ON(HASWELL), OLD_SLOTS(0x0100030d) }, /* INT_MISC.RECOVERY_CYCLES */
	{ ON(SKYLAKE), OLD_SLOTS(0x010d) },
	/* TOPDOWN.SLOTS_P and .BACKEND_BOUND_SLOTS: the kernel's "slots" group cannot be sampled.
	 */
	{ ON(ICE_LAKE) | COVES,
	  EVENTS(RAW("topdown-slots", 0x01a4), RAW("topdown-frontend", 0x019c),
		 RAW("topdown-retiring", 0x02c2), RAW("topdown-backend", 0x02a4)) },
	{ ON(GRACEMONT), ATOM_SLOTS(0x71, 0xc2, 0x74) },
	{ ON(CRESTMONT), ATOM_SLOTS(0x71, 0x72, 0x74) },
	{ ON(SKYMONT), ATOM_SLOTS(0x019c, 0x02c2, 0x02a4) },
	{ ON(ZEN2), ZEN_STALLS(0x7faf) },
	{ ON(ZEN3), ZEN_STALLS(0x3faf) },
	/* ls_not_halted_cyc, de_no_dispatch_per_slot, ex_ret_ops, de_src_op_disp.all */
	{ ON(ZEN4) | ON(ZEN5),
	  EVENTS(CYCLES("topdown-slots", 0x76), RAW("topdown-frontend", 0x1000001a0),
		 RAW("topdown-retiring", 0xc1), RAW("topdown-backend", 0x100001ea0),
		 RAW("topdown-issued", 0x07aa)) },
	/* Zen's generic stalls are both of fetching. AmpereOne has erratum AC03_CPU_29. */
	{ ZENS | ON(AMPERE_ONE), NONE },
	/* STALL_FRONTEND_FLUSH, which is beyond what the kernel can list */
	{ ON(NEOVERSE_N3) | ON(NEOVERSE_V3),
	  EVENTS(ARM_SLOTS, RAW("stalled-cycles-flush", 0x8162)) },
	{ ARM, EVENTS(ARM_SLOTS) },
	{ ANY, EVENTS(GENERIC("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
		      GENERIC("stalled-cycles-backend", STALLED_CYCLES_BACKEND)) },
};

const struct preset presets[] = {
	{ "cache", "misses of the data caches and the data TLB", cache, false },
	{ "frontend", "misses of the instruction cache and the instruction TLB", frontend, false },
	{ "branch", "branches, and the kinds that are mispredicted", branch, false },
	{ "topdown", "pipeline slots: front end, bad speculation, back end or retiring", topdown,
	  true },
	{ 0 },
};

const struct preset *preset_find(const char *name)
{
	for (const struct preset *preset = presets; preset->name; preset++)
		if (!strcmp(preset->name, name))
			return preset;
	return NULL;
}

/* A hybrid CPU's id names its big cores. */
static enum cpu_design design_of(const struct cpus *cpus, const struct core_pmu *kind)
{
	enum cpu_design big = cpus->id.design;

	if (cpus->id.maker != MAKER_INTEL)
		return big;
	if (!strcmp(kind->name, "cpu_lowpower"))
		return big == DESIGN_LION_COVE ? DESIGN_CRESTMONT : DESIGN_UNKNOWN;
	if (!strcmp(kind->name, "cpu_atom"))
		return big == DESIGN_GOLDEN_COVE    ? DESIGN_GRACEMONT
		       : big == DESIGN_REDWOOD_COVE ? DESIGN_CRESTMONT
		       : big == DESIGN_LION_COVE    ? DESIGN_SKYMONT
						    : DESIGN_UNKNOWN;
	return big;
}

/* Slots in a cycle, or 0. Arm's cores tell the kernel, but a hypervisor may hide that. */
static unsigned width_of(const struct cpus *cpus, const struct core_pmu *kind)
{
	static const unsigned char widths[] = {
		[DESIGN_HASWELL] = 4,     [DESIGN_SKYLAKE] = 4,     [DESIGN_GRACEMONT] = 5,
		[DESIGN_CRESTMONT] = 6,   [DESIGN_SKYMONT] = 8,     [DESIGN_ZEN4] = 6,
		[DESIGN_ZEN5] = 8,        [DESIGN_NEOVERSE_N2] = 5, [DESIGN_NEOVERSE_N3] = 5,
		[DESIGN_NEOVERSE_V1] = 8, [DESIGN_NEOVERSE_V2] = 8, [DESIGN_NEOVERSE_V3] = 10,
	};
	enum cpu_design design = design_of(cpus, kind);

	if (design < ARRAY_SIZE(widths) && widths[design])
		return widths[design];

	long slots = cpus_pmu_number(cpus, kind, "caps/slots");

	return slots > 0 ? slots : 0;
}

static uint32_t designs_of(const struct preset *preset, const struct cpus *cpus,
			   const struct core_pmu *kind)
{
	enum cpu_design design = design_of(cpus, kind);

	/* Intel has fixed the codes of slots for all later cores, which list "slots". */
	if (preset->variants == topdown && cpus->id.maker == MAKER_INTEL && !design &&
	    cpus_pmu_number(cpus, kind, "events/slots") >= 0)
		design = DESIGN_LION_COVE;
	return 1U << design | (cpus->id.maker == MAKER_ARM ? ARM : 0);
}

/* Returns whether it added them all. */
static bool add_events(const struct preset_event *events, const struct cpus *cpus,
		       const struct core_pmu *kind, event_plan *chosen)
{
	bool all = true;

	for (const struct preset_event *event = events; event->name; event++) {
		struct planned_event planned = {
			.attr = { .type = event->type == PERF_TYPE_RAW ? kind->type : event->type,
				  .config = event->config },
			.weight = event->in_cycles ? width_of(cpus, kind) : 1,
			.kind = kind,
			.requested = true,
		};

		if (planned.weight &&
		    (!event->listed || cpus_pmu_number(cpus, kind, event->listed) >= 0) &&
		    !counter_try(planned.attr, kind)) {
			planned.name = mem_string(event->name);
			*vec_add(chosen) = planned;
		} else {
			all = false;
		}
	}
	return all;
}

void preset_choose(const struct preset *preset, const struct cpus *cpus,
		   const struct core_pmu *kind, event_plan *chosen)
{
	uint32_t designs = designs_of(preset, cpus, kind);
	size_t before = chosen->n;

	for (const struct preset_variant *variant = preset->variants;; variant++) {
		if (!(variant->designs & designs))
			continue;
		if (add_events(variant->events, cpus, kind, chosen) || !preset->whole)
			return;
		while (chosen->n > before)
			free(chosen->at[--chosen->n].name);
		if (variant->designs == ANY)
			return;
	}
}

char *presets_offered(const struct cpus *cpus)
{
	char *list = mem_string("");

	for (const struct preset *preset = presets; preset->name; preset++) {
		CLEANUP(event_plan_free) event_plan chosen = { 0 };

		for (size_t i = 0; i < cpus->kinds.n && !chosen.n; i++)
			preset_choose(preset, cpus, &cpus->kinds.at[i], &chosen);
		if (chosen.n)
			event_list_add(&list, preset->name);
	}
	return list;
}
