/* Measuring what the shim adds to a call. */
#pragma once

#include "interpose/patch/tables.h"

#define CALIBRATION_SLOT 0
#define PROBES_PER_CALIBRATION 16
#define CALLS_PER_PROBE 256 /* in that count */

/* Fills arena->costs, if no other process of the recording has. Takes about 0.1 ms. */
void calibrate(void);

/* Before any slot becomes hot. Most short processes never get that far. */
void calibrate_prepare(void);

/*
 * Probes an empty call. What that reads moves with the CPU's speed and neighbours by more than a
 * hot call takes, so it is followed as the program runs. For a thread with a block, outside a hook.
 */
void calibrate_probes(void);

/* Takes in the reading of such a probe. */
static inline void calibrate_note(struct arena_thread *thread, int64_t cycles)
{
	const int memory = 16;
	int64_t mean = thread->empty_probe, reading = cycles * COST_SCALE;

	if (mean >= COST_SCALE && reading > 3 * mean) /* it was interrupted */
		reading = 3 * mean;
	thread->empty_probe += mean ? (reading - mean) / memory : reading;
}
