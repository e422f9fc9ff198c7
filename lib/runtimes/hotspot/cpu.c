#include "lib/runtimes/hotspot/cpu.h"

#include <string.h>
#include <sys/param.h>

#include "lib/base/util.h"

#define PROLOGUE_MAX 160 /* with the checks of the receiver's class that come before it */

#if defined(__x86_64__)

#define PUSH_RBP 0x55
#define POP_RBP 0x5d
#define RET 0xc3
#define BEGINS(code, text) (!memcmp(code, text, sizeof(text) - 1))

/* Of what may stand between the end of a frame and the return; or 0. */
static size_t length_in_epilogue(const uint8_t *code)
{
	static const struct {
		const char *start;
		size_t length;
	} instructions[] = {
		{ "\x49\x3b\xa7", 7 }, /* cmp rsp, [r15 + poll] */
		{ "\x49\x3b\x67", 4 }, /* likewise */
		{ "\x4d\x8b\x97", 7 }, /* mov r10, [r15 + poll] */
		{ "\x41\x85\x02", 3 }, /* test [r10], eax */
		{ "\x49\xba", 10 },    /* mov r10, poll */
		{ "\x85\x05", 6 },     /* test [rip + poll], eax */
		{ "\x49\x81\x7f", 8 }, /* cmp [r15 + exception], 0 */
		{ "\x49\x83\x7f", 5 }, /* likewise */
		{ "\x0f\x87", 6 },     /* ja */
		{ "\x0f\x85", 6 },     /* jne */
	};

	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++)
		if (!memcmp(code, instructions[i].start, strlen(instructions[i].start)))
			return instructions[i].length;
	return 0;
}

static bool is_returning(struct target *target, uint64_t address)
{
	const int most = 3;
	uint8_t code[3];

	for (int i = 0; i <= most && target_read(target, address, code, sizeof(code)); i++) {
		if (*code == RET)
			return true;
		address += length_in_epilogue(code);
	}
	return false;
}

/* It is `push rbp; [mov rbp, rsp;] sub rsp, N`, or `sub rsp, N; mov [rsp + N - 8], rbp`. */
static enum shape shape_in_prologue(struct target *target, uint64_t address, size_t left)
{
	const size_t move = 3, margin = move + 1;
	uint8_t bytes[PROLOGUE_MAX + 2 * sizeof(uint32_t)];
	const uint8_t *code = bytes + margin;

	target_read(target, address - margin, bytes, left + 2 * margin);
	for (const uint8_t *at = code; at < code + left; at++) {
		if (!BEGINS(at, "\x48\x83\xec") && !BEGINS(at, "\x48\x81\xec"))
			continue;

		const uint8_t *push = at[-1] == PUSH_RBP ? at - 1 : at - 1 - move;

		return *push == PUSH_RBP && push < code ? SHAPE_LINKED : SHAPE_NONE;
	}
	return BEGINS(code, "\x48\x89\x6c\x24") || BEGINS(code, "\x48\x89\xac\x24") ? SHAPE_UNSAVED
										    : SHAPE_WHOLE;
}

enum shape cpu_shape(struct target *target, uint64_t address, uint64_t complete)
{
	if (is_returning(target, address))
		return SHAPE_NONE;
	if (target_byte(target, address) == POP_RBP && is_returning(target, address + 1))
		return SHAPE_LINKED;
	return address < complete
		       ? shape_in_prologue(target, address, MIN(complete - address, PROLOGUE_MAX))
		       : SHAPE_WHOLE;
}

bool cpu_follows_call(struct target *target, uint64_t address, uint64_t *callee)
{
	uint8_t bytes[13];
	const uint8_t *end = bytes + sizeof(bytes);
	int32_t displacement;

	*callee = 0;
	target_read(target, address - sizeof(bytes), bytes, sizeof(bytes));
	memcpy(&displacement, end - sizeof(displacement), sizeof(displacement));
	/* mov r10, CALLEE; call r10 */
	if (BEGINS(bytes, "\x49\xba") && BEGINS(end - 3, "\x41\xff\xd2"))
		memcpy(callee, bytes + 2, sizeof(*callee));
	else if (end[-5] == 0xe8)
		*callee = address + displacement;
	return *callee || (end[-2] == 0xff && (end[-1] & 0xf8) == 0xd0);
}

#elif defined(__aarch64__)

#define INSTRUCTION 4
#define IS(word, mask, value) (((word) & (mask)) == (value))

static uint32_t word_at(struct target *target, uint64_t address)
{
	return target_int(target, address);
}

static bool grows_stack(uint32_t word)
{
	return IS(word, 0xff8003ff, 0xd10003ff) || IS(word, 0xffe003ff, 0xcb2003ff);
}

static bool shrinks_stack(uint32_t word)
{
	return IS(word, 0xff8003ff, 0x910003ff) || IS(word, 0xffe003ff, 0x8b2003ff);
}

/*
 * A frame is made by `sub sp; stp x29, x30, [sp, N]` or, if it is large, by `stp x29, x30,
 * [sp, -16]!; sub sp`, and ended in reverse. The next of those tells how much there is now.
 */
enum shape cpu_shape(struct target *target, uint64_t address, uint64_t complete)
{
	const uint32_t push = 0xa9bf7bfd, pop = 0xa8c17bfd, ret = 0xd65f03c0, link = 0x910003fd;
	const uint64_t epilogue_max = 5UL * INSTRUCTION;
	uint64_t end = address < complete ? MIN(complete, address + PROLOGUE_MAX) : address;
	uint32_t before = word_at(target, address - INSTRUCTION);

	for (uint64_t at = address; at < end; at += INSTRUCTION) {
		uint32_t word = word_at(target, at);

		if (word == push)
			return SHAPE_NONE;
		if (grows_stack(word))
			return before == push || before == link ? SHAPE_LINKED : SHAPE_NONE;
		if (IS(word, 0xffc07fff, 0xa9007bfd))
			return SHAPE_UNSAVED;
	}
	if (word_at(target, address) == pop)
		return SHAPE_LINKED;
	for (uint64_t at = address; at < address + epilogue_max; at += INSTRUCTION) {
		uint32_t word = word_at(target, at);

		if (word == ret)
			return SHAPE_NONE;
		/* An unconditional branch or a call leaves for other code. */
		if (shrinks_stack(word) || word == pop || IS(word, 0x7c000000, 0x14000000) ||
		    IS(word, 0xffdffc1f, 0xd61f0000))
			break;
	}
	return SHAPE_WHOLE;
}

bool cpu_follows_call(struct target *target, uint64_t address, uint64_t *callee)
{
	const int displacement_bits = 26;
	uint32_t word = word_at(target, address - INSTRUCTION);
	int64_t displacement =
		(int32_t)(word << (32 - displacement_bits)) >> (32 - displacement_bits);

	*callee = IS(word, 0xfc000000, 0x94000000) ? address + (displacement - 1) * INSTRUCTION : 0;
	return *callee || IS(word, 0xfffffc1f, 0xd63f0000);
}

#endif
