/* Java's frames in a HotSpot JVM: compiled, inlined and interpreted. */
#pragma once

#include "lib/runtimes/runtime.h"

/* Variables of libjvm.so. */
enum variable {
	VARIABLE_STRUCTS,
	VARIABLE_TYPES,
	/* These are not exported, so a stripped file has none. */
	VARIABLE_IS_COMPILING,
	VARIABLE_STUB_NAMES,
	VARIABLES
};

/* A build. */
struct hotspot {
	uint64_t variables[VARIABLES]; /* as linked, or 0 */
};

extern const struct runtime hotspot_runtime;
