/* A thread that advances the arena's tick word, by which the shim notices long untimed calls. */
#pragma once

#include "lib/base/util.h"

#define TICK_NS NS_PER_MS

struct arena;
struct error;
struct ticker;

int ticker_start(struct arena *arena, struct ticker **out, struct error *err);

/* The shims then stand aside for good. Accepts NULL. */
void ticker_stop(struct ticker *ticker);
