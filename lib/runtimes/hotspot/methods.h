/* From the address of a Method to its name, its file and its lines. */
#pragma once

#include "lib/runtimes/hotspot/jvm.h"

struct line_start {
	uint32_t index, line;
};

struct method {
	const struct runtime_function *function;
	uint64_t bytecodes, size;
	VEC(struct line_start) lines;
	uint64_t round; /* in which it was read */
};

/* NULL if there is none. It lasts until methods_forget. */
const struct method *methods_get(struct jvm *jvm, uint64_t address);

/* Of the bytecode at an index; 0 if the class was compiled without lines. */
uint32_t method_line(const struct method *method, uint64_t index);

void methods_forget(struct jvm *jvm);
