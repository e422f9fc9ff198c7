/* It calls an empty function through real stubs, as an edge from the shim to itself. */
#include "interpose/timing/calibrate.h"

#include "interpose/patch/patch.h"
#include "interpose/patch/slots.h"
#include "interpose/requests/focus.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/heat.h"
#include "interpose/timing/roles.h"
#include "interpose/timing/shortcuts.h"
#include "interpose/timing/sites.h"

#define SAMPLES 32 /* in a round */
#define ROUNDS 9   /* the median counts: some are cold, or interrupted */

static struct slot *const slot = &slots[CALIBRATION_SLOT];
static uintptr_t through;
static bool unprepared, ready;

__attribute__((noinline)) static void nothing(void)
{
	__asm__ volatile("");
}

/* What the shim has credited the edge with. */
static int64_t credited(void)
{
	int64_t total = 0;

	for (uint32_t at = local.thread->cells; at;) {
		const struct arena_cell_page *page = store_at(at);

		for (uint32_t i = 0; i < page->used; i++)
			total += page->cells[i].total;
		at = page->older;
	}
	return total;
}

static int64_t median(int64_t values[ROUNDS])
{
	for (int i = 0; i <= ROUNDS / 2; i++) {
		for (int k = i + 1; k < ROUNDS; k++) {
			int64_t value = values[k];

			values[k] = value < values[i] ? values[i] : value;
			values[i] = value < values[i] ? value : values[i];
		}
	}
	return values[ROUNDS / 2];
}

__attribute__((noinline)) static void call(int times)
{
	while (times--)
		((void (*)(void))__atomic_load_n(&through, __ATOMIC_RELAXED))();
}

/* For each call, times COST_SCALE. */
struct timing {
	int64_t whole, inside;
};

static struct timing time_calls(int count)
{
	int64_t whole[ROUNDS], inside[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		int64_t before = credited();

		slot->calls = 0;
		uint64_t start = arch_clock_fenced();

		call(count);
		whole[round] = (int64_t)(arch_clock_fenced() - start);
		inside[round] = credited() - before;
	}
	return (struct timing){ median(whole) * COST_SCALE / count,
				median(inside) * COST_SCALE / count };
}

static struct arena_hot *make_hot(enum role role)
{
	slot->role = role;
	slot->hot = 0;
	heat_up(slot);
	return &local.hot[slot->hot - 1];
}

static int64_t time_hot_calls(enum role role, enum counted_way way)
{
	struct arena_hot *hot = make_hot(role);

	hot->gap = 1;
	call(1); /* a probe, which makes the site one of the stub's own */
	hot_set_countdown(hot, INT16_MAX);
	int64_t whole = time_calls(8 * SAMPLES).whole;

	focus_calibrate(way, slot, call);
	hot_set_countdown(hot, 0);
	return whole;
}

/* A real probe takes the branch predictor by surprise, so this too comes after a random gap. */
static int probe_nothing(void)
{
	struct arena_hot *hot = &local.hot[slot->hot - 1];
	int gap = heat_random_gap(local.thread, HEAT_LEAST_GAP);

	hot->gap = 0;
	hot_set_countdown(hot, gap);
	call(gap + 1);
	return gap;
}

static int64_t time_probes(int64_t watched)
{
	int64_t whole[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = arch_clock_fenced();
		int64_t calls = 0;

		for (int i = 0; i < SAMPLES; i++)
			calls += probe_nothing();
		whole[round] =
			(int64_t)(arch_clock_fenced() - start) * COST_SCALE - calls * watched;
	}
	return median(whole) / SAMPLES;
}

void calibrate_probes(void)
{
	if (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE))
		return;
	int64_t overhead = local.thread->overhead;
	uint64_t start = arch_clock();

	probe_nothing();
	frames_charge(local.thread,
		      (int64_t)(arch_clock() - start) - (local.thread->overhead - overhead));
}

static int64_t excess(int64_t cost, int64_t bare)
{
	return cost > bare ? cost - bare : 0;
}

static struct timed_cost time_timed_calls(enum role role, int64_t bare)
{
	slot->role = role;
	struct timing timed = time_calls(SAMPLES);

	return (struct timed_cost){ excess(timed.whole, bare) / COST_SCALE,
				    excess(timed.inside, bare) / COST_SCALE };
}

static void measure_costs(void)
{
	slot_route(slot, slot->target);
	int64_t bare = time_calls(8 * SAMPLES).whole;

	focus_calibrate(WAY_BARE, slot, call);
	slot_route(slot, 0);
	focus_calibrate(WAY_TIMED, slot, call);
	struct timed_cost hooked = time_timed_calls(ROLE_PLAIN, bare);
	/* Most such calls are for I/O, unless all are timed. */
	struct timed_cost around = time_timed_calls(is_exact() ? ROLE_LEAF : ROLE_DESCRIPTOR, bare);
	int64_t located = time_hot_calls(ROLE_LOCATION, WAY_COUNTED);
	int64_t counted = time_hot_calls(ROLE_LEAF, WAY_COUNTED);
	int64_t wrapped = time_hot_calls(ROLE_SIMPLE, WAY_WRAPPED);
	int64_t watched = time_hot_calls(ROLE_PLAIN, WAY_WATCHED);
	int64_t probe = time_probes(watched);

	/* Making a call is the caller's time, as samples see it too; so an empty probe counts as 0.
	 */
	arena->costs = (struct arena_costs){ .timed = { hooked, around },
					     .probe = excess(probe, bare) / COST_SCALE,

					     .empty_probe = local.thread->empty_probe,
					     .watched = excess(watched, bare),
					     .wrapped = excess(wrapped, bare),
					     .counted = excess(counted, bare),
					     .located = excess(located, bare) };
}

void calibrate(void)
{
	const struct module *shim = module_at((uintptr_t)nothing);

	unprepared = ready = false;
	if (!shim || !local.thread)
		return;
	*slot = (struct slot){ .target = (uintptr_t)nothing,
			       .home = &through,
			       .module = shim - modules,
			       .edge = edge_intern(shim->object, shim->object, "calibration"),
			       .mode = SLOT_TIMED };
	if (__atomic_exchange_n(&arena->calibrated, 1, __ATOMIC_RELAXED)) {
		unprepared = true;
		return;
	}
	measure_costs();
	ready = true;
}

void calibrate_prepare(void)
{
	if (!unprepared || !__atomic_exchange_n(&unprepared, false, __ATOMIC_RELAXED))
		return;
	heat_up(slot);
	__atomic_store_n(&ready, slot->hot != 0, __ATOMIC_RELEASE);
}
