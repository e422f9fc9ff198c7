#include "lib/unwind/general.h"

#include <dwarf.h>

#define DEPTH_MAX 16 /* of an expression's stack */

struct evaluation {
	const struct frame *frame;
	struct memory *memory;
	uint64_t bias, cfa;
	uint64_t stack[DEPTH_MAX];
	size_t depth;
	enum step outcome;
};

static void fail(struct evaluation *e, enum step why)
{
	if (e->outcome == STEP_TAKEN)
		e->outcome = why;
}

static void push(struct evaluation *e, uint64_t value)
{
	if (e->depth < DEPTH_MAX)
		e->stack[e->depth++] = value;
	else
		fail(e, STEP_FAILED);
}

static uint64_t peek(struct evaluation *e, uint64_t below)
{
	if (below < e->depth)
		return e->stack[e->depth - 1 - below];
	fail(e, STEP_FAILED);
	return 0;
}

static uint64_t pop(struct evaluation *e)
{
	uint64_t value = peek(e, 0);

	e->depth -= e->depth > 0;
	return value;
}

static uint64_t value_of(struct evaluation *e, uint64_t number)
{
	if (number < REGISTER_COUNT && (e->frame->known & REGISTER_BIT(number)))
		return e->frame->registers[number];
	fail(e, STEP_LACKS_REGISTER);
	return 0;
}

static uint64_t load(struct evaluation *e, uint64_t address, uint64_t size)
{
	uint64_t value = 0;

	if (size > sizeof(value))
		fail(e, STEP_FAILED);
	else if (e->outcome == STEP_TAKEN && !e->memory->read(e->memory, address, size, &value))
		fail(e, STEP_LACKS_MEMORY);
	return value;
}

static uint64_t combine(struct evaluation *e, uint8_t atom)
{
	uint64_t b = pop(e), a = pop(e);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		fail(e, STEP_FAILED);
		return 0;
	}
}

/* What an operation pushes, once it has popped its operands. */
static uint64_t result_of(struct evaluation *e, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_addr:
		return op->number + e->bias;
	case DW_OP_call_frame_cfa:
		return e->cfa;
	case DW_OP_regx:
		return value_of(e, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return value_of(e, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return value_of(e, op->number) + op->number2;
	case DW_OP_dup:
		return peek(e, 0);
	case DW_OP_over:
		return peek(e, 1);
	case DW_OP_pick:
		return peek(e, op->number);
	case DW_OP_plus_uconst:
		return pop(e) + op->number;
	case DW_OP_neg:
		return -pop(e);
	case DW_OP_not:
		return ~pop(e);
	case DW_OP_deref:
		return load(e, pop(e), WORD_SIZE);
	case DW_OP_deref_size:
		return load(e, pop(e), op->number);
	default:
		return combine(e, op->atom);
	}
}

static uint64_t evaluate(struct evaluation *e, const Dwarf_Op *ops, size_t count)
{
	e->depth = 0;
	e->outcome = STEP_TAKEN;
	for (const Dwarf_Op *op = ops; count--; op++) {
		if (op->atom == DW_OP_drop)
			pop(e);
		else if (op->atom != DW_OP_nop && op->atom != DW_OP_stack_value)
			push(e, result_of(e, op));
	}
	return pop(e);
}

/* After an epilogue has popped a register, the row may still give its slot. */
static uint64_t restore(struct evaluation *e, int number, uint64_t slot)
{
	return slot < e->frame->registers[REGISTER_SP] ? value_of(e, number)
						       : load(e, slot, WORD_SIZE);
}

/*
 * A register's value in the caller, with e->outcome. libdw calls rbx undefined where a row does not
 * mention it, so that is believed only of the return address.
 */
static uint64_t recover(struct evaluation *e, Dwarf_Frame *row, int number, bool is_return,
			uint64_t *slot)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	bool is_kept = is_return || (REGISTERS_PRESERVED & REGISTER_BIT(number));

	*slot = 0;
	e->outcome = STEP_TAKEN;
	if (dwarf_frame_register(row, number, room, &ops, &count) != 0) {
		fail(e, STEP_FAILED);
		return 0;
	}
	if (!count && number == REGISTER_SP)
		return e->cfa;
	if (!count && (!is_kept || (is_return && ops)))
		fail(e, is_return ? STEP_AT_ROOT : STEP_LACKS_REGISTER);
	if (!count)
		return value_of(e, number);

	uint64_t value = evaluate(e, ops, count);

	if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx)
		return value;
	if (!is_return)
		return restore(e, number, value);
	*slot = value;
	return load(e, value, WORD_SIZE);
}

void general_prepare(struct general_rule *rule)
{
	for (int number = 0; number < REGISTER_COUNT; number++) {
		Dwarf_Op room[3], *ops;
		size_t count;

		if (number == REGISTER_SP || !(REGISTERS_PRESERVED & REGISTER_BIT(number)) ||
		    dwarf_frame_register(rule->row, number, room, &ops, &count) != 0)
			continue;
		if (!count) {
			rule->unchanged |= REGISTER_BIT(number);
		} else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
			   ops[1].atom == DW_OP_plus_uconst &&
			   (int64_t)ops[1].number == (int32_t)ops[1].number) {
			rule->saved |= REGISTER_BIT(number);
			rule->slots[number] = (int32_t)ops[1].number;
		}
	}
}

static uint64_t recover_quickly(struct evaluation *e, const struct general_rule *rule, int number)
{
	uint64_t slot;

	e->outcome = STEP_TAKEN;
	if (rule->unchanged & REGISTER_BIT(number))
		return value_of(e, number);
	if (rule->saved & REGISTER_BIT(number))
		return restore(e, number, e->cfa + rule->slots[number]);
	return recover(e, rule->row, number, false, &slot);
}

enum step general_step(const struct general_rule *rule, struct memory *memory, struct frame *frame,
		       uint64_t *return_slot)
{
	struct evaluation e = { frame, memory, .bias = frame_code(frame) - rule->address };
	struct frame caller = { 0 };
	int returns = dwarf_frame_info(rule->row, NULL, NULL, &caller.interrupted);
	Dwarf_Op *ops;
	size_t count;

	if (returns < 0 || returns >= REGISTER_COUNT ||
	    dwarf_frame_cfa(rule->row, &ops, &count) != 0)
		return STEP_FAILED;
	e.cfa = evaluate(&e, ops, count);
	if (e.outcome == STEP_TAKEN)
		caller.pc = without_signature(recover(&e, rule->row, returns, true, return_slot));
	if (e.outcome != STEP_TAKEN)
		return e.outcome;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		bool is_needed = (REGISTERS_PRESERVED | REGISTER_BIT(REGISTER_SP)) >> number & 1;

		if (number == REGISTER_RETURN || (!is_needed && !caller.interrupted))
			continue;
		caller.registers[number] = recover_quickly(&e, rule, number);
		if (e.outcome == STEP_TAKEN)
			caller.known |= REGISTER_BIT(number);
		else if (number == REGISTER_SP)
			return e.outcome;
	}
	caller.registers[REGISTER_RETURN] = caller.pc;
	caller.known |= REGISTER_BIT(REGISTER_RETURN);
	*frame = caller;
	return STEP_TAKEN;
}
