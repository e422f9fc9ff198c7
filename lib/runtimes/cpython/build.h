/* A file that holds CPython. It may be stripped: all comes from exported symbols and .eh_frame. */
#pragma once

#include <gelf.h>

#include "lib/runtimes/cpython/layout.h"
#include "lib/unwind/binary.h"

/* Addresses are as linked. */
struct build {
	const struct binary *binary;
	struct layout layout;
	uint64_t runtime, code_type, string_type, bytes_type;
	struct extent loop, cold_loop; /* _PyEval_EvalFrameDefault, and what was split from it */
};

/* As a runtime's `recognise`. The caller frees the build. */
struct build *build_recognise(Elf *elf, struct binary *binary, char **refusal);

bool build_interprets(const struct build *build, uint64_t address);
