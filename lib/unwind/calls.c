#include "lib/unwind/calls.h"

#include "lib/base/cursor.h"

#define JUMPS_FOLLOWED 3      /* from function to function */
#define FUNCTIONS_SEARCHED 64 /* past which a call is given the benefit of the doubt */

enum branch {
	BRANCH_NONE,
	BRANCH_CALL,
	BRANCH_JUMP,
	BRANCH_INDIRECT_JUMP,
};

#if defined(__x86_64__)
#define INSTRUCTION_ALIGNMENT 1

/* Instructions have no marked start, so some of what is found is part of another. */
static enum branch branch_at(struct section at, uint64_t *target)
{
	struct cursor in = cursor_over(at.bytes, at.size);
	uint8_t first = cursor_u8(&in);
	bool is_short = first == 0xeb || (first & 0xf0) == 0x70;

	if (first == 0xff)
		return (cursor_u8(&in) & 0x38) == 0x20 ? BRANCH_INDIRECT_JUMP : BRANCH_NONE;
	if (!is_short && first != 0xe8 && first != 0xe9 &&
	    (first != 0x0f || (cursor_u8(&in) & 0xf0) != 0x80))
		return BRANCH_NONE;

	int64_t distance = is_short ? (int8_t)cursor_u8(&in) : (int32_t)cursor_u32(&in);

	*target = at.address + (at.size - in.left) + distance;
	return first == 0xe8 ? BRANCH_CALL : BRANCH_JUMP;
}
#elif defined(__aarch64__)
#define INSTRUCTION_ALIGNMENT 4

static enum branch branch_at(struct section at, uint64_t *target)
{
	struct cursor in = cursor_over(at.bytes, at.size);
	uint32_t word = cursor_u32(&in);

	if ((word & 0xfefff000) == 0xd61f0000) /* br, with or without authentication */
		return BRANCH_INDIRECT_JUMP;
	if ((word & 0x7c000000) != 0x14000000) /* b or bl */
		return BRANCH_NONE;
	*target = at.address + ((int32_t)(word << 6) >> 4);
	return word >> 31 ? BRANCH_CALL : BRANCH_JUMP;
}
#endif

bool call_target(struct section call, uint64_t *target)
{
	return branch_at(call, target) == BRANCH_CALL;
}

struct search {
	struct binary *binary;
	struct extent wanted; /* empty if it is in another file */
	unsigned searched;
};

static bool holds(struct extent extent, uint64_t address)
{
	return extent.start <= address && address < extent.end;
}

// NOLINTNEXTLINE(misc-no-recursion): to a depth of JUMPS_FOLLOWED
static bool leads_on(struct search *search, uint64_t start, unsigned jumps)
{
	struct extent function;
	uint64_t target;

	if (holds(search->wanted, start))
		return true;
	/* Only a library calls its own functions through its PLT. */
	if (binary_is_plt(search->binary, start))
		return !search->wanted.end || !binary_is_program(search->binary);
	if (!binary_function(search->binary, start, &function) || function.start != start)
		return !jumps;
	if (jumps == JUMPS_FOLLOWED)
		return false;
	if (++search->searched > FUNCTIONS_SEARCHED)
		return true;
	for (uint64_t at = start; at < function.end; at += INSTRUCTION_ALIGNMENT) {
		struct section bytes = binary_at(search->binary, at);
		enum branch branch = branch_at(bytes, &target);

		if (!bytes.size || branch == BRANCH_INDIRECT_JUMP ||
		    (branch == BRANCH_JUMP && !holds(function, target) &&
		     leads_on(search, target, jumps + 1)))
			return true;
	}
	return false;
}

bool call_can_reach(struct location returns, struct location callee)
{
	struct search search = { .binary = returns.binary };
	struct extent function;
	uint64_t target;

	if (!call_target(binary_at(returns.binary, returns.address - CALL_SIZE), &target))
		return true;
	if (callee.binary == returns.binary &&
	    !binary_function(callee.binary, callee.address, &search.wanted))
		return true;
	if (!binary_is_plt(returns.binary, target) &&
	    !binary_function(returns.binary, target, &function))
		return true;
	return leads_on(&search, target, 0);
}
