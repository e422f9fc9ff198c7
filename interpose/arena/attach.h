/* Getting the arena from the recorder. It leaves no descriptor open. */
#pragma once

#include <stdbool.h>

/* Sets `arena`, given the value of ARENA_VARIABLE. Without it the program runs unrecorded. */
bool attach(const char *session);
