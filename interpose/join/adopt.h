/* Learning, of a thread or a call in a joined process, what the shim would have seen at its start.
 */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

/* For the calling thread's new block. */
void adopt_thread(struct arena_thread *thread);

/*
 * Before a call from the slot's object. The calls that the thread was within when the shim came
 * return unseen, so its root is the outermost object that it has been seen to call from.
 */
void adopt_caller(const struct slot *slot, uintptr_t sp);

/* The shim's wrapper of a function of libc, which the loader has bound nobody to; or NULL. */
void *adopt_wrapper(const char *symbol);
