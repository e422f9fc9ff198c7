/* What a file that holds V8 says of its objects, in the v8dbg_ variables that are for debuggers. */
#pragma once

#include <gelf.h>

#include "lib/unwind/binary.h"

/* As major * 100 + minor: those of node 18 and 26. */
#define V8_OLDEST 1002
#define V8_NEWEST 1406

enum v8_fact {
	/* Instance types. 0 if the version has no such kind. */
	TYPE_BYTECODE,
	TYPE_CODE,
	TYPE_STREAM,
	TYPE_SHARED,
	TYPE_SHARED_WRAPPER,
	TYPE_INTERPRETER_DATA,
	TYPE_SCOPE,
	TYPE_SCRIPT,
	TYPE_DEBUG_INFO,
	/* Offsets. */
	BYTECODE_START,
	STREAM_START, /* of the instructions, in the object that holds them */
	CODE_SIZE,
	CODE_FLAGS,
	CODE_DATA,
	CODE_POSITIONS,
	CLOSURE_SHARED,
	SHARED_NAME,
	SHARED_SCRIPT,
	/* Indexes. */
	SCOPE_FIRST_LOCAL,
	DEOPT_LITERALS,
	DEOPT_SHARED,
	DEOPT_INLINED,
	/* The interpreter's. V8 numbers these as DWARF does. */
	REGISTER_BYTECODE,
	REGISTER_OFFSET,
	TAGGED_SIZE,
	V8_FACTS
};

struct v8_build {
	struct binary *binary;
	unsigned version;
	uint32_t facts[V8_FACTS];
	struct section bytecode_sizes; /* a row for each width of operands; empty if stripped */
};

/* As a runtime's `recognise`. The caller frees it. */
struct v8_build *v8_build_recognise(Elf *elf, struct binary *binary, char **refusal);
