/*
 * Whether a program can be handed the shim. One that cannot must not see the shim's variables,
 * since nothing would hide them. The recorder asks this of the first program, and the shim of the
 * rest.
 */
#pragma once

#include "interpose/shared/arena.h"

/*
 * TROUBLE_NONE if it can; TROUBLES if it is no program at all. The arguments are those of
 * execveat(), and a script is judged by its interpreter. Leaves errno alone.
 */
enum trouble eligible_check(int folder, const char *path);

/* The same, but sooner if the program's loader is the one that the word was last set for. */
enum trouble eligible_check_again(int folder, const char *path, uint64_t *good_loader);

/* Likewise, by the limits on memory that a program would inherit from this process. */
enum trouble eligible_limits(void);
