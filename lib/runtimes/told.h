/* What the reader of a runtime tells: of a frame, and of its process. */
#pragma once

#include "lib/formats/recording/records.h"
#include "lib/runtimes/functions.h"

/* How the frames of one activation stand to its native frame. */
enum frame_role {
	FRAME_CALLER,  /* they follow it, in its component */
	FRAME_INSTEAD, /* they take its place, in [jit] */
	FRAME_OMITTED, /* neither it nor this is listed */
};

struct runtime_frame {
	size_t place;                            /* of the activation that runs it */
	const struct runtime_function *function; /* NULL stands for frames that are unknown */
	uint32_t line;                           /* 0 if unknown */
	enum tier tier;
	enum frame_role role;
};

struct runtime_status {
	enum compiler_state compiler;  /* COMPILER_STATES if it is unknown */
	const char *warning;           /* a sentence for the user; or NULL */
	uint64_t code_start, code_end; /* of all that it generates; or 0 */
};
