/* The energy of the machine's processor packages, from the kernel's RAPL counters. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"

/* All zeroes is a closed one, and so is one that found no package or may not read them all. */
struct energy_meter {
	VEC(struct package) packages;
};

void energy_open(struct energy_meter *meter);

/* Since the last reading, or the opening. A counter wraps within minutes, so ask far more often. */
int64_t energy_read_uj(struct energy_meter *meter);

void energy_close(struct energy_meter *meter);
