/* Machine instructions, as far as following a register through a function needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "registers.h"

enum flow {
	FLOW_ON,
	FLOW_BRANCH, /* to `target`, or on */
	FLOW_JUMP,   /* to `target` */
	FLOW_CALL,
	FLOW_COMPUTED_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct instruction {
	size_t length;
	enum flow flow;
	const uint8_t *target; /* of a direct jump; or an address computed from the pc */
	register_set read;     /* whose value may reach memory or another register; errs high */
	register_set replaced; /* that surely lose their value */
	register_set entered;  /* the register that a call or jump goes through */
	register_set copied;   /* the source of a 64-bit move to `replaced` */
};

/* In arch/. Reads up to LONGEST_INSTRUCTION bytes. False if it does not know them. */
bool arch_decode(const uint8_t *code, struct instruction *out);
