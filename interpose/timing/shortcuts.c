#include "interpose/timing/shortcuts.h"

#include "interpose/base/freestanding.h"
#include "interpose/patch/slots.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/roles.h"
#include "interpose/timing/sites.h"

#define CALLS_FOR_A_PAGE 64 /* at one site; fewer would not repay its fault */

bool shortcuts_are_exact;

/*
 * Whether an ordinary call will do: the function is glibc's, has no argument on the stack, and does
 * not jump to another object, which would take the shim for its caller.
 */
static bool may_wrap(const struct slot *slot)
{
	return slot->role >= ROLE_LOCATION &&
	       (slot->role != ROLE_DESCRIPTOR || slot == &slots[CALIBRATION_SLOT] ||
		!text_after(slot_name(slot), "__recvfrom_chk"));
}

static uint16_t flags_for(const struct slot *slot)
{
	return FRAME_TIMED | FRAME_WHOLE | (may_wrap(slot) ? FRAME_WRAPPED : 0) |
	       (slot->role == ROLE_DESCRIPTOR ? FRAME_WAIT | FRAME_DESCRIPTOR : 0);
}

bool shortcut_make(struct arena_thread *thread, const struct slot *slot, uintptr_t return_address,
		   struct shortcut *made)
{
	uint32_t stub = stub_find(return_address);
	const struct arena_cell *cell =
		stub ? thread_find_cell(thread, site_find(stub, slot->edge, false)) : NULL;

	if (!cell)
		return false;
	*made = (struct shortcut){ shortcut_key(return_address, slot), store_offset(cell), stub,
				   flags_for(slot) };
	if (!thread->shortcuts && cell->count == CALLS_FOR_A_PAGE) {
		thread->shortcuts = store_take(BLOCK_PAGE);
		shortcuts_are_exact = is_exact();
	}
	if (thread->shortcuts) {
		struct shortcut *first = shortcut_place(thread, made->key, false);

		if (first->key)
			*shortcut_place(thread, made->key, true) = *first;
		*first = *made;
	}
	return true;
}
