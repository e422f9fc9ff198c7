#include "lib/runtimes/activations.h"

#include "lib/base/cursor.h"

/* For each of perf's registers, its DWARF number. Some that x86-64 has are never recorded. */
static int dwarf_number(unsigned number)
{
#if defined(__x86_64__)
	static const uint8_t first[] = { 0, 3, 2, 1, 4, 5, 6, 7, REGISTER_RETURN };

	return number <= UNWIND_PC ? first[number] : (int)number - 8;
#else
	return (int)number;
#endif
}

static struct frame first_frame(const struct perf_sample *taken, uint64_t registers)
{
	struct cursor values =
		cursor_over(taken->registers, __builtin_popcountll(registers) * sizeof(uint64_t));
	struct frame frame = { .interrupted = true };

	for (; registers; registers &= registers - 1) {
		int number = __builtin_ctzll(registers), own = dwarf_number(number);
		uint64_t value = cursor_u64(&values);

		frame.pc = number == UNWIND_PC ? value : frame.pc;
		if (own < REGISTER_COUNT) {
			frame.registers[own] =
				own == REGISTER_RETURN ? without_signature(value) : value;
			frame.known |= REGISTER_BIT(own);
		}
	}
	return frame;
}

/* A walk stops at the first frame that it has no room to list. */
static bool walk_to(struct walker *walker, struct walk *walk, size_t place)
{
	walk->capacity = place;
	walk_run(walker, walk);
	return walk->frames == place && !walk->is_listed;
}

void activations_recover(struct occasion *occasion, struct walker *walker, struct process *process,
			 const uint64_t *chain, const struct perf_sample *taken, uint64_t registers)
{
	uint64_t listed[UNWIND_FRAMES_MAX];
	struct word slots[STEPS_MAX];
	struct walk walk = { .process = process,
			     .frame = first_frame(taken, registers),
			     .bytes = taken->stack,
			     .size = taken->stack_size,
			     .chain = listed,
			     .is_sample = taken->period > 0,
			     .slots = slots,
			     .thorough_steps = SIZE_MAX };

	walk.start = walk.frame.registers[REGISTER_SP];
	vec_each(activation, &occasion->activations) {
		if (!walk_to(walker, &walk, activation->place) ||
		    walk.frame.pc != chain[activation->place])
			return;

		struct frame frame = walk.frame;
		uint64_t from = frame.registers[REGISTER_SP] - walk.start;

		if (!walk_to(walker, &walk, activation->place + 1))
			return;

		uint64_t to = walk.frame.registers[REGISTER_SP] - walk.start;

		if (from > to || to > walk.size)
			return;
		activation->frame = frame;
		activation->words = walk.bytes + from;
		activation->n_words = (to - from) / WORD_SIZE;
	}
}
