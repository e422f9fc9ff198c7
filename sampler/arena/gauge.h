/* Copies the shim's readings of the CPU's speed to the recording. */
#pragma once

#include "sampler/run.h"

/* Writes those that were made since the last time. */
void gauge_write(struct run *run);
