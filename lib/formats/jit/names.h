/* What the names of a runtime's code mean. */
#pragma once

#include <stdbool.h>

/* One name for a method in all its compiled forms. Points into `name`. */
const char *jit_method_name(const char *name);

/* Whether it only picks the method to jump to, so that its time is its caller's. */
bool jit_is_dispatch(const char *name);

/* Whether it only marks, on the stack, which function an interpreter is running. */
bool jit_is_marker(const char *name);
