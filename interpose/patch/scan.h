/* Finding the objects that the loader has added or removed. It calls libc, so vectors are lost. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * The first scan. `executed` is the path that was given to exec, which may be a script's, or the
 * loader's: then the kernel has added none.
 */
void scan_start(const char *executed, char **arguments, bool has_loader);

/* Patches every object that is new and fully relocated. */
void scan_again(void);

/* At exit: finds what no scan has, and counts the calls whose callee was not known at the time. */
void scan_finish(void);

/* ---- For a joined process, where a scan while joining finds objects but patches none. */

/* Patches them, and those of an earlier stay anew. False if the clock passed the deadline first. */
bool scan_catch_up(uint64_t deadline);

/* For a new arena: every object is to be caught up with. */
void scan_forget(void);

/* Takes the stubs out of every object. The caller holds the loader's locks. */
void scan_restore(void);
