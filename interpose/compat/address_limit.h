/*
 * A running program may lower its own limit on address space (ulimit -v) so far that the shim
 * would fill it. The kernel is then given a limit that is padded by the shim's size. The program
 * reads back the one that it set, and the programs that it starts get that one.
 */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "interpose/base/freestanding.h"

/* In place of getrlimit(), setrlimit() and prlimit(), for RLIMIT_AS. */
int address_limit_get(int resource, struct rlimit *old);
int address_limit_set(int resource, const struct rlimit *wanted);
int address_limit_swap(pid_t pid, int resource, const struct rlimit *wanted, struct rlimit *old);

/* For a child that has just been spawned, or with 0 before an exec. False if it was not padded. */
bool address_limit_unpad(pid_t pid);

/* After that, if the exec has failed. */
void address_limit_pad_again(void);

/* Likewise, as shell commands. */
bool address_limit_add_command(struct builder *command);
