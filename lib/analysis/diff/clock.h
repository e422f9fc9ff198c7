/* Bringing ledgers that were made at different clock rates to one rate. */
#pragma once

#include "lib/analysis/diff/rows.h"

/* The mean of the ledgers' rates, in GHz; 0 if one is unknown, or all are nearly the same. */
double clock_common_rate(const struct sides *sides);

/* What the wall time would have been at another rate, if all time on the CPU follows the clock. */
double clock_wall_at(const struct ledger *ledger, double ghz);

/* Rewrites every ledger as at that rate. */
void clock_level(const struct sides *sides, double ghz);
