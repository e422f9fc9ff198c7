/*
 * A step by the whole of a row, as libdw reads it: for signal frames, PLTs, realigned stacks, the
 * shim's stubs, and frames that are found from an unusual register.
 */
#pragma once

#include <elfutils/libdw.h>

#include "lib/unwind/frame.h"

struct binary;

struct general_rule {
	Dwarf_Frame *row;
	struct binary *binary;
	uint64_t address; /* that it is for, as linked */
	/* Of the preserved registers, most are as they were, or saved at a distance from the CFA.
	 */
	uint32_t unchanged, saved;
	int32_t slots[REGISTER_COUNT];
};

/* Fills those in from the row, so that a step need not ask libdw for them. */
void general_prepare(struct general_rule *rule);

enum step {
	STEP_TAKEN,
	STEP_AT_ROOT,
	STEP_FAILED,
	STEP_LACKS_MEMORY,
	STEP_LACKS_REGISTER,
	STEP_DECLINED, /* only by a guide */
};

struct memory {
	/* Reads `size` bytes, at most 8, into the low end of a value that is 0. */
	bool (*read)(struct memory *memory, uint64_t address, size_t size, uint64_t *value);
};

/*
 * Makes the frame its caller's, or leaves it as it was. `return_slot` is where the return address
 * was read, or 0.
 */
enum step general_step(const struct general_rule *rule, struct memory *memory, struct frame *frame,
		       uint64_t *return_slot);
