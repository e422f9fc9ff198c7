#include "lib/runtimes/go/go.h"

#include "lib/base/util.h"
#include "lib/symbols/go_table.h"

/* In runtime.g, whose start has not changed since 1.18: its thread, and where it stopped. */
#define G_THREAD 48
#define G_SP 56
#define G_PC 64
#define G_SELF 72

#define LIST_MAX (1 << 26)
#define CHECKED_MAX 512   /* goroutines in a look, each of which may cost a read */
#define SEARCH_ROUNDS 100 /* between searches for the list */

struct instance {
	struct extent variables;
	uint64_t list; /* runtime.allgs: the address, length and capacity of an array; or 0 */
	uint64_t next_search;
};

/* A library that was written in Go has no main goroutine, and may be another runtime's guest. */
static void *recognise(Elf *elf, struct binary *binary, char **refusal)
{
	GElf_Shdr header;
	GElf_Ehdr file;

	(void)refusal;
	if (!image_section_named(elf, ".noptrbss", &header) ||
	    !image_section_named(elf, ".bss", &header) || !gelf_getehdr(elf, &file) ||
	    (file.e_type != ET_EXEC && !binary_is_program(binary)))
		return NULL;

	struct go_build *build = NEW(struct go_build);

	*build = (struct go_build){ binary, { header.sh_addr, header.sh_addr + header.sh_size } };
	return build;
}

static bool interprets(const void *build, uint64_t address)
{
	struct go_frame frame;

	return binary_go_frame(((const struct go_build *)build)->binary, address, &frame) &&
	       !strcmp(frame.name, "runtime.netpoll");
}

static void *attach(void *build, uint64_t bias)
{
	struct extent variables = ((const struct go_build *)build)->variables;
	struct instance *instance = NEW(struct instance);

	instance->variables = (struct extent){ variables.start + bias, variables.end + bias };
	return instance;
}

/* 0 unless there is one at that index. The first is the main one. */
static uint64_t goroutine_at(struct target *target, uint64_t list, uint64_t index)
{
	uint64_t goroutine = target_word(target, target_word(target, list) + index * WORD_SIZE);

	return goroutine && target_word(target, goroutine + G_SELF) == goroutine ? goroutine : 0;
}

/* A stripped program does not say where it is. The runtime starts several goroutines of its own. */
static uint64_t find_list(struct target *target, struct extent variables)
{
	uint64_t slice[3];

	for (uint64_t at = variables.start;
	     at < variables.end && target_read(target, at, slice, sizeof(slice)); at += WORD_SIZE)
		if (slice[1] > 1 && slice[1] <= slice[2] && slice[2] < LIST_MAX &&
		    goroutine_at(target, at, 0) && goroutine_at(target, at, slice[1] - 1))
			return at;
	return 0;
}

/* One that runs may wake the main one, and the poller would wait on under the wrong stack. */
static bool are_all_stopped(struct target *target, uint64_t list)
{
	uint64_t count = target_word(target, list + WORD_SIZE);

	for (uint64_t i = 0; i < count && i < CHECKED_MAX; i++) {
		uint64_t goroutine = goroutine_at(target, list, i);

		if (!goroutine || (target_word(target, goroutine + G_THREAD) &&
				   !target_word(target, goroutine + G_SP)))
			return false;
	}
	return count <= CHECKED_MAX;
}

static enum step step(void *context, const struct occasion *occasion, struct activation *activation,
		      struct memory *stack, struct frame *frame, uint64_t *return_slot)
{
	struct instance *instance = context;
	struct target *target = occasion->target;

	(void)stack;
	*return_slot = 0;
	if (!occasion->is_still || !activation->file)
		return STEP_DECLINED;
	if (!instance->list && occasion->round >= instance->next_search) {
		instance->list = find_list(target, instance->variables);
		instance->next_search = occasion->round + SEARCH_ROUNDS;
	}

	uint64_t first = instance->list ? goroutine_at(target, instance->list, 0) : 0;
	uint64_t sp = first ? target_word(target, first + G_SP) : 0;

	if (!sp || target_word(target, first + G_THREAD) ||
	    !are_all_stopped(target, instance->list))
		return STEP_DECLINED;
	*frame = (struct frame){ target_word(target, first + G_PC),
				 .known = REGISTER_BIT(REGISTER_SP), .registers[REGISTER_SP] = sp };
	*activation->notes = true;
	return STEP_TAKEN;
}

/* The frames are native ones. */
static void read_frames(void *instance, const struct occasion *occasion, struct reading *out)
{
	(void)instance;
	vec_each(activation, &occasion->activations)
		out->is_stitched |= *activation->notes;
}

const struct runtime go_runtime = { .recognise = recognise,
				    .interprets = interprets,
				    .free_build = free,
				    .attach = attach,
				    .read = read_frames,
				    .detach = free,
				    .step = step };
