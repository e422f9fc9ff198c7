/* --check-counters: records programs whose counts are known, and says which counters hold. */
#pragma once

#include <stdio.h>

struct error;

/* Returns 0 if there are hardware counters and all hold, else 1; or -errno if none could be tried.
 */
int check_counters(FILE *out, struct error *err);
