#include "lib/formats/perfdata/event.h"

#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};

static const char *const cache_names[] = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};

static const char *const cache_operations[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

static const struct {
	const char *name;
	enum perf_meaning meaning;
} meanings[] = {
	{ "cpu-clock", PERF_MEANS_CLOCK },
	{ "task-clock", PERF_MEANS_CLOCK },
	{ "page-faults", PERF_MEANS_PAGE_FAULTS },
	{ "dummy", PERF_MEANS_NOTHING },
	{ "cycles", PERF_MEANS_CYCLES },
	{ "cpu-cycles", PERF_MEANS_CYCLES },
	{ "cpu_cycles", PERF_MEANS_CYCLES },
	{ "instructions", PERF_MEANS_INSTRUCTIONS },
	{ "inst_retired", PERF_MEANS_INSTRUCTIONS },
	{ "inst_retired.any", PERF_MEANS_INSTRUCTIONS },
	{ "cache-misses", PERF_MEANS_CACHE_MISSES },
	{ "branch-misses", PERF_MEANS_BRANCH_MISSES },
	{ "branches", PERF_MEANS_BRANCHES },
	{ "L1-dcache-load-misses", PERF_MEANS_L1D_MISSES },
	{ "L2-load-misses", PERF_MEANS_L2_MISSES },
	{ "LLC-load-misses", PERF_MEANS_LLC_MISSES },
	{ "dTLB-load-misses", PERF_MEANS_DTLB_MISSES },
	{ "L1-icache-load-misses", PERF_MEANS_L1I_MISSES },
	{ "iTLB-load-misses", PERF_MEANS_ITLB_MISSES },
	{ "stalled-cycles-frontend", PERF_MEANS_STALLED_FRONTEND },
	{ "stalled-cycles-backend", PERF_MEANS_STALLED_BACKEND },
	{ "stalled-cycles-scheduler", PERF_MEANS_STALLED_BACKEND },
	{ "stalled-cycles-flush", PERF_MEANS_STALLED_FLUSH },
	{ "topdown-slots", PERF_MEANS_SLOTS },
	{ "topdown-frontend", PERF_MEANS_SLOTS_FRONTEND },
	{ "topdown-backend", PERF_MEANS_SLOTS_BACKEND },
	{ "topdown-retiring", PERF_MEANS_SLOTS_RETIRING },
	{ "topdown-issued", PERF_MEANS_SLOTS_ISSUED },
	{ "topdown-recovery", PERF_MEANS_SLOTS_RECOVERY },
	/* Aliases, older spellings, and the vendors' names for the same events. */
	{ "cpu-clock-msecs", PERF_MEANS_CLOCK },
	{ "task-clock-msecs", PERF_MEANS_CLOCK },
	{ "faults", PERF_MEANS_PAGE_FAULTS },
	{ "cpu_clk_unhalted.thread", PERF_MEANS_CYCLES },
	{ "cpu_clk_unhalted.thread_p", PERF_MEANS_CYCLES },
	{ "cpu_clk_unhalted.core", PERF_MEANS_CYCLES },
	{ "ls_not_halted_cyc", PERF_MEANS_CYCLES },
	{ "inst_retired.any_p", PERF_MEANS_INSTRUCTIONS },
	{ "ex_ret_instr", PERF_MEANS_INSTRUCTIONS },
	{ "branch-instructions", PERF_MEANS_BRANCHES },
	{ "br_inst_retired.all_branches", PERF_MEANS_BRANCHES },
	{ "br_misp_retired.all_branches", PERF_MEANS_BRANCH_MISSES },
	{ "br_mis_pred_retired", PERF_MEANS_BRANCH_MISSES },
	{ "idle-cycles-frontend", PERF_MEANS_STALLED_FRONTEND },
	{ "idle-cycles-backend", PERF_MEANS_STALLED_BACKEND },
	{ "slots", PERF_MEANS_SLOTS },
	{ "topdown.slots", PERF_MEANS_SLOTS },
	{ "topdown-fe-bound", PERF_MEANS_SLOTS_FRONTEND },
	{ "topdown-be-bound", PERF_MEANS_SLOTS_BACKEND },
};

/* Takes the forms "cycles", "cycles:u" and "cpu_core/cycles/u". */
static enum perf_meaning meaning_of_name(const char *name)
{
	const char *slash = strchr(name, '/');

	if (slash && !memchr(slash, '=', strcspn(slash + 1, ",/") + 1))
		name = slash + 1;

	size_t length = strcspn(name, ":/,");

	/* After a colon libpfm4 has unit masks, which change the event; perf has modifiers. */
	if (name[length] == ':' && name[length + 1 + strspn(name + length + 1, "ukhHGpPSDI")])
		return PERF_MEANS_OTHER;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (strlen(meanings[i].name) == length &&
		    !strncasecmp(meanings[i].name, name, length))
			return meanings[i].meaning;
	return PERF_MEANS_OTHER;
}

/* A PMU's own event, as perf and the presets record some, is known only by its name. */
enum perf_meaning perf_event_meaning(const struct perf_event_attr *attr, const char *name)
{
	CLEANUP(freep) char *generic = perf_event_default_name(attr);

	return meaning_of_name(attr->type < PERF_TYPE_RAW ? generic : name);
}

size_t perf_event_core_length(const char *name)
{
	size_t length = strcspn(name, "/:");
	bool is_core = !strncmp(name, "cpu_", 4) || !strncmp(name, "armv", 4) ||
		       !strncmp(name, "apple", 5);

	/* cpu_cycles/period=9/ is an event with a term. */
	return is_core && name[length] == '/' &&
			       !memchr(name + length, '=', strcspn(name + length + 1, ",/") + 1)
		       ? length
		       : 0;
}

char *perf_event_default_name(const struct perf_event_attr *attr)
{
	uint32_t config = attr->config; /* the upper half names a hybrid CPU's PMU */
	uint8_t cache = config, operation = config >> 8, result = config >> 16;

	if (attr->type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware_names))
		return mem_string(hardware_names[config]);
	if (attr->type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software_names))
		return mem_string(software_names[config]);
	if (attr->type == PERF_TYPE_HW_CACHE && cache < ARRAY_SIZE(cache_names) &&
	    operation < ARRAY_SIZE(cache_operations) && result < 2)
		return mem_format("%s-%s", cache_names[cache], cache_operations[operation][result]);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return mem_format("tracepoint-%llu", attr->config);
	if (attr->type == PERF_TYPE_RAW)
		return mem_format("r%llx", attr->config);
	return mem_format("pmu%u/config=%#llx/", attr->type, attr->config);
}
