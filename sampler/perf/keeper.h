/*
 * Closing a tracepoint's last descriptor waits tens of milliseconds for every CPU to leave it. The
 * recorder holds one through all its runs, and leaves the wait to a process that outlives it.
 */
#pragma once

#include "lib/formats/tracepoints/formats.h"

/* Keeps a copy of the descriptor, unless it has one of this kind. */
void keeper_hold(enum trace_kind kind, int fd);

/* Call it as the last thing before exiting. Starts no process if nothing is held. */
void keeper_leave(void);
