#include "interpose/requests/focus.h"

#include "interpose/patch/slots.h"
#include "interpose/requests/counters.h"
#include "interpose/requests/interest.h"
#include "interpose/requests/trace.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/heat.h"
#include "interpose/timing/roles.h"

#define MAX_TIMED_WITHIN 1024 /* calls; an edge that makes later ones may grow hot */
#define ROUNDS 8
#define CALLS 32 /* in a round */

/* Adds the cost of some calls to what the shim has used of the thread's counters. */
static void spend(struct arena_thread *thread, enum counted_way way, int64_t calls)
{
	thread->trace.spent.instructions += calls * arena->counted_costs[way].instructions;
	thread->trace.spent.cycles += calls * arena->counted_costs[way].cycles;
}

static void log_reading(struct arena_thread *thread, struct arena_counts counts, uint32_t missed,
			uint64_t time)
{
	counts.instructions -= thread->trace.spent.instructions / COST_SCALE;
	counts.cycles -= thread->trace.spent.cycles / COST_SCALE;
	thread_log(thread, (struct arena_log_entry){ .kind = LOG_COUNTERS,
						     .site = missed,
						     .start = counts.instructions,
						     .object = counts.cycles,
						     .end = time });
}

/* Calls can be put in order only if they are timed. Returns whether the edge's should be. */
static bool note_within(struct arena_thread *thread, uint32_t edge, uint32_t calls)
{
	unsigned known = interest_in(edge);

	if (thread->trace.nested <= MAX_TIMED_WITHIN)
		thread->trace.nested += calls;
	unsigned learnt =
		thread->trace.nested > MAX_TIMED_WITHIN ? INTEREST_FLOOD : INTEREST_NESTED;

	if (!(known & learnt))
		interest_add(edge, learnt);
	return !((known | learnt) & INTEREST_FLOOD);
}

void focus_note_hot(struct arena_thread *thread, uint32_t hot, uint32_t calls)
{
	struct slot *slot = &slots[routes[hot].slot % MAX_SLOTS];

	spend(thread, heat_way(hot), calls);
	if (slot != &slots[CALIBRATION_SLOT] && note_within(thread, routes[hot].edge, calls) &&
	    slot->edge == routes[hot].edge && slot_mode(slot) == SLOT_HOT &&
	    slot->role != ROLE_COUNT_ONLY)
		heat_cool(slot);
}

static struct arena_counts *last_entry, *last_exit; /* only while calibrating */

void focus_enter(struct arena_thread *thread, struct arena_frame *frame, unsigned interest)
{
	struct arena_counts counts;
	uint32_t missed;

	if (thread->trace.focused)
		note_within(thread, frame->edge, 1);
	else
		thread->trace.nested = 0;
	if (!(interest & INTEREST_FOCUS) || thread->trace.focused >= MAX_FOCUSED) {
		spend(thread, WAY_TIMED, 1);
		return;
	}
	frame->flags |= FRAME_FOCUS;
	trace_mark(thread, frame - 1, MARK_FOCUS_BEGIN, thread->trace.focused, 0);
	thread->trace.focused++;
	if (!(arena->settings.flags & ARENA_COUNTERS))
		return;
	frames_cut(thread); /* so that the way on to the callee is always the same */
	spend(thread, WAY_FOCUSED, 1);
	spend(thread, WAY_INSIDE, -1);
	if (counters_read(&counts, &missed)) {
		log_reading(thread, counts, missed, 0);
		if (last_entry)
			*last_entry = counts;
	}
	spend(thread, WAY_INSIDE, 1);
}

void focus_returning(struct arena_thread *thread, const struct arena_frame *frame)
{
	struct arena_counts counts;
	uint32_t missed;

	for (uint64_t sp = frame->sp; !(frame->flags & FRAME_FOCUS); frame--)
		if (frame[-1].sp != sp)
			return;
	if (!counters_read(&counts, &missed))
		return;
	trace_log_hot_calls(thread);
	log_reading(thread, counts, missed, arch_clock());
	if (last_exit)
		*last_exit = counts;
}

void focus_leave(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now)
{
	trace_mark(thread, frame - 1, MARK_FOCUS_END, 0, now);
	thread->trace.focused -= thread->trace.focused > 0;
}

static void keep_least(struct arena_counts *least, struct arena_counts from, struct arena_counts to)
{
	if (to.instructions - from.instructions < least->instructions)
		least->instructions = to.instructions - from.instructions;
	if (to.cycles - from.cycles < least->cycles)
		least->cycles = to.cycles - from.cycles;
}

/* Sets the cost of one way, and for WAY_FOCUSED the part that falls between its readings. */
static void measure(enum counted_way way, struct slot *slot, void (*call)(int times))
{
	static struct arena_counts bare, entry, exit;
	struct arena_counts whole = { INT64_MAX, INT64_MAX }, inside = whole, from, to;
	uint32_t missed;

	last_entry = &entry;
	last_exit = &exit;
	for (int round = 0; round < ROUNDS && counters_read(&from, &missed); round++) {
		slot->calls = 0;
		call(CALLS);
		if (counters_read(&to, &missed))
			keep_least(&whole, from, to);
		keep_least(&inside, entry, exit);
	}
	last_entry = last_exit = NULL;
	if (whole.cycles == INT64_MAX)
		return;
	if (way == WAY_BARE)
		bare = whole;
	arena->counted_costs[way] = (struct arena_counts){
		(whole.instructions - bare.instructions) * COST_SCALE / CALLS,
		(whole.cycles - bare.cycles) * COST_SCALE / CALLS,
	};
	/* The callee's one instruction, its return, is the program's. */
	if (way == WAY_FOCUSED)
		arena->counted_costs[WAY_INSIDE] =
			(struct arena_counts){ (inside.instructions - 1) * COST_SCALE,
					       (inside.cycles - 1) * COST_SCALE };
}

void focus_calibrate(enum counted_way way, struct slot *slot, void (*call)(int times))
{
	if (!(arena->settings.flags & ARENA_COUNTERS))
		return;
	local.thread->trace.focused = way == WAY_TIMED;
	measure(way, slot, call);
	local.thread->trace.focused = 0;
	if (way != WAY_TIMED)
		return;
	interests[slot->edge % ARENA_MAX_IDS] = INTEREST_KNOWN | INTEREST_FOCUS;
	measure(WAY_FOCUSED, slot, call);
	interests[slot->edge % ARENA_MAX_IDS] = INTEREST_KNOWN;
}
