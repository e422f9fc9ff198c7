/* The kernel tells a blocked thread's stack pointer, but not its frame pointer. This finds that. */
#pragma once

#include "lib/unwind/calls.h"

/*
 * How far the frame pointer is above the stack pointer at a call, by the prologue of its function.
 * False if that is unknown. It is wrong after alloca, or under arguments on the stack.
 */
bool prologue_frame_size(struct location call, uint64_t *size);
