#include "sampler/arena/timebase.h"

#include <stdio.h>
#include <string.h>

#include "arch-clock.h"
#include "lib/base/util.h"
#include "sampler/arena/time_namespace.h"

#define TRIES 5
#define SHORTEST_BASE_NS (100 * NS_PER_US)

/* Of several tries, the one least disturbed. */
static struct reading read_both(void)
{
	struct reading best = { 0 };
	uint64_t tightest = UINT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = arch_clock_fenced();
		int64_t ns = time_namespace_kernel_ns();
		uint64_t width = arch_clock_fenced() - before;

		if (width < tightest) {
			tightest = width;
			best = (struct reading){ .cycles = before + width / 2, .ns = ns };
		}
	}
	return best;
}

void timebase_start(struct timebase *base)
{
	base->first = read_both();
}

int64_t timebase_update(struct timebase *base)
{
	do
		base->latest = read_both();
	while (base->latest.ns - base->first.ns < SHORTEST_BASE_NS);
	base->ns_per_cycle = (double)(base->latest.ns - base->first.ns) /
			     (double)(base->latest.cycles - base->first.cycles);
	return base->latest.ns;
}

bool timebase_is_trusted(void)
{
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
	char names[256] = "";

	if (!file)
		return true;
	bool listed = !fgets(names, sizeof(names), file) || strstr(names, ARCH_CLOCKSOURCE " ");

	fclose(file);
	return listed;
}
