/* Hiding the two entries that brought the shim into this program, and passing them on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "interpose/base/freestanding.h"

/* Removes them from the program's first environment. Returns ARENA_VARIABLE's value, or NULL. */
const char *environment_hide(char **environment);

/* How the next program is to get the shim, and then the arena. */
struct passage {
	uint32_t door; /* or 0 */
	int shim;      /* a descriptor of its file, or negative if its path will do */
};

/* For a shim that no environment brought. */
void environment_set_shim(const char *path);

/* The shim's path; "" if it came by a descriptor. */
const char *environment_shim(void);

/* The path by which the loader is to open a descriptor. */
void environment_add_descriptor(struct builder *path, int fd);

#define DESCRIPTOR_PATH_SIZE 32

/* The size of a buffer for environment_extend(), in words; 0 if it is to stay as it is. */
size_t environment_words(char *const environment[]);

/* A copy of the environment, in the buffer, with the two entries. */
char **environment_extend(char *const environment[], struct passage passage, char **buffer);

/* Adds shell assignments that hand on the shim to the command after them. */
void environment_assign(struct builder *command, char *const environment[], struct passage passage);

void builder_add_quoted(struct builder *command, const char *word);
