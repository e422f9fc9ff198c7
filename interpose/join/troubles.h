/* What could not be patched is found only once, but holds for every recording of the process. */
#pragma once

#include "interpose/shared/arena.h"

/* For a trouble that is new to the arena. Safe in a signal handler. */
void troubles_remember(enum trouble why, const char *text, size_t size);

/* Tells a new arena of them. */
void troubles_repeat(void);
