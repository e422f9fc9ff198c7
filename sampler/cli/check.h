/* --check: what this machine allows, found by trying it, and the step that would allow more. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Changes nothing. Returns false if not even calls can be recorded. */
bool check_machine(FILE *out);
