/* Reading a hardware counter without entering the kernel. */
#pragma once

#include <stdint.h>

#define ARCH_COUNTER_CONFIG1 0 /* what asks perf_event_open for that */
#define ARCH_COUNTER_SWITCH "/sys/devices/cpu*/rdpmc"

/* Those that every kind of core has: six general counters, and three fixed ones. */
#define ARCH_COUNTER_IS_COMMON(index) ((index) < 6 || (index) - (1U << 30) < 3)

/* `index` is that of the event's mapped page, less 1. */
static inline uint64_t arch_read_counter(uint32_t index)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(index) : "memory");
	return (uint64_t)high << 32 | low;
}
