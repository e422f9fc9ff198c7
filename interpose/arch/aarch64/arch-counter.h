/* Reading a hardware counter without entering the kernel. */
#pragma once

#include <stdint.h>

#define ARCH_COUNTER_CONFIG1 2 /* what asks perf_event_open for that */
#define ARCH_COUNTER_SWITCH "kernel.perf_user_access"

/* Those that every kind of core has: six general counters, and that of cycles. */
#define ARCH_COUNTER_IS_COMMON(index) ((index) < 6 || (index) == 31)

#define READ_COUNTER(n)                                                                      \
	case n:                                                                              \
		__asm__ volatile("isb; mrs %0, pmevcntr" #n "_el0" : "=r"(value)::"memory"); \
		break;
#define READ_COUNTERS(a, b, c, d, e) \
	READ_COUNTER(a) READ_COUNTER(b) READ_COUNTER(c) READ_COUNTER(d) READ_COUNTER(e)

/* `index` is that of the event's mapped page, less 1. A register is named in the instruction. */
static inline uint64_t arch_read_counter(uint32_t index)
{
	uint64_t value = 0;

	switch (index) {
		READ_COUNTERS(0, 1, 2, 3, 4)
		READ_COUNTERS(5, 6, 7, 8, 9)
		READ_COUNTERS(10, 11, 12, 13, 14)
		READ_COUNTERS(15, 16, 17, 18, 19)
		READ_COUNTERS(20, 21, 22, 23, 24)
		READ_COUNTERS(25, 26, 27, 28, 29)
		READ_COUNTER(30)
	case 31:
		__asm__ volatile("isb; mrs %0, pmccntr_el0" : "=r"(value)::"memory");
		break;
	case 32:
		__asm__ volatile("isb; mrs %0, s3_3_c9_c4_0" : "=r"(value)::"memory"); /* pmicntr */
		break;
	default:
		break;
	}
	return value;
}
