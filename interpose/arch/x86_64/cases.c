/* Where a switch statement may go. */
#include "interpose/base/freestanding.h"
#include "interpose/patch/follow.h"

#define MAX_TABLES 2048

/* Adds the targets of what may be a table of offsets from its own start. Returns how many. */
static size_t add_table(struct search *search, const uint8_t *table, const uint8_t *limit,
			register_set holding)
{
	size_t count = 0;

	for (const uint8_t *at = table; at + 4 <= limit; at += 4, count++) {
		const uint8_t *target = table + word_at(at);

		if (target < search->start || target >= search->end)
			break;
		follow_add_path(search, target, holding);
	}
	return count;
}

/* Lists the addresses of read-only data that the function takes. */
static bool list_addresses(const struct search *search, const uint8_t **addresses, size_t *count,
			   size_t room)
{
	struct instruction instruction;

	for (const uint8_t *at = search->start; at < search->end; at += instruction.length) {
		if (!arch_decode(at, &instruction))
			return false;
		if (instruction.flow != FLOW_ON || !instruction.target)
			continue;
		const ElfW(Phdr) *segment =
			module_segment(search->module, (uintptr_t)instruction.target);

		if (!segment || (segment->p_flags & PF_W))
			continue;
		if (*count == room)
			return false;
		addresses[(*count)++] = instruction.target;
	}
	return true;
}

/* A computed jump may go through any of the function's jump tables. Each ends before the next. */
bool arch_add_cases(struct search *search, register_set holding)
{
	static const uint8_t *addresses[MAX_TABLES] LARGE;
	size_t count = 0, cases = 0;

	if (!list_addresses(search, addresses, &count, MAX_TABLES))
		count = 0;
	for (size_t i = 0; i < count; i++) {
		const ElfW(Phdr) *segment = module_segment(search->module, (uintptr_t)addresses[i]);
		const uint8_t *limit = (const uint8_t *)search->module->dynamic.bias +
				       segment->p_vaddr + segment->p_filesz;

		for (size_t k = 0; k < count; k++)
			if (addresses[k] > addresses[i] && addresses[k] < limit)
				limit = addresses[k];
		cases += add_table(search, addresses[i], limit, holding);
	}
	search->steps += (search->end - search->start) / 16;
	return cases;
}
