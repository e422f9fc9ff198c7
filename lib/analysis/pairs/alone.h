/*
 * How long a run would have lasted with its CPUs to itself. Its threads are replayed with the CPU
 * time that each was measured to have had. They still wait for each other, for I/O and for timers,
 * and still queue when more of them are runnable than there are CPUs, or than their affinity
 * lets run at once.
 */
#pragma once

#include "lib/analysis/waits/history.h"

struct alone {
	double wall_ns;     /* NAN if the run cannot be replayed */
	bool one_at_a_time; /* one CPU would have done as well */
};

/* The history must be of one whole run, with its context switches. */
struct alone alone_of(const struct history *history);
