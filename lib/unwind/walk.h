/* Steps from frame to frame, by rules that are cached for each address. */
#pragma once

#include "lib/unwind/guide.h"
#include "lib/unwind/process.h"
#include "lib/unwind/unwind.h"

/* Frames that are left out use no room in the chain, so steps need a bound of their own. */
#define STEPS_MAX (4 * UNWIND_FRAMES_MAX)

struct maps;
struct walker;

struct walk {
	struct process *process;
	struct frame frame;

	/* A copy of the stack. */
	const uint8_t *bytes;
	uint64_t start, size;
	/* If set, where the rest is read. It is of another moment, so each step is checked. */
	struct memory *later;

	uint64_t *chain;
	size_t frames, capacity, steps;
	/* Each place in the stack that a return address was read from; room for STEPS_MAX. */
	struct word *slots;
	size_t n_slots;

	bool is_sample;        /* it stands for time, so its first frame is listed even if hidden */
	bool is_listed;        /* `frame` is in the chain already */
	size_t thorough_steps; /* the first so many keep track of every register */
	uint64_t callee;       /* an address in the last frame that was listed */

	size_t slots_before_switch; /* those of the stack that the last RULE_SWITCH left */

	bool is_guided;
	bool is_leaf_guided;            /* the guide stepped the first frame, or noted what it is */
	struct activation *activations; /* room for as many as the chain has */
	size_t n_activations;
	size_t steps_to_activation; /* the last one */
};

/* Borrows the maps, whose files all have a walked_file. */
struct walker *walker_new(struct maps *maps);
void walker_free(struct walker *walker);

/* Before the first walk. */
void walker_set_guide(struct walker *walker, struct guide *guide);

/*
 * Each step waits for two loads that depend on the step before. Most frames are where the last
 * sample had them, so this fetches all that its `count` slots, which are still there, would need.
 */
void walk_prefetch(const struct walker *walker, const struct walk *walk, size_t count);

/* Walks as far as it can, and says what stopped it. After STEP_LACKS_MEMORY it may be run on. */
enum step walk_run(struct walker *walker, struct walk *walk);
