/* Between the shim's cycles and CLOCK_MONOTONIC_RAW, which perf and the recording use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct timebase {
	struct reading {
		uint64_t cycles;
		int64_t ns;
	} first, latest;
	double ns_per_cycle;
};

void timebase_start(struct timebase *base);

/* Takes a new reading, which refines the rate. Returns the present time. */
int64_t timebase_update(struct timebase *base);

/* Whether the kernel itself trusts the shim's clock to agree between CPUs. */
bool timebase_is_trusted(void);

static inline int64_t timebase_span(const struct timebase *base, int64_t cycles)
{
	return (int64_t)((double)cycles * base->ns_per_cycle + (cycles < 0 ? -0.5 : 0.5));
}

static inline int64_t timebase_cycles_in(const struct timebase *base, int64_t ns)
{
	return (int64_t)((double)ns / base->ns_per_cycle);
}

static inline int64_t timebase_ns_at(const struct timebase *base, uint64_t cycles)
{
	return base->latest.ns + timebase_span(base, (int64_t)(cycles - base->latest.cycles));
}

static inline uint64_t timebase_cycles_at(const struct timebase *base, int64_t ns)
{
	return base->latest.cycles + timebase_cycles_in(base, ns - base->latest.ns);
}
