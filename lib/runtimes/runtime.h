/*
 * What the reader of one kind of runtime provides. The runtime's own frames are found from its
 * interpreter's native ones, whose registers and stack words a sample holds, and from its memory,
 * which can only be read later.
 */
#pragma once

#include <gelf.h>

#include "lib/base/vec.h"
#include "lib/runtimes/target.h"
#include "lib/runtimes/told.h"
#include "lib/unwind/guide.h"

static inline uint64_t activation_word(const struct activation *activation, size_t index)
{
	uint64_t word;

	memcpy(&word, (const uint8_t *)activation->words + index * sizeof(word), sizeof(word));
	return word;
}

/* A sample or a wait. */
struct occasion {
	struct target *target;
	struct functions *functions;
	uint32_t tid;
	uint64_t round; /* memory is read anew in each, after all of its occasions took place */
	bool is_still;  /* the thread is blocked where the chain has it, so its memory is current */
	bool is_rooted;
	VEC(struct activation) activations; /* the innermost first */
};

struct reading {
	VEC(struct runtime_frame) frames; /* the innermost first */
	bool is_stitched;                 /* some were seen at another moment */
};

/* A `build` is what is known of a file, and an `instance` of a process that runs it. */
struct runtime {
	/*
	 * NULL if the file is not this runtime; and then a sentence in `refusal`, for the caller to
	 * free, if it is one that cannot be read. The binary lasts as long as the build.
	 */
	void *(*recognise)(Elf *elf, struct binary *binary, char **refusal);
	/* Whether a frame at this linked address is an activation. */
	bool (*interprets)(const void *build, uint64_t address);
	void (*free_build)(void *build);

	/* `bias` is the file's address in the process, less the one it was linked for. */
	void *(*attach)(void *build, uint64_t bias);
	void (*read)(void *instance, const struct occasion *occasion, struct reading *out);
	void (*forget_thread)(void *instance, uint32_t tid);
	void (*detach)(void *instance);

	bool needs_registers; /* in a sample's activations, beyond the stack and frame pointers */
	/*
	 * As a guide's, during the walk, so the occasion has no activations yet. Only a runtime
	 * that has this is given those of generated code.
	 */
	enum step (*step)(void *instance, const struct occasion *occasion,
			  struct activation *activation, struct memory *stack, struct frame *frame,
			  uint64_t *return_slot);
	/* Optional. Between rounds: changes what it knows of the process's status. */
	void (*look)(void *instance, const struct occasion *occasion,
		     struct runtime_status *status);
};
