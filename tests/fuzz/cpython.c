/*
 * Reads Python's frames from a process whose memory is the input. Its first byte is the version,
 * and its first words are also the sample's registers and stack.
 */
#include "lib/runtimes/cpython/cpython.h"

#include "lib/base/util.h"
#include "tests/fuzz/process.h"

#define ROUNDS 3
#define ACTIVATIONS 2
#define WORDS 8

static void add_activation(struct occasion *occasion, struct cursor *input)
{
	struct activation *activation = vec_add(&occasion->activations);

	activation->place = occasion->activations.n;
	activation->frame = (struct frame){ .interrupted = activation->place == 1,
					    .known = REGISTERS_PRESERVED };
	for (int number = 0; number < REGISTER_COUNT; number++)
		if (activation->frame.known & REGISTER_BIT(number))
			activation->frame.registers[number] = cursor_u64(input);
	activation->words = cursor_take(input, WORDS * sizeof(uint64_t));
	activation->n_words = activation->words ? WORDS : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct target *target;
	struct cursor input = cursor_over(data, size);
	unsigned minor =
		PYTHON_OLDEST + (uint8_t)cursor_u64(&input) % (PYTHON_NEWEST - PYTHON_OLDEST + 1);
	struct binary *binary = binary_from_memory(data, size);
	struct build build = { binary,           *layout_of(minor),  .runtime = BASE + 1024,
			       .code_type = 'C', .string_type = 'S', .bytes_type = 'B' };
	struct python python = { .build = &build };
	struct functions functions = { 0 };
	struct occasion occasion = { target = target ?: target_new(read_input), &functions,
				     .tid = 1, .is_rooted = true };
	void *instance = cpython_runtime.attach(&python, 0);
	struct reading reading = { 0 };

	build.layout.first_interpreter = 0;
	build.layout.next_interpreter = 8;
	build.layout.first_thread = 16;
	target_choose(target, 0, occasion.tid);
	for (int i = 0; i < ACTIVATIONS; i++)
		add_activation(&occasion, &input);
	/* The last round finds the end of the memory changed. */
	for (occasion.round = 1; occasion.round <= ROUNDS; occasion.round++) {
		memory = cursor_over(data, occasion.round == ROUNDS ? size - size / 4 : size);
		target_refresh(target);
		for (int is_still = 0; is_still < 2; is_still++) {
			occasion.is_still = is_still;
			cpython_runtime.read(instance, &occasion, &reading);
		}
	}
	cpython_runtime.detach(instance);
	vec_free(&reading.frames);
	vec_free(&occasion.activations);
	functions_free(&functions);
	binary_free(binary);
	return 0;
}
