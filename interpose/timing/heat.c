#include "interpose/timing/heat.h"

#include <sys/param.h>

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/compat/sanitizer.h"
#include "interpose/patch/modules.h"
#include "interpose/patch/slots.h"
#include "interpose/requests/interest.h"
#include "interpose/stacks/notices.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/roles.h"

#define USUAL_MEAN_GAP 512
#define MOST_MEAN_GAP 4096
#define PROBE_TICKS 2 /* between probes, where the gap is above the usual */
#define ARMED_SHIFT 16
#define OUTLIER_SPAN 256 /* probes */
#define MEMORY 8         /* samples that a hot edge's running mean reflects */

struct route routes[ARENA_HOT_COUNTERS] LARGE;

enum bank {
	BANK_COUNTED,
	BANK_LOCATED,
	BANK_WAKE,
	BANK_WATCHED,
	BANK_LAZY,
	BANK_WRAPPED,
	BANK_LOCK,
	BANK_COUNT_ONLY,
	BANKS
};

static const uint32_t bank_start[BANKS + 1] = { HOT_FIRST_COUNTED, HOT_FIRST_LOCATED,
						HOT_FIRST_WAKE,    HOT_FIRST_WATCHED,
						HOT_FIRST_LAZY,    HOT_FIRST_WRAPPED,
						HOT_FIRST_LOCK,    HOT_FIRST_COUNT_ONLY,
						ARENA_HOT_COUNTERS };
static uint32_t bank_taken[BANKS];

static enum bank bank_for(enum role role)
{
	if (role_is_lock(role))
		return BANK_LOCK;
	switch (role) {
	case ROLE_SIMPLE:
		return BANK_WRAPPED;
	case ROLE_LOCATION:
		return BANK_LOCATED;
	case ROLE_LEAF:
		return BANK_COUNTED;
	case ROLE_WAKE:
	case ROLE_UNLOCK:
	case ROLE_POST:
		return BANK_WAKE;
	case ROLE_COUNT_ONLY:
		return BANK_COUNT_ONLY;
	default:
		return BANK_WATCHED;
	}
}

