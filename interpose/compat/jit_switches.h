/*
 * The variables of --jit outlive the recording in the program's environment, and a runtime that
 * starts afterwards would write files that nobody removes. So the shim is handed on once more, to
 * turn them off.
 */
#pragma once

#include <stdbool.h>

bool jit_switches_are_on(char *const environment[]);

/* In a program's first environment, before it has read that. */
void jit_switches_turn_off(char *const environment[]);
