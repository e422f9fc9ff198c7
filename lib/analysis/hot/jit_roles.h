/* What a runtime was doing when a sample was taken. */
#pragma once

#include "lib/formats/jit/names.h"
#include "lib/profile/timeline.h"

/* By a function's index: its role plus 1, once that is known. Free it with vec_free. */
typedef VEC(uint8_t) jit_role_cache;

enum jit_role jit_sample_role(jit_role_cache *cache, const struct sample *sample);
