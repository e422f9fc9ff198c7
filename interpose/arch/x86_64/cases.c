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

/* The tables of the function that was last asked about. Each ends before the next. */
static struct {
	const uint8_t *function;
	uint32_t scan; /* a later one may find another object at its address */
	size_t count;
	const uint8_t *starts[MAX_TABLES], *limits[MAX_TABLES];
} tables LARGE;

static void find_tables(const struct search *search)
{
	tables.function = search->start;
	tables.scan = search->module->seen;
	tables.count = 0;
	if (!list_addresses(search, tables.starts, &tables.count, MAX_TABLES))
		tables.count = 0;
	for (size_t i = 0; i < tables.count; i++) {
		const ElfW(Phdr) *segment =
			module_segment(search->module, (uintptr_t)tables.starts[i]);
		const uint8_t *limit = (const uint8_t *)search->module->dynamic.bias +
				       segment->p_vaddr + segment->p_filesz;

		for (size_t k = 0; k < tables.count; k++)
			if (tables.starts[k] > tables.starts[i] && tables.starts[k] < limit)
				limit = tables.starts[k];
		tables.limits[i] = limit;
	}
}

/* A computed jump may go through any of the function's jump tables. */
bool arch_add_cases(struct search *search, register_set holding)
{
	size_t cases = 0;

	if (search->cases_holding && !(holding & ~search->cases_holding))
		return true;
	if (tables.function != search->start || tables.scan != search->module->seen)
		find_tables(search);
	for (size_t i = 0; i < tables.count; i++)
		cases += add_table(search, tables.starts[i], tables.limits[i], holding);
	search->steps += (search->end - search->start) / 16;
	search->cases_holding = cases ? holding : 0;
	return cases;
}
