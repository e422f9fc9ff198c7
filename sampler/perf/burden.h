/* What the program pays for having events on many CPUs. The kernel does that work in its time. */
#pragma once

#include <stdint.h>

struct burden {
	uint64_t events; /* that each thread inherits, over all CPUs */
	uint64_t births, switches;
};

/* A warning for the caller to free; NULL if that is little of the CPU time, or hard to lessen. */
char *burden_warning(struct burden burden, uint64_t cpu_ns);
