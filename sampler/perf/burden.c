#include "sampler/perf/burden.h"

#include <sys/param.h>

#include "lib/base/memory.h"

/* For each event, as `scripts/bench cost -t cpus-256` measures them. */
#define BIRTH_NS 2000
#define SWITCH_NS 20

#define FEW_EVENTS 48 /* those of eight CPUs */
#define PERCENT_LEAST 5

char *burden_warning(struct burden burden, uint64_t cpu_ns)
{
	uint64_t spent_ns =
		burden.events * (burden.births * BIRTH_NS + burden.switches * SWITCH_NS);

	if (burden.events <= FEW_EVENTS || !cpu_ns || 100 * spent_ns < PERCENT_LEAST * cpu_ns)
		return NULL;
	return mem_format(
		"an estimated %ju%% of the CPU time is the kernel's work on %ju perf events, "
		"at each new thread and context switch; record as root with --scope=cgroup, "
		"name fewer CPUs with --cpus, or give --no-counters",
		(uintmax_t)MIN(100 * spent_ns / cpu_ns, 99), (uintmax_t)burden.events);
}
