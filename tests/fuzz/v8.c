/*
 * Reads JavaScript's frames from a process whose memory is the input. Its first words are the
 * version and the sample's registers, and its stack follows them.
 */
#include "lib/runtimes/v8/v8.h"

#include "lib/base/util.h"
#include "lib/runtimes/v8/build.h"
#include "tests/fuzz/process.h"

#define ROUNDS 3
#define ACTIVATIONS 4

static bool read_stack(struct memory *stack, uint64_t address, size_t size, uint64_t *value)
{
	(void)stack;
	return read_input(0, address, value, size) == size;
}

/* Offsets are those of node 22. */
static struct v8_build build_for(uint8_t choice)
{
	static const uint8_t sizes[] = { 1, 1, 2, 0, 1, 1, 3, 0, 1, 1, 5, 0 };
	struct v8_build build = { .version = choice & 1 ? V8_NEWEST : V8_OLDEST,
				  .facts = { [BYTECODE_START] = 64,
					     [STREAM_START] = 32,
					     [CODE_SIZE] = 52,
					     [CODE_FLAGS] = 48,
					     [CODE_DATA] = 8,
					     [CODE_POSITIONS] = 16,
					     [CLOSURE_SHARED] = 32,
					     [SHARED_NAME] = 16,
					     [SHARED_SCRIPT] = 32,
					     [SCOPE_FIRST_LOCAL] = 3,
					     [DEOPT_LITERALS] = 2,
					     [DEOPT_SHARED] = 6,
					     [DEOPT_INLINED] = 7,
					     [REGISTER_BYTECODE] = 12,
					     [REGISTER_OFFSET] = 9 },
				  .bytecode_sizes = { sizes, choice & 2 ? 0 : sizeof(sizes), 0 } };

	for (int type = 0; type <= TYPE_DEBUG_INFO; type++)
		build.facts[type] = choice & 4 && type == TYPE_STREAM ? 0 : 200 + type;
	return build;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct target *target;
	struct cursor input = cursor_over(data, size);
	struct v8_build build = build_for(cursor_u64(&input));
	struct functions functions = { 0 };
	struct occasion occasion = { target = target ?: target_new(read_input), &functions,
				     .tid = 1 };
	void *instance = v8_runtime.attach(&build, 0);
	struct reading reading = { 0 };

	for (occasion.round = 1; occasion.round <= ROUNDS; occasion.round++) {
		struct cursor registers = input;

		/* The last round finds the end of the memory changed. */
		memory = cursor_over(data, occasion.round == ROUNDS ? size - size / 4 : size);
		target_refresh(target);
		occasion.activations.n = 0;
		for (size_t place = 0; place < ACTIVATIONS; place++) {
			struct frame frame = { cursor_u64(&registers), .known = UINT32_MAX };
			struct activation *activation = vec_add(&occasion.activations);
			uint64_t flags = cursor_u64(&registers), slot;

			frame.interrupted = flags & 1;
			frame.registers[REGISTER_SP] = cursor_u64(&registers);
			frame.registers[REGISTER_FP] = cursor_u64(&registers);
			*activation = (struct activation){ place, flags & 2, .frame = frame };
			v8_runtime.step(instance, &occasion, activation,
					&(struct memory){ read_stack }, &frame, &slot);
		}
		v8_runtime.read(instance, &occasion, &reading);
	}
	v8_runtime.detach(instance);
	vec_free(&reading.frames);
	vec_free(&occasion.activations);
	functions_free(&functions);
	return 0;
}
