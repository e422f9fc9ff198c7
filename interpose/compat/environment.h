/* Hiding the two entries that brought the shim into this program, and passing them on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/base/freestanding.h"

/* Removes them from the program's first environment. Returns ARENA_VARIABLE's value, or NULL. */
const char *environment_hide(char **environment);

/* The shim's path, if this program was handed it and so should hand it on; else NULL. */
const char *environment_shim(void);

/* The size of a buffer for environment_extend(), in words; 0 if it is to stay as it is. */
size_t environment_words(char *const environment[]);

/* A copy of the environment, in the buffer, with the two entries. */
char **environment_extend(char *const environment[], char **buffer);

/* Adds shell assignments that hand on the shim to the command after them. */
void environment_assign(struct builder *command, char *const environment[]);

void builder_add_quoted(struct builder *command, const char *word);
