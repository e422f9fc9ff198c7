/* Signs that a difference between two sides is the machine's doing. */
#pragma once

#include "lib/analysis/diff/rows.h"

/* Whether other programs took enough of some run for that to be set aside. */
bool machine_is_loaded(const struct sides *sides);

/* By which most code got slower or faster alike; else 1. */
double machine_common_factor(const struct sides *sides);

/* These read the comparison's wall times, counters and common factor. */
bool machine_explains_by_speed(const struct sides *sides, const struct comparison *c);
bool machine_explains_by_theft(const struct sides *sides, const struct comparison *c);
