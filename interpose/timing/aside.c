#include "interpose/timing/aside.h"

#include "interpose/arena/store.h"
#include "interpose/timing/sites.h"

/* A handler may jump out and never return, so a new call simply takes the place of an old one. */
static struct arena_aside *place_for(uintptr_t sp)
{
	if (!fresh.gate || !local.thread)
		return NULL;
	return &local.thread->asides[(sp >> 4) % ASIDES];
}

bool aside_enter(const struct slot *slot, struct call *call)
{
	struct arena_aside *aside = place_for(arch_call_sp(call));

	if (!aside || !slot->edge || stub_at(call->return_address))
		return false;
	uint32_t stub = stub_find(call->return_address);

	if (!stub)
		stub = stub_add(call->return_address, slot);
	if (!stub)
		return false;
	call->slot = stub_code(stub);
	*aside = (struct arena_aside){ .sp = arch_call_sp(call),
				       .start = arch_clock(),
				       .edge = slot->edge };
	return true;
}

void aside_leave(uintptr_t sp)
{
	struct arena_aside *place = place_for(sp);

	if (!place)
		return;
	struct arena_aside aside = *place;

	if (aside.sp != sp)
		return;
	place->sp = 0;
	struct arena_strays *strays = &store_entry(ENTRY_EDGE, aside.edge)->strays;

	__atomic_add_fetch(&strays->total, arch_clock() - aside.start, __ATOMIC_RELAXED);
	__atomic_add_fetch(&strays->timed, 1, __ATOMIC_RELAXED);
	__atomic_add_fetch(&arena->strays, 1, __ATOMIC_RELEASE);
}
