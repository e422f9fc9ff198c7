#include "lib/unwind/prologue.h"

#include <sys/param.h>

#include "lib/base/cursor.h"
#include "lib/unwind/general.h"

#define PROLOGUE_MAX 128 /* a compiler mixes other instructions into it */
#define STACK_ALIGNMENT 16
#define PROBE_SIZE 4096 /* -fstack-clash-protection takes a large frame page by page */

/* Beside the frame pointer. */
static uint64_t saved_registers(const struct general_rule *rule)
{
	uint64_t count = 0;

	for (int number = 0; number < REGISTER_COUNT; number++) {
		Dwarf_Op room[3], *operations;
		size_t length = 0;

		if (REGISTERS_PRESERVED & REGISTER_BIT(number) && number != REGISTER_FP &&
		    dwarf_frame_register(rule->row, number, room, &operations, &length) == 0)
			count += length > 0;
	}
	return count;
}

/* By `sub rsp, N`. */
static uint64_t reserved_bytes(struct cursor code)
{
	uint64_t sum = 0;

	for (; code.left > strlen("\x48\x83\xec"); cursor_u8(&code)) {
		struct cursor rest = code;
		const uint8_t *opcode = cursor_take(&rest, strlen("\x48\x83\xec"));

		if (opcode[0] != 0x48 || (opcode[1] != 0x83 && opcode[1] != 0x81) ||
		    opcode[2] != 0xec)
			continue;

		uint32_t size = opcode[1] == 0x83 ? cursor_u8(&rest) : cursor_u32(&rest);

		sum += size;
		if (size != PROBE_SIZE)
			break;
	}
	return sum;
}

/* arm64's tables go by the stack pointer, unless the frame's size varies. */
bool prologue_frame_size(struct location call, uint64_t *size)
{
	const struct general_rule *rule =
		HAS_LINK_REGISTER ? NULL : binary_general_rule(call.binary, call.address);
	struct extent function;

	if (!rule || !binary_function(call.binary, call.address, &function))
		return false;

	struct section code = binary_at(call.binary, function.start);
	size_t length = MIN(MIN(code.size, PROLOGUE_MAX), call.address - function.start);

	*size = roundup(saved_registers(rule) * WORD_SIZE +
				reserved_bytes(cursor_over(code.bytes, length)),
			STACK_ALIGNMENT);
	return true;
}
