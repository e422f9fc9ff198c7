/*
 * Walks Java's frames in a process whose memory is the input. It begins with the JVM's variables,
 * and then has the sample's registers. All of it is also the sample's stack.
 */
#include "lib/runtimes/hotspot/hotspot.h"

#include "lib/base/util.h"
#include "tests/fuzz/process.h"

#define FRAMES_MAX 8

static bool read_stack(struct memory *stack, uint64_t address, size_t size, uint64_t *value)
{
	(void)stack;
	return read_input(0, address, value, size);
}

static void walk(void *instance, struct occasion *occasion, struct frame frame)
{
	struct runtime_status status = { .compiler = COMPILER_STATES };
	struct reading reading = { 0 };
	enum step step = STEP_TAKEN;

	occasion->activations.n = 0;
	for (size_t place = 0; step == STEP_TAKEN && place < FRAMES_MAX; place++) {
		struct activation *activation = vec_add(&occasion->activations);
		uint64_t slot;

		*activation = (struct activation){ place, .frame = frame };
		step = hotspot_runtime.step(instance, occasion, activation,
					    &(struct memory){ read_stack }, &frame, &slot);
		activation->cfa = step == STEP_TAKEN ? frame.registers[REGISTER_SP] : 0;
	}
	hotspot_runtime.read(instance, occasion, &reading);
	hotspot_runtime.look(instance, occasion, &status);
	vec_each(found, &reading.frames)
		if (found->tier >= TIERS || (found->function && !*found->function->name))
			abort();
	vec_free(&reading.frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* What the first has cached is trusted in the second, and no longer in the third. */
	static const uint64_t rounds[] = { 1, 2, 1000 };
	static struct target *target;
	struct cursor input = cursor_over(data, size);
	struct functions functions = { 0 };
	struct occasion occasion = { target = target ?: target_new(read_input), &functions,
				     .tid = 1 };
	struct frame frame = { .known = UINT32_MAX };
	struct hotspot build;

	for (size_t i = 0; i < VARIABLES; i++)
		build.variables[i] = BASE + i * sizeof(uint64_t);
	cursor_take(&input, sizeof(build.variables));
	frame.pc = cursor_u64(&input);
	cursor_copy(&input, frame.registers, sizeof(frame.registers));

	void *instance = hotspot_runtime.attach(&build, 0);

	target_choose(target, 0, occasion.tid);
	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++) {
		/* After the first, the end of the memory is gone. */
		memory = cursor_over(data, i ? size - size / 8 : size);
		occasion.round = rounds[i];
		target_refresh(target);
		for (int is_interrupted = 0; is_interrupted < 2; is_interrupted++) {
			frame.interrupted = is_interrupted;
			walk(instance, &occasion, frame);
		}
	}
	hotspot_runtime.detach(instance);
	vec_free(&occasion.activations);
	functions_free(&functions);
	return 0;
}
