/* What becomes of a program that is still running when its recording ends. */
#pragma once

#include <stdbool.h>

struct launch;

/*
 * With `may_leave` it returns at once, unless the recorder's exit could harm the program. Otherwise
 * it waits. Returns the wait(2) status to end with, and frees the launch.
 */
int leave_running(struct launch *launch, bool may_leave, bool quiet);
