/* What V8's instructions tell of the frame that they run in. */
#pragma once

#include "lib/runtimes/runtime.h"

/* Where a function is given its closure: rdi, or x1. */
#define REGISTER_CLOSURE (HAS_LINK_REGISTER ? 1 : 5)

/* The bytes of optimized code that run before it has set its frame pointer. */
uint32_t v8_prologue_size(struct target *target, uint64_t start);

/* Whether optimized code at this instruction has taken its frame down. */
bool v8_has_left_frame(struct target *target, uint64_t address);

bool v8_follows_call(struct target *target, uint64_t address);
