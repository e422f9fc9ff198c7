/* Finding the objects that the loader has added or removed. It calls libc, so vectors are lost. */
#pragma once

/* The first scan. `executed` is the path that was given to exec, which may be a script's;
 * `first_argument` may be NULL. */
void scan_start(const char *executed, const char *first_argument);

/* Patches every object that is new and fully relocated. */
void scan_again(void);

/* At exit: finds what no scan has, and counts the calls whose callee was not known at the time. */
void scan_finish(void);
