/*
 * By default HotSpot notes where compiled code is in the source only at calls and safepoints, so a
 * hot inlined loop would go to some later line of its caller. This turns on DebugNonSafepoints.
 */
#pragma once

#include <stdint.h>

/* As a thread begins at `routine`. A JVM starts its own once it has read its arguments. */
void positions_turn_on(uintptr_t routine);
