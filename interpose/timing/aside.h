/*
 * Calls that a signal handler makes while it interrupts a hook. They cannot use the thread's
 * frames, so they are timed aside: their edge gets their time, but they are never the context.
 */
#pragma once

#include "interpose/patch/tables.h"

/* As hook_enter(), for a call that has been counted. */
bool aside_enter(const struct slot *slot, struct call *call);

void aside_leave(uintptr_t sp);
