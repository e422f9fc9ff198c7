/* Keeps the plans of large objects in the cache, so that a later run need not search their code. */
#pragma once

#include "interpose/shared/arena.h"

/* Before any shim has the arena. */
void kept_plans_load(struct arena *arena);

/* Adds what this run has found, at the cost of the oldest. */
void kept_plans_save(const struct arena *arena);
