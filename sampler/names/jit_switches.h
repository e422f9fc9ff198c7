/* The variables by which --jit has runtimes name their code, and which files they are the cause of.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

struct jit_variable {
	const char *name;
	char *value; /* NULL if it was not set */
};

/* What the recorder's environment held before. */
typedef VEC(struct jit_variable) jit_variables;

/* `folder` is where JVMs are to write. */
void jit_switches_set(jit_variables *replaced, const char *folder);

/* So that the next run does not take our settings for the user's. Frees. */
void jit_switches_restore(jit_variables *replaced);

/* The files that a process writes only because of our switches. Any other is the user's. */
struct jit_caused {
	bool node_map, python_map;
	bool node_log; /* false too if its arguments may ask V8 to log */
};

/* Of a command that is given the recorder's environment. */
struct jit_caused jit_caused_in_command(char *const command[]);

/* Leaves `caused` as it is if the process has ended, or is not ours to read. */
void jit_caused_in_process(struct jit_caused *caused, uint32_t pid);
