/* Steps from a frame of the JVM's generated code to its caller's, and tells what it was running. */
#pragma once

#include "lib/runtimes/hotspot/places.h"

struct java_frame {
	const struct place *place; /* NULL unless it is in the code cache */
	struct position position;  /* in the interpreter; without a function if that is unknown */
};

/* As a guide's step. */
enum step frames_step(struct jvm *jvm, struct memory *stack, struct frame *frame,
		      uint64_t *return_slot, struct java_frame *out);
