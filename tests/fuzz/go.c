/* Looks for the main goroutine in a process whose memory, and whose variables, are the input. */
#include "lib/runtimes/go/go.h"

#include "tests/fuzz/process.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct target *target;
	struct occasion occasion = { target = target ?: target_new(read_input), .is_still = true };
	void *instance = go_runtime.attach(&(struct go_build){ .variables = { 0, size } }, BASE);

	/* The second round finds the end of the memory gone. */
	for (occasion.round = 1; occasion.round <= 2; occasion.round++) {
		struct activation activation = { .file = &(struct walked_file){ 0 } };
		uint64_t slot;

		memory = cursor_over(data, size / occasion.round);
		target_refresh(target);
		go_runtime.step(instance, &occasion, &activation, NULL, &activation.frame, &slot);
	}
	go_runtime.detach(instance);
	return 0;
}
