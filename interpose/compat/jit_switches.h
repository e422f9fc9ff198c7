/*
 * The variable of --jit outlives the recording in the program's environment, and a JVM that
 * starts afterwards would write files that nobody removes. So the shim is handed on once more, to
 * turn it off.
 */
#pragma once

#include <stdbool.h>

bool jit_switches_are_on(char *const environment[]);

/* In a program's first environment, before it has read that. */
void jit_switches_turn_off(char *const environment[]);
