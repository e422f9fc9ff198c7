#include "interpose/patch/follow.h"

#include "interpose/base/freestanding.h"

#define MAX_PATHS 2048
#define MAX_STEPS 50000

/* The one layout of .eh_frame_hdr that linkers write: its version, and three encodings. */
static const uint8_t sorted_table[] = { 1, 0x1b, 0x03, 0x3b };

struct path {
	const uint8_t *at;
	register_set holding; /* the registers that may have the value */
};

static struct path paths[MAX_PATHS] LARGE;

bool follow_find_function(struct search *search, const uint8_t *at)
{
	const ElfW(Phdr) *header = module_header(search->module, PT_GNU_EH_FRAME);
	const uint8_t *base =
		header ? (uint8_t *)search->module->dynamic.bias + header->p_vaddr : NULL;

	if (!base || memcmp(base, sorted_table, sizeof(sorted_table)) != 0)
		return false;
	const uint8_t *table = base + 12;
	size_t low = 0, high = (uint32_t)word_at(base + 8);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (base + word_at(table + 8 * middle) <= at)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	const uint8_t *entry = base + word_at(table + 8 * low - 4);

	search->start = base + word_at(table + 8 * low - 8);
	search->end = search->start + (uint32_t)word_at(entry + 12);
	return entry + 8 + word_at(entry + 8) == search->start && at < search->end;
}

static void lose_track(struct search *search)
{
	search->called = search->escaped = true;
}

/* A jump out of the function is a tail call, or goes to a part of it that was moved away. */
void follow_add_path(struct search *search, const uint8_t *at, register_set holding)
{
	for (size_t i = 0; i < search->path_count; i++)
		if (paths[i].at == at && !(holding & ~paths[i].holding))
			return;
	if (at < search->start || at >= search->end)
		search->escaped |= holding & (ARGUMENTS | PRESERVED);
	else if (search->path_count == MAX_PATHS)
		lose_track(search);
	else
		paths[search->path_count++] = (struct path){ .at = at, .holding = holding };
}

/* Follows one instruction. Returns the registers that hold the value at the next, if it runs. */
static register_set step(struct search *search, const struct instruction *instruction,
			 register_set holding)
{
	bool copies = instruction->copied & holding;

	search->called |= instruction->entered & holding;
	search->escaped |= !copies && (instruction->read & holding);
	holding = copies ? holding | instruction->replaced : holding & ~instruction->replaced;
	switch (instruction->flow) {
	case FLOW_CALL:
		/* A register that a call goes through is free for that, so it holds no argument. */
		search->escaped |= holding & ARGUMENTS & ~instruction->entered;
		return holding & PRESERVED;
	case FLOW_BRANCH:
		follow_add_path(search, instruction->target, holding);
		return holding;
	case FLOW_JUMP:
		follow_add_path(search, instruction->target, holding);
		return 0;
	case FLOW_COMPUTED_JUMP:
		if (instruction->entered & holding)
			search->escaped |= holding & ARGUMENTS & ~instruction->entered;
		else
			search->escaped |= !arch_add_cases(search, holding);
		return 0;
	case FLOW_RETURN:
		search->escaped |= holding & (RESULTS | PRESERVED);
		return 0;
	case FLOW_TRAP:
		return 0;
	default:
		return holding;
	}
}

/* Only a call that never returns runs off the end of a function. */
static void walk(struct search *search, struct path path)
{
	while (path.holding && path.at < search->end) {
		struct instruction instruction;

		if (search->steps++ > MAX_STEPS || !arch_decode(path.at, &instruction)) {
			lose_track(search);
			return;
		}
		path.holding = step(search, &instruction, path.holding);
		path.at += instruction.length;
		if (instruction.flow == FLOW_BRANCH && path.at < search->end) {
			follow_add_path(search, path.at, path.holding);
			return;
		}
	}
}

enum fate follow_register(const struct module *module, const uint8_t *next, unsigned reg)
{
	struct search search = { .module = module };

	if (!follow_find_function(&search, next - 1))
		return FATE_BOTH;
	follow_add_path(&search, next, BIT(reg));
	for (size_t i = 0; i < search.path_count && !(search.escaped && search.called); i++)
		walk(&search, paths[i]);
	if (!search.called)
		return FATE_KEPT;
	return search.escaped ? FATE_BOTH : FATE_CALLED;
}
