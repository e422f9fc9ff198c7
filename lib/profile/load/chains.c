#include "lib/profile/load/chains.h"

#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/unwind/unwind.h"

struct chains {
	const struct perf_event *events;
	struct unwinder *unwinder;
};

static bool can_unwind(const struct perf_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_STACK_USER &&
	       (event->attr.sample_regs_user & UNWIND_REGISTERS) == UNWIND_REGISTERS;
}

struct chains *chains_new(const struct perf_reader *reader)
{
	const char *arch = perf_reader_facts(reader)->arch;
	bool needed = false;
	size_t count;
	const struct perf_event *events = perf_reader_events(reader, &count);

	for (size_t i = 0; i < count; i++)
		needed |= can_unwind(&events[i]);
	if (!needed || (arch && strcmp(arch, UNWIND_ARCH) != 0))
		return NULL;

	struct chains *chains = NEW(struct chains);

	chains->events = events;
	chains->unwinder = unwinder_new(NULL);
	return chains;
}

void chains_free(struct chains *chains)
{
	if (chains)
		unwinder_free(chains->unwinder);
	free(chains);
}

enum reach chains_complete(struct chains *chains, struct perf_item *item)
{
	const struct perf_event *event = &chains->events[item->event];

	unwinder_follow(chains->unwinder, item);
	/* A derived sample has its leader's registers, which its own event need not describe. */
	if (item->kind != PERF_KIND_SAMPLE || !item->sample.registers || !item->sample.stack_size ||
	    item->sample.derived || !can_unwind(event))
		return REACH_UNKNOWN;
	unwinder_add_chain(chains->unwinder, item, event->attr.sample_regs_user);
	return reach_of(item->sample.reach);
}
