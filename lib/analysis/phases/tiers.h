/* Without iterations a JIT's program has no speed, but the tiers that it runs in still change. */
#pragma once

#include "lib/analysis/phases/changes.h"

/* Adds each warm-up and each loss of compiled code, as a change of unknown size. */
void tiers_add_changes(struct changes *changes, const struct selection *whole);
