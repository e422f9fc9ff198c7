#include "interpose/timing/pause.h"

#include "interpose/arena/thread.h"
#include "interpose/base/freestanding.h"
#include "interpose/patch/slots.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/roles.h"
#include "interpose/timing/special.h"

#define PARK_CALLS 64 /* within one hot window */

struct idle_route {
	uintptr_t target; /* in a pause */
	uintptr_t wake;   /* after it: the way to hook_enter() */
};

/* Threads race on these, which only blurs the decisions. */
struct parking {
	uint16_t stub; /* plus 1 */
	uint16_t calls;
	uint32_t window;
};

#pragma GCC visibility push(hidden)
extern const char scaler_idle_stubs[];
struct idle_route idle_routes[IDLE_STUBS] LARGE;
#pragma GCC visibility pop

static struct parking parkings[MAX_SLOTS] LARGE;
static uint32_t stubs_taken;

_Static_assert(offsetof(struct idle_route, target) == IDLE_TARGET, "");
_Static_assert(offsetof(struct idle_route, wake) == IDLE_WAKE, "");
_Static_assert(sizeof(struct idle_route) == IDLE_ROUTE_SIZE, "");

/* Its calls need nothing of the shim, whether or not they are measured. */
static bool may_bypass(const struct slot *slot)
{
	return slot_mode(slot) >= SLOT_TIMED && !slot->duty && slot->role < ROLE_RETURNS_TWICE;
}

/* These give up the CPU, beside which timing them costs nothing; and any one may be long. */
static bool always_blocks(const struct slot *slot)
{
	return slot->wait != ARENA_WAIT_NONE && slot->wait != ARENA_WAIT_IO &&
	       !role_is_lock(slot->role);
}

static bool is_frequent(struct parking *parking)
{
	uint32_t window = clock_forbidden ? 0 : arch_clock() / (arena->settings.hot_window | 1);

	if (window != parking->window)
		parking->calls = 0;
	parking->window = window;
	return ++parking->calls >= PARK_CALLS;
}

/* An idle stub serves one slot for good. False if none is left. */
static bool park(struct slot *slot, struct parking *parking)
{
	if (!parking->stub && stubs_taken < IDLE_STUBS) {
		uint32_t taken = __atomic_add_fetch(&stubs_taken, 1, __ATOMIC_RELAXED);

		if (taken <= IDLE_STUBS)
			parking->stub = taken;
	}
	uintptr_t stub = __atomic_load_n(&parking->stub, __ATOMIC_RELAXED);

	if (!stub--)
		return false;
	idle_routes[stub].target = slot->target;
	idle_routes[stub].wake = arch_cold_entry(slot - slots);
	slot_route(slot, (uintptr_t)scaler_idle_stubs + stub * IDLE_STUB_SIZE);
	return true;
}

static bool is_idle_stub(uintptr_t code)
{
	return code - (uintptr_t)scaler_idle_stubs < (uintptr_t)IDLE_STUBS * IDLE_STUB_SIZE;
}

static void wake(struct slot *slot)
{
	if (is_idle_stub(slot->dispatch) || (slot->home && is_idle_stub(*slot->home)))
		slot_route(slot, slot_mode(slot) == SLOT_HOT ? arch_hot_stub(slot->hot - 1U) : 0);
}

static bool pass_in_pause(struct slot *slot, bool from_hot_stub)
{
	struct parking *parking = &parkings[slot - slots];

	if (!may_bypass(slot) || always_blocks(slot) || !(from_hot_stub || is_frequent(parking)))
		return false;
	if (!park(slot, parking))
		parking->calls = PARK_CALLS;
	return true;
}

bool pause_lets_through(struct slot *slot, bool from_hot_stub)
{
	if (slot == &slots[CALIBRATION_SLOT])
		return false;
	if (pause_is_final()) {
		if (may_bypass(slot))
			slot_route(slot, slot->target);
	} else if (!__atomic_load_n(&arena->paused, __ATOMIC_RELAXED)) {
		wake(slot);
		return false;
	} else if (!pass_in_pause(slot, from_hot_stub)) {
		return false;
	}
	if (from_hot_stub)
		thread_rearm(slot->hot - 1U);
	return true;
}
