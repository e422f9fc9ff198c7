/* What the names of a runtime's code and threads mean. */
#pragma once

#include <stdbool.h>

enum jit_role {
	JIT_COMPILED,
	JIT_INTERPRETER,
	JIT_STUB,
	JIT_COMPILER,
	JIT_COLLECTOR,
	JIT_OTHER, /* the rest of the runtime, and native code */
	JIT_ROLES
};

/* One name for a method in all its compiled forms. Points into `name`. */
const char *jit_method_name(const char *name);

/* Whether it only picks the method to jump to, so that its time is its caller's. */
bool jit_is_dispatch(const char *name);

/* Whether it only marks, on the stack, which function an interpreter is running. */
bool jit_is_marker(const char *name);

/* The role of a method, or with `in_file` of a function as linked. */
enum jit_role jit_code_role(const char *name, bool in_file);

/* The role of all that a thread runs; JIT_OTHER if it depends on the code. */
enum jit_role jit_thread_role(const char *name);
