#include "interpose/timing/gauge.h"

#include <sys/param.h>

#include "interpose/timing/frames.h"

#define TRIES 2 /* the faster counts: the other may be cold, or interrupted */
#define UNROLLED 32
#define TICKS_APART 2
#define REST 1000 /* times as long as a try took, so that an emulated program still advances */

#define ADD(sum, step)                            \
	do {                                      \
		(sum) += (step);                  \
		__asm__ volatile("" : "+r"(sum)); \
	} while (0)

/* Each addition needs the last, so any CPU makes one a cycle. */
__attribute__((noinline, aligned(64))) static uint64_t time_serial(uint32_t step, int additions)
{
	uint32_t sum = 0;
	uint64_t start = arch_clock_fenced();

	__asm__ volatile("" : "+r"(step), "+r"(sum), "+r"(additions));
	for (int i = 0; i < additions; i += UNROLLED) {
#pragma GCC unroll 32
		for (int k = 0; k < UNROLLED; k++)
			ADD(sum, step);
	}
	return arch_clock_fenced() - start;
}

/* These fill the core, and slow down when another hardware thread uses it. */
__attribute__((noinline, aligned(64))) static uint64_t time_parallel(uint32_t step)
{
	uint32_t sums[8] = { 0 };
	uint64_t start = arch_clock_fenced();

	__asm__ volatile("" : "+r"(step));
	for (int i = 0; i < GAUGE_PARALLEL; i += UNROLLED) {
#pragma GCC unroll 32
		for (int k = 0; k < UNROLLED; k++)
			ADD(sums[k % 8], step);
	}
	return arch_clock_fenced() - start;
}

static uint32_t less(uint64_t took, uint64_t empty)
{
	return took > empty ? (uint32_t)MIN(took - empty, UINT32_MAX) : 0;
}

void gauge_read(struct arena_thread *thread)
{
	/* It would add to the instructions that a focused call is said to run. */
	if (thread->trace.focused)
		return;
	uint64_t empty = UINT64_MAX, serial = UINT64_MAX, parallel = UINT64_MAX;
	uint64_t began = arch_clock();

	arena->gauge_tick = arena->tick;
	for (int i = 0; i < TRIES; i++) {
		uint64_t took[] = { time_serial(1, 0), time_serial(1, GAUGE_SERIAL),
				    time_parallel(1) };

		empty = MIN(empty, took[0]);
		serial = MIN(serial, took[1]);
		parallel = MIN(parallel, took[2]);
	}
	arena->gauge_gap = MAX(TICKS_APART * arena->settings.tick_period, REST * serial)
			   << ARENA_TICK_SHIFT;

	uint32_t number = __atomic_fetch_add(&arena->gauged, 1, __ATOMIC_RELAXED);
	struct arena_gauge *reading = &arena->gauges[number % ARENA_GAUGES];

	reading->serial = less(serial, empty);
	reading->parallel = less(parallel, empty);
	__atomic_store_n(&reading->time, began, __ATOMIC_RELEASE);
	frames_charge(thread, (int64_t)(arch_clock() - began));
}
