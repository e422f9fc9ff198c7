/* How a walk hands frames to a reader of runtimes, and has it step those of generated code. */
#pragma once

#include <stddef.h>

#include "lib/unwind/general.h"

/* A mapped_file's `user`. */
struct walked_file {
	struct binary *binary;
	bool hidden; /* the shim: its frames are left out, and its stubs read its table */
	bool is_generated;
	void *user; /* the guide's */
};

/* One native frame of an interpreter, or of generated code. */
struct activation {
	size_t place;       /* in the chain's user frames */
	uint64_t address;   /* of its instruction, as linked; 0 in generated code */
	struct frame frame; /* it knows no register if the stack's copy ended before its caller */
	uint64_t cfa;       /* its caller's stack pointer; 0 if the walk got no further */
	const void *words;  /* its part of the copy, from its stack pointer up to that */
	size_t n_words;
	const struct walked_file *file; /* NULL in generated code */
	uint64_t notes[4];              /* 0, unless the guide's `step` kept something here */
};

enum guidance {
	GUIDE_NOTHING,
	GUIDE_FRAMES,    /* activations are sure to have only a stack and a frame pointer */
	GUIDE_REGISTERS, /* they have all that calls preserve, which makes a walk slower */
};

struct guide {
	/* Before each walk: what it wants of this one. */
	enum guidance (*begin)(struct guide *guide, uint32_t pid, uint32_t tid, bool is_still);

	/* Whether frames at this linked address are activations. The answer is cached. */
	bool (*claims)(const struct walked_file *file, uint64_t address);

	/*
	 * Offered each activation, and each frame of generated code; perhaps twice in a walk. It
	 * may make `frame` its caller's, reading `stack` and not the process's, and say where the
	 * return address was. STEP_DECLINED leaves that to the file's tables or the frame pointer.
	 */
	enum step (*step)(struct guide *guide, struct activation *activation, struct memory *stack,
			  struct frame *frame, uint64_t *return_slot);
};
