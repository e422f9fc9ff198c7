/* Without iterations a JIT's program has no speed, but the tiers that it runs in still change. */
#pragma once

#include "lib/analysis/phases/changes.h"

/*
 * Adds each loss of compiled code, unless iterations show one; and without iterations, each
 * warm-up. Their sizes are unknown. It leaves the profile with another selection.
 */
void tiers_add_changes(struct changes *changes, const struct selection *whole);
