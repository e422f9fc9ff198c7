#include "sampler/arena/gauge.h"

static int64_t per_microsecond(const struct run *run, int additions, uint32_t cycles)
{
	return (int64_t)(1000.0 * additions / (cycles * run->time->ns_per_cycle));
}

void gauge_write(struct run *run)
{
	uint32_t made = __atomic_load_n(&run->arena->gauged, __ATOMIC_RELAXED);

	if (made - run->gauges_read > ARENA_GAUGES)
		run->gauges_read = made - ARENA_GAUGES;
	for (; run->gauges_read != made; run->gauges_read++) {
		struct arena_gauge *reading = &run->arena->gauges[run->gauges_read % ARENA_GAUGES];
		uint64_t time = __atomic_exchange_n(&reading->time, 0, __ATOMIC_ACQUIRE);
		uint32_t serial = reading->serial, parallel = reading->parallel;

		if (time && serial && parallel && !run->paused)
			RUN_PUT(run, RECORD_GAUGE, gauge,
				.time_ns = timebase_ns_at(run->time, time),
				.serial = per_microsecond(run, GAUGE_SERIAL, serial),
				.parallel = per_microsecond(run, GAUGE_PARALLEL, parallel));
	}
}
