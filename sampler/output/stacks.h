/* The recording's locations and stacks. Each gets its id, and its record, when it is first seen. */
#pragma once

#include <stddef.h>

#include "lib/formats/recording/records.h"

struct run;

/* All zeroes is an empty one. */
struct stacks {
	struct index *locations, *stacks;
	size_t known;
	int64_t last_location, last_stack;
};

/*
 * `chain` is the address that a thread of the process was at, and then its return addresses. The
 * first `kernel_frames` are in the kernel, and the one after those is where user code was
 * interrupted. It may hold what runtimes_add_frames adds.
 */
int64_t stacks_intern(struct run *run, uint32_t pid, const uint64_t *chain, size_t frames,
		      size_t kernel_frames, enum reach reach);

/* What comes again is defined again, so the stream may be cut here. It also frees. */
void stacks_forget(struct stacks *stacks);
