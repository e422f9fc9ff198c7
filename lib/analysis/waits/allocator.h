/* What malloc, free and their kin cost. Figures are a profile's; NAN is "not measured". */
#pragma once

#include "lib/analysis/waits/waits.h"

struct allocator {
	const struct component
		*component; /* the most expensive that serves these calls; NULL if none does */
	double calls;
	double time_ns;               /* on and off the CPU, except being preempted */
	double blocked_ns, kernel_ns; /* parts of that */
	double wall_ns;               /* the effect of blocked_ns */
	double faults;                /* within the calls */
	double syscalls, syscall_ns;
	bool estimated;
};

struct allocator allocator_measure(const struct history *history, const struct waits *waits);