/* The stub's number plus 1, or 0. A counter serves one edge for good, through any reloading. */
static uint32_t take_from(enum bank bank, const struct slot *slot)
{
	uint32_t first = bank_start[bank], size = bank_start[bank + 1] - first;
	uint32_t taken = __atomic_load_n(&bank_taken[bank], __ATOMIC_RELAXED);

	for (uint32_t hot = first; hot < first + taken; hot++)
		if ((routes[hot].edge == slot->edge || !routes[hot].edge) &&
		    routes[hot].slot == (uint64_t)(slot - slots) + FROM_HOT_STUB)
			return hot + 1;
	do {
		if (taken == size)
			return 0;
	} while (!__atomic_compare_exchange_n(&bank_taken[bank], &taken, taken + 1, false,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return first + taken + 1;
}

static uint32_t take_stub(const struct slot *slot)
{
	enum bank bank = bank_for(slot->role);
	uint32_t hot = bank == BANK_WATCHED && slot->unresolved ? take_from(BANK_LAZY, slot) : 0;

	hot = hot ?: take_from(bank, slot);
	/* Under a sanitizer nearly every edge is only counted, and no caller is a return stub. */
	if (!hot &&
	    (bank == BANK_LOCATED || (bank == BANK_COUNT_ONLY && sanitizer_needs_callers())))
		hot = take_from(BANK_COUNTED, slot);
	return hot;
}

void heat_up(struct slot *slot)
{
	uint16_t none = 0;

	if (slot != &slots[CALIBRATION_SLOT])
		calibrate_prepare();
	if (!slot->hot) /* of two threads, the first decides */
		__atomic_compare_exchange_n(&slot->hot, &none, take_stub(slot), false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	if (!slot->hot)
		return;
	const struct module *caller = &modules[slot->module];
	struct lock_test test = role_lock_test(slot->role);
	uint32_t hot = slot->hot - 1;
	uintptr_t text_or_offset =
		slot->role == ROLE_LOCATION
			? arch_call_libc((const void *)slot->target, 0, 0) - arch_thread_pointer()
			: caller->text;

	routes[hot] = (struct route){ .target = slot->target,
				      .text = text_or_offset,
				      .text_size = caller->text_size,
				      .slot = (uint64_t)(slot - slots) + FROM_HOT_STUB,
				      .busy_mask = test.busy_mask,
				      .free_value = test.free_value,
				      .edge = slot->edge,
				      .contended = slot->contended };
	__atomic_store_n(&slot->mode, SLOT_HOT, __ATOMIC_RELEASE);
	slot_route(slot, arch_hot_stub(hot));
}

static bool must_own_syscalls(const struct slot *slot)
{
	return (arena->settings.flags & ARENA_SYSCALLS) && slot->role != ROLE_LOCATION &&
	       slot->role != ROLE_LEAF && slot->role != ROLE_COUNT_ONLY;
}

static bool is_hot_and_short(const struct slot *slot, uint64_t calls, uint64_t now)
{
	const struct arena_settings *settings = &arena->settings;
	uint64_t window = now - slot->window_start;
	bool brief = slot->spent < calls * settings->brief;
	bool frequent = window < settings->hot_window * calls / HEAT_CALLS;
	/* On a slow machine, timing somewhat longer calls can still take 1% of the run. */
	bool costly = slot->spent < calls * settings->stall / 4 &&
		      window < 100 * calls * (uint64_t)arena->costs.timed->whole;

	return (brief && frequent) || costly;
}

static void note_verdict(const struct slot *slot, bool hot)
{
	struct arena_entry *edge = store_entry(ENTRY_EDGE, slot->edge);

	if (edge->proved_hot != hot)
		edge->proved_hot = hot;
}

/* A build runs one compiler many times, and each would time the same tiny calls all over again. */
void heat_judge(struct slot *slot, uint64_t now)
{
	bool early = slot->calls < HEAT_CALLS;
	bool hot = is_hot_and_short(slot, early ? HEAT_EARLY_CALLS : HEAT_CALLS, now);

	if (early && !(hot && store_entry(ENTRY_EDGE, slot->edge)->proved_hot))
		return;
	note_verdict(slot, hot);
	slot->calls = 0;
	slot->spent = 0;
	slot->window_start = now;
	if (hot && slot_mode(slot) == SLOT_TIMED && slot->edge && !slot->duty &&
	    !interest_needs_timing(slot->edge) && !must_own_syscalls(slot))
		heat_up(slot);
}

bool heat_is_lone_outlier(struct slot *slot, int64_t probes)
{
	/* While it is hot, `calls` is free to hold the number of its last such probe. */
	uint16_t number = (uint16_t)probes, last = slot->calls;

	if (slot_mode(slot) != SLOT_HOT)
		return false;
	slot->calls = number;
	return (uint16_t)(number - last) > OUTLIER_SPAN;
}

void heat_note_sample(struct slot *slot, uint64_t took)
{
	const struct arena_settings *settings = &arena->settings;

	/* Nearly every sample is brief, and should not make threads share a line that they write.
	 */
	if (slot_mode(slot) != SLOT_HOT || slot == &slots[CALIBRATION_SLOT] ||
	    (took < settings->brief && !slot->spent))
		return;
	uint64_t spent = slot->spent - (slot->spent + MEMORY - 1) / MEMORY;

	if (took >= settings->brief)
		spent += took < settings->stall ? took : settings->stall;
	slot->spent = spent;
	if (spent < 3 * settings->stall)
		return;
	heat_cool(slot);
}

void heat_note_site(uint32_t hot, uintptr_t return_address)
{
	if (hot < HOT_FIRST_WATCHED || hot >= HOT_FIRST_WRAPPED)
		return;
	struct stub *own = &stubs.at[FIRST_OWN_STUB + (hot - HOT_FIRST_WATCHED) * OWN_STUBS];

	for (int i = 0; i < ARCH_OWN_STUBS; i++) {
		uintptr_t had = __atomic_load_n(&own[i].return_address, __ATOMIC_RELAXED);

		if (had == return_address)
			return;
		if (!had &&
		    __atomic_compare_exchange_n(&own[i].return_address, &had, return_address, false,
						__ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
			notice_stub(&own[i].return_address);
			return;
		}
	}
}

void heat_note_contention(struct slot *slot)
{
	if (!slot->contended)
		slot->contended = true;
	if (slot->hot && !routes[slot->hot - 1].contended)
		routes[slot->hot - 1].contended = true;
}

void heat_cool(struct slot *slot)
{
	note_verdict(slot, false);
	slot->spent = 0;
	slot->calls = 0;
	__atomic_store_n(&slot->mode, SLOT_TIMED, __ATOMIC_RELAXED);
	slot_route(slot, 0);
}

uint16_t heat_random_gap(struct arena_thread *thread, uint64_t mean)
{
	thread->random ^= thread->random << 13;
	thread->random ^= thread->random >> 7;
	thread->random ^= thread->random << 17;
	return (uint16_t)((thread->random >> 32) * 2 * mean >> 32);
}

/*
 * The mean gap grows as twice the root of the count, so that any count has probes enough. It passes
 * the usual only for calls so frequent that any stretch of time has enough too.
 */
void heat_arm(struct arena_thread *thread, struct arena_hot *hot)
{
	uint16_t now = (uint16_t)(arch_clock() >> ARMED_SHIFT);
	uint64_t took = ((uint16_t)(now - hot->armed) + 1ULL) << ARMED_SHIFT;
	uint64_t by_rate = PROBE_TICKS * arena->settings.tick_period * hot->gap / took;
	uint64_t by_count = 2ULL << (63 - __builtin_clzll(hot_count(hot) | 1)) / 2;
	uint64_t most = MIN(MAX(by_rate, USUAL_MEAN_GAP), MOST_MEAN_GAP);

	hot->armed = now;
	hot->gap = heat_random_gap(thread, MIN(MAX(by_count, HEAT_LEAST_GAP), most));
	hot_set_countdown(hot, hot->gap);
}

enum counted_way heat_way(uint32_t hot)
{
	if (hot < HOT_FIRST_WATCHED || hot >= HOT_FIRST_COUNT_ONLY ||
	    (hot >= HOT_FIRST_LOCK && !routes[hot].contended))
		return WAY_COUNTED;
	return hot < HOT_FIRST_LAZY ? WAY_WATCHED : WAY_WRAPPED;
}

int64_t heat_cost(uint32_t hot)
{
	if (hot >= HOT_FIRST_LOCATED && hot < HOT_FIRST_WAKE)
		return arena->costs.located;
	if (heat_way(hot) == WAY_COUNTED)
		return arena->costs.counted;
	return heat_way(hot) == WAY_WATCHED ? arena->costs.watched : arena->costs.wrapped;
}

void heat_forget(void)
{
	for (enum bank bank = 0; bank < BANKS; bank++)
		for (uint32_t i = 0; i < bank_taken[bank]; i++)
			routes[bank_start[bank] + i].edge = 0;
}
