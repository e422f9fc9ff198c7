/* Recovers the registers and stack words of an interpreter's frames, which a plain walk skips. */
#pragma once

#include "lib/runtimes/runtime.h"
#include "lib/unwind/walk.h"

/* Fills in those that the copy in `taken` reaches. Their places are in `chain`, of user code. */
void activations_recover(struct occasion *occasion, struct walker *walker, struct process *process,
			 const uint64_t *chain, const struct perf_sample *taken,
			 uint64_t registers);
