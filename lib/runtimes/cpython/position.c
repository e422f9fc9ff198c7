#include "lib/runtimes/cpython/position.h"

#include <sys/param.h>

/* A lesson reads the memory behind every word, so after the first ones few samples give one. */
#define FIRST_LESSONS 64
#define LESSON_PERIOD 64

/* In bytes of machine code: how far from a call the stores and loads around it may be. */
#define SPILL_REACH 96

static size_t slots_of(const struct activation *activation)
{
	return MIN(activation->n_words, SLOTS_MAX);
}

/* 0 for one that is unknown, or that cannot be the interpreter's variable. */
static uint64_t register_of(const struct activation *activation, int number)
{
	const struct frame *frame = &activation->frame;
	uint32_t usable =
		frame->known & ~(REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_RETURN));

	return usable & REGISTER_BIT(number) ? frame->registers[number] : 0;
}

static bool has_value(const struct activation *activation, uint64_t value)
{
	for (int number = 0; number < REGISTER_COUNT; number++)
		if (register_of(activation, number) == value)
			return true;
	return false;
}

static bool has_code_slot(const struct codes *codes)
{
	return codes->build->layout.minor <= 11;
}

static const struct code *code_named_by(struct codes *codes, const struct occasion *occasion,
					uint64_t word)
{
	const struct layout *layout = &codes->build->layout;

	return codes_at(codes, occasion,
			word - (layout_inlines(layout) ? layout->code.bytecode : 0));
}

static void credit_register(struct habits *habits, const struct activation *activation, int number)
{
	uint64_t pointer = register_of(activation, number);

	habits->registers[number].points++;
	habits->registers[number].lags += has_value(activation, pointer + CODE_UNIT) -
					  has_value(activation, pointer - CODE_UNIT);
}

static void learn_slot(struct habits *habits, const struct activation *activation, size_t slot,
		       const struct code *code)
{
	bool agrees = false;

	for (int number = 0; number < REGISTER_COUNT; number++) {
		uint64_t pointer = register_of(activation, number);

		if (code_holds(code, pointer) && pointer != code->header.start) {
			credit_register(habits, activation, number);
			agrees = true;
		}
	}
	habits->names_code[slot] += agrees;
	if (habits->names_code[slot] > habits->names_code[habits->code_slot])
		habits->code_slot = slot;
}

void position_learn(struct habits *habits, struct codes *codes, const struct occasion *occasion,
		    const struct activation *activation)
{
	if (habits->lessons++ >= FIRST_LESSONS && habits->lessons % LESSON_PERIOD)
		return;
	for (int number = 0; !has_code_slot(codes) && number < REGISTER_COUNT; number++)
		if (codes_around(codes, occasion, register_of(activation, number), true))
			credit_register(habits, activation, number);
	for (size_t slot = 0; has_code_slot(codes) && slot < slots_of(activation); slot++) {
		const struct code *code =
			code_named_by(codes, occasion, activation_word(activation, slot));

		if (code)
			learn_slot(habits, activation, slot, code);
	}
}

/* With `only`, the pointer must be into that code. */
static struct position position_at(struct codes *codes, const struct occasion *occasion,
				   const struct code *only, uint64_t pointer, bool lags)
{
	const struct code *code = only ?: codes_around(codes, occasion, pointer, true);

	if (!code || !code_holds(code, pointer))
		return (struct position){ 0 };

	uint64_t offset = pointer - code->header.start;

	offset -= offset && (!lags || offset == code->header.size) ? CODE_UNIT : 0;
	return (struct position){ code, pointer,
				  line_table_find(&code->lines, offset)
					  ?: offset ? 0
						    : code->function->first_line };
}

/* Tries the registers that have pointed into bytecode most often first. */
static struct position find_in_registers(const struct habits *habits, struct codes *codes,
					 const struct occasion *occasion,
					 const struct activation *activation,
					 const struct code *only)
{
	struct position found = { 0 };

	for (uint32_t left = activation->frame.known; left && !found.code;) {
		int best = __builtin_ctz(left);

		for (int number = best; number < REGISTER_COUNT; number++)
			if ((left & REGISTER_BIT(number)) &&
			    habits->registers[number].points > habits->registers[best].points)
				best = number;
		left &= ~REGISTER_BIT(best);
		found = position_at(codes, occasion, only, register_of(activation, best),
				    habits->registers[best].lags > 0);
	}
	return found;
}

/* The slot that x86-64 code at `bytes` moves a register to or from; or SLOTS_MAX. */
static size_t slot_moved(const uint8_t *bytes)
{
	uint32_t offset = 0;

	if ((bytes[0] & 0xfb) != 0x48 || (bytes[1] & 0xfd) != 0x89 || (bytes[2] & 7) != 4 ||
	    bytes[2] >> 6 == 3 || bytes[3] != 0x24)
		return SLOTS_MAX;
	memcpy(&offset, bytes + 4, bytes[2] >> 6 == 2 ? sizeof(offset) : bytes[2] >> 6);
	return MIN(offset / WORD_SIZE, SLOTS_MAX);
}

/*
 * A slot keeps its pointer long after the interpreter has moved on. So it is believed only if the
 * machine code around the activation's instruction uses it, and the nearest such is taken.
 */
static struct position find_in_slots(const struct habits *habits, struct codes *codes,
				     const struct occasion *occasion,
				     const struct activation *activation, const struct code *only)
{
	struct section code = binary_at(codes->build->binary, activation->address - SPILL_REACH);
	struct position found = { 0 };

	if (HAS_LINK_REGISTER || code.size < 2 * SPILL_REACH + WORD_SIZE)
		return found;
	for (size_t step = 0; step < 2UL * SPILL_REACH && !found.code; step++) {
		size_t slot =
			slot_moved(code.bytes + SPILL_REACH +
				   (step % 2 ? -(ptrdiff_t)(step / 2) - 1 : (ptrdiff_t)(step / 2)));

		if (slot < slots_of(activation) && !(only && slot == habits->code_slot))
			found = position_at(codes, occasion, only,
					    activation_word(activation, slot), false);
	}
	return found;
}

struct position position_find(const struct habits *habits, struct codes *codes,
			      const struct occasion *occasion, const struct activation *activation)
{
	const struct code *only = NULL;

	if (has_code_slot(codes) && habits->names_code[habits->code_slot] &&
	    habits->code_slot < activation->n_words)
		only = code_named_by(codes, occasion,
				     activation_word(activation, habits->code_slot));
	if (!only && !layout_inlines(&codes->build->layout))
		return (struct position){ 0 };

	struct position found = find_in_registers(habits, codes, occasion, activation, only);

	return found.code ? found : find_in_slots(habits, codes, occasion, activation, only);
}
