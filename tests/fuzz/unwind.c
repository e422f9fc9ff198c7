/* Finds rules all through an ELF image, steps by them, and follows its calls. */
#include <string.h>

#include "lib/unwind/calls.h"
#include "lib/unwind/general.h"

#define LOOKUPS 256

static bool read_anything(struct memory *memory, uint64_t address, size_t size, uint64_t *value)
{
	(void)memory;
	memcpy(value, &address, size);
	return address % 5;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct binary *binary = binary_from_memory(data, size);
	struct location last = { binary, 0 };

	for (size_t offset = 0; offset < size; offset += size / LOOKUPS + 1) {
		struct location here = { binary, binary_address(binary, offset) };
		struct rule rule = binary_rule(binary, here.address);
		struct frame frame = { here.address, true, UINT32_MAX, { 0 } };
		uint64_t slot;

		if (rule.kind == RULE_GENERAL)
			general_step(rule.general, &(struct memory){ read_anything }, &frame,
				     &slot);
		call_can_reach(here, last);
		last = here;
	}
	binary_free(binary);
	return 0;
}
