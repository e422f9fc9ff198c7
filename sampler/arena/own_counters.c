#include "sampler/arena/own_counters.h"

#include <sys/mman.h>

#include "interpose/shared/arena.h"
#include "interpose/shared/counter_attr.h"
#include "lib/base/util.h"
#include "sampler/perf/affinity.h"
#include "sampler/perf/counter.h"

struct attempt {
	uint32_t pmu;
	bool opened;
};

/* The shim makes no system call that has not worked here, under the same filters. */
static void *try_reading(void *argument)
{
	struct attempt *attempt = argument;
	struct perf_event_attr attr = counter_attr(true, attempt->pmu);
	CLEANUP(fd_closep) int fd = counter_open_one(&attr, 0, -1, -1);
	struct perf_event_mmap_page *page =
		fd < 0 ? MAP_FAILED : mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return NULL;

	bool allowed = page->cap_user_rdpmc && page->index; /* arm64 withholds only the index */

	munmap(page, getpagesize());
	attempt->opened = true;
	return allowed ? attempt : NULL;
}

const char *own_counters_allow(struct arena_settings *settings, const struct cpus *cpus)
{
	if (cpus->kinds.n > ARENA_COUNTER_KINDS)
		return "this CPU has too many kinds of core";
	/* A counter has an index only while the thread is on its kind of core. */
	vec_each(kind, &cpus->kinds) {
		struct attempt attempt = { .pmu = cpus->hybrid ? kind->type : 0 };

		if (cpus->hybrid ? affinity_run_on(&kind->cpus, try_reading, &attempt)
				 : try_reading(&attempt))
			settings->counter_pmus[kind - cpus->kinds.at] = attempt.pmu;
		else if (attempt.opened)
			return "the kernel lets no program read its counters; "
			       "set " ARCH_COUNTER_SWITCH " to 1";
		else
			return cpus->hybrid ? "they do not open on each kind of core, which on "
					      "arm64 needs Linux 6.6"
					    : NULL;
	}
	settings->counter_kinds = cpus->kinds.n;
	settings->flags |= ARENA_COUNTERS;
	return NULL;
}
