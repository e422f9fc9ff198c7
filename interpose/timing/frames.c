#include "interpose/timing/frames.h"

#include "interpose/patch/slots.h"
#include "interpose/requests/trace.h"
#include "interpose/stacks/capture.h"
#include "interpose/timing/calibrate.h"
#include "interpose/timing/heat.h"
#include "interpose/timing/roles.h"
#include "interpose/timing/shortcuts.h"
#include "interpose/timing/sites.h"

#define MAX_TAIL_CALLS 8 /* frames at one stack pointer */
#define MAX_RECURSION_SEARCH 256

static struct arena_cell *cell_at(uint32_t offset)
{
	return store_at(offset);
}

/* Orders stack pointers. A signal stack lies within the calls it interrupts, wherever it is. */
static uint64_t height(const struct arena_thread *thread, uint64_t sp)
{
	uint64_t offset = sp - thread->signal_stack;

	return offset < thread->signal_stack_size ? offset : sp;
}

static struct slot *slot_of(const struct arena_frame *frame)
{
	uint64_t index = frame_is_watched(frame) ? routes[frame->hot % ARENA_HOT_COUNTERS].slot
						 : frame->slot;

	return &slots[index % MAX_SLOTS];
}

static uint32_t edge_of(const struct arena_frame *frame)
{
	return frame_is_watched(frame) ? routes[frame->hot % ARENA_HOT_COUNTERS].edge : frame->edge;
}

static struct arena_cell *cell_for(struct arena_thread *thread, const struct arena_frame *frame)
{
	const struct slot *slot = slot_of(frame);
	bool jumped = !frame_is_watched(frame) && (frame->flags & FRAME_TAIL);
	uint32_t site = site_find(frame->stub, edge_of(frame), jumped);

	/* A frame left behind can outlast its object, whose slot then means something else. */
	if (!site && slot->edge == edge_of(frame) && modules[slot->module].size)
		site = frame->stub ? site_add(frame->stub, slot, jumped, slot->wait)
				   : site_of_edge(slot);
	return thread_cell(thread, site);
}

/* The cell whose time includes that of the call. */
static struct arena_cell *parent_cell(struct arena_thread *thread, const struct arena_frame *frame)
{
	const struct arena_frame *parent = frame - 1;
	struct arena_cell *cell = NULL;

	if (parent->sp)
		cell = frame_is_watched(parent) ? cell_for(thread, parent) : cell_at(parent->cell);
	return cell ? cell : cell_at(thread->context);
}

static bool is_recursive(const struct arena_thread *thread, const struct arena_frame *frame,
			 uint32_t edge)
{
	bool maybe_timed = thread->active[edge % ACTIVE_BUCKETS];

	for (int i = 0; i < MAX_RECURSION_SEARCH && (--frame)->sp != FRAME_FLOOR; i++) {
		if (frame_is_timed(frame) && !maybe_timed)
			break;
		if (frame->sp && edge_of(frame) == edge)
			return true;
	}
	return false;
}

void frames_log_context(struct arena_thread *thread, uint64_t now)
{
	uint64_t descriptor = local.top->cell == thread->context ? frame_descriptor(local.top) : 0;

	thread_log(thread, (struct arena_log_entry){ .kind = LOG_CONTEXT,
						     .site = cell_at(thread->context)->site,
						     .start = thread->since,
						     .end = now,
						     .object = descriptor });
}

static void start_timing(struct arena_thread *thread, struct arena_frame *frame, uint64_t start)
{
	frame->flags |= FRAME_TIMED;
	frame->start = start & ~1ULL;
	frame->overhead = thread->overhead;
	thread->active[frame->edge % ACTIVE_BUCKETS]++;
	frames_switch_context(thread, frame->cell, frame->start);
}

/* Moves time that was not measured from the parent to the call. */
static void estimate(struct arena_thread *thread, const struct arena_frame *frame, int64_t cycles)
{
	struct arena_cell *cell = cell_at(frame->cell), *parent = parent_cell(thread, frame);

	cell->estimated += cycles;
	parent->estimated -= cycles;
	if (UNLIKELY(thread->trace.hot_logged))
		thread_log(thread, (struct arena_log_entry){ .kind = LOG_ESTIMATE,
							     .site = cell->site,
							     .start = cycles,
							     .object = parent->site });
	if (!(frame->flags & FRAME_NESTED))
		cell->total += cycles;
}

/* A probe of a tiny call can read below 0. Later ones make up for it, so no estimate is negative.
 */
static int64_t less_debt(struct arena_cell *cell, int64_t cycles)
{
	cycles -= cell->debt;
	cell->debt = cycles >= 0 ? 0 : -cycles < INT32_MAX ? -cycles : INT32_MAX;
	return cycles > 0 ? cycles : 0;
}

/* Probes estimate each call up to the length of a stall. Promotions measure the rest. */
static void end_probe(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now,
		      int weight)
{
	struct arena_cell *cell = cell_at(frame->cell);
	int64_t took = (int64_t)(now - frame->start) - thread->empty_probe / COST_SCALE;
	int64_t own = took - (thread->overhead - frame->overhead);
	int64_t stall = (int64_t)arena->settings.stall;

	if (frame->slot == CALIBRATION_SLOT) {
		calibrate_note(thread, (int64_t)(now - frame->start));
		return;
	}
	/* Its stub does its work, so the function itself runs only here, and cold. */
	if (slot_of(frame)->role == ROLE_LOCATION)
		took = own = 0;
	if (own > (int64_t)arena->settings.brief &&
	    heat_is_lone_outlier(slot_of(frame), cell->probes))
		weight = weight > 0 && weight == frame->weight;
	estimate(thread, frame, less_debt(cell, weight * (own < stall ? own : stall)));
	cell->probes++;
	cell->represented += frame->weight;
	if (own > cell->longest)
		cell->longest = own;
	heat_note_sample(slot_of(frame), took > 0 ? took : 0);
}

/* From when to time an untimed frame: `now`, unless it has stalled. */
static uint64_t promotion_time(const struct arena_frame *frame, uint64_t now)
{
	uint64_t since = frame_is_watched(frame) ? arena_running_since(arena, frame->start, now)
						 : frame->start;

	return frame->sp && (int64_t)(now - since) > (int64_t)arena->settings.stall ? since : now;
}

/*
 * A stall is timed from the first tick within it. On average as much came before, up to half a
 * tick. Stalls that hold no tick are not made up for: the ticker causes some itself, by taking the
 * CPU.
 */
static int64_t unseen_head(uint64_t tick_word, uint64_t since, uint64_t now)
{
	int64_t period = (int64_t)(since - arena_tick_time(tick_word, now));
	int64_t seen = (int64_t)(now - since);

	return seen < period / 2 ? seen : period / 2;
}

static void promote_watched(struct arena_thread *thread, struct arena_frame *frame, uint64_t now)
{
	struct arena_frame was = *frame;
	uint64_t since = promotion_time(&was, now);
	struct arena_cell *cell = was.sp ? cell_for(thread, &was) : NULL;

	frame->start = 0;
	frame->slot = slot_of(&was) - slots;
	frame->edge = cell ? edge_of(&was) : 0;
	frame->cell = cell ? store_offset(cell) : thread->context;
	frame->flags = !cell                                      ? FRAME_VOID
		       : is_recursive(thread, frame, frame->edge) ? FRAME_NESTED
								  : 0;
	if (cell && since != now) {
		estimate(thread, frame, unseen_head(was.start, since, now));
		heat_note_sample(slot_of(frame), now - since);
	}
}

void frames_promote(struct arena_thread *thread, uint64_t now)
{
	struct arena_frame *first = local.top;
	uint64_t start = now;

	/* No frame starts after one within it. Until it is timed, `object` holds when it starts. */
	for (; !first->sp || !frame_is_timed(first); first--) {
		uint64_t own = promotion_time(first, now);

		start = own < start ? own : start;
		first->object = start;
	}
	for (struct arena_frame *frame = first + 1; frame <= local.top; frame++) {
		start = frame->object > thread->since ? frame->object : thread->since;
		if (!frame->sp)
			frame->start = 1;
		if (frame_is_watched(frame))
			promote_watched(thread, frame, now);
		else
			end_probe(thread, frame, now, frame->weight - (start != now));
		if (!frame->sp)
			frame->sp = frame[-1].sp - 1;
		frame->flags |= frame[-1].flags & FRAME_TRACED;
		start_timing(thread, frame, start);
	}
}

/* The loader has resolved the call. If it chose another callee than was guessed, moves it there. */
static void settle(struct arena_thread *thread, struct arena_frame *frame)
{
	struct slot *slot = slot_of(frame);

	if (!modules[slot->module].size || slot_mode(slot) == SLOT_UNBOUND)
		return;
	if (slot_mode(slot) == SLOT_PROVISIONAL)
		slot_confirm(slot);
	if (slot_mode(slot) == SLOT_PROVISIONAL)
		return;
	frame->flags &= ~FRAME_PROVISIONAL;
	if (slot_mode(slot) != SLOT_PASSED && slot->edge == frame->edge)
		return;
	thread->active[frame->edge % ACTIVE_BUCKETS]--;
	cell_at(frame->cell)->count--;
	frame->edge = slot_mode(slot) == SLOT_PASSED ? 0 : slot->edge;
	thread->active[frame->edge % ACTIVE_BUCKETS]++;
	struct arena_cell *cell = frame->edge ? cell_for(thread, frame) : NULL;

	if (cell)
		cell->count++;
	else
		frame->flags |= FRAME_VOID;
	frame->cell = cell ? store_offset(cell) : frame[-1].cell;
	thread->context = frame->cell;
}

void frames_log_wait(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now)
{
	/* A join that finds its thread gone would have waited, had the joiner been quicker. */
	bool is_wait = frame->flags & FRAME_DESCRIPTOR ? arena->accepting
						       : frame->holder_at == HOLDER_IS_OBJECT;
	bool is_context = thread->since == frame->start;

	is_wait |= now - frame->start > arena->settings.brief;
	is_wait &= !(frame->flags & FRAME_VOID);
	if (frame->flags & FRAME_ANNOUNCED)
		__atomic_sub_fetch(waiters_of(frame->object), 1, __ATOMIC_RELAXED);
	if (!(is_wait && is_context) && frames_must_log(thread, now))
		frames_log_context(thread, now);
	if (is_wait)
		thread_log(thread, (struct arena_log_entry){ .kind = frame_wait_kind(frame),
							     .is_context = is_context,
							     .site = cell_at(frame->cell)->site,
							     .start = frame->start,
							     .end = now,
							     .object = frame->object });
}

static bool may_heat_up(const struct arena_frame *frame)
{
	const struct slot *slot = slot_of(frame);

	return (frame->flags & (FRAME_WHOLE | FRAME_WAIT)) == FRAME_WHOLE &&
	       slot->role < ROLE_WAIT && slot_mode(slot) == SLOT_TIMED && !is_exact();
}

static void end_timed(struct arena_thread *thread, struct arena_frame *frame, uint64_t now)
{
	if (UNLIKELY(frame->flags & FRAME_PROVISIONAL))
		settle(thread, frame);
	now &= ~1ULL;
	frames_end_context(thread, frame, now);
	if (UNLIKELY(frame->flags & FRAME_TRACED))
		trace_leave(thread, frame, now);
	if (UNLIKELY(frame->flags & FRAME_VOID))
		return;
	frames_add_call(thread, frame, now);
	if (may_heat_up(frame))
		heat_note_call(slot_of(frame), now - frame->start, now);
}

static void pop(void)
{
	struct arena_frame *frame = local.top;

	frame->sp = 0;
	local.top = frame - 1;
}

/* When an untimed call was left is unknown, so it earns nothing. */
static void abandon(struct arena_thread *thread, uint64_t now)
{
	if (local.top->sp && frame_is_timed(local.top)) {
		end_timed(thread, local.top, now);
		thread->abandoned = true;
	}
	pop();
}

static void end_top(struct arena_thread *thread, uint64_t now)
{
	struct arena_frame *frame = local.top;

	if (!frame_is_timed(frame) && promotion_time(frame, now) != now)
		frames_promote(thread, now);
	if (frame_is_timed(frame)) {
		uint64_t since = thread->since;

		end_timed(thread, frame, now);
		capture_call(thread, frame, since, now);
	} else if (!frame_is_watched(frame)) {
		end_probe(thread, frame, now, frame->weight);
	}
	pop();
}

static bool is_long_chain(uintptr_t sp)
{
	for (int i = 0; i < MAX_TAIL_CALLS; i++)
		if (local.top[-i].sp != sp)
			return false;
	return true;
}

void frames_drop_stale(struct arena_thread *thread, uintptr_t sp, bool jumped)
{
	uint64_t lowest = height(thread, sp) + !jumped;

	while (UNLIKELY(height(thread, local.top->sp) < lowest))
		abandon(thread, arch_clock());
	if (UNLIKELY(jumped) && is_long_chain(sp))
		end_top(thread, arch_clock());
}

struct arena_frame *frames_next(struct arena_thread *thread)
{
	if (UNLIKELY(local.top[1].sp == FRAME_CEILING) && !thread_grow_frames(thread))
		return NULL;
	return local.top + 1;
}

static void consult_parent(struct arena_thread *thread, struct arena_frame *frame)
{
	if (!frame_is_timed(local.top))
		frames_promote(thread, arch_clock());
	else if (local.top->flags & FRAME_PROVISIONAL)
		settle(thread, local.top);
	if (local.top->flags & FRAME_TRACED)
		trace_enter(thread, frame);
}

void frames_push_timed(struct arena_thread *thread, struct arena_frame *frame, uintptr_t sp)
{
	if (UNLIKELY(!frame_is_timed(local.top) ||
		     (local.top->flags & (FRAME_PROVISIONAL | FRAME_TRACED))))
		consult_parent(thread, frame);
	frame->flags |= FRAME_WHOLE;
	if (thread->active[frame->edge % ACTIVE_BUCKETS] &&
	    is_recursive(thread, frame, frame->edge))
		frame->flags |= FRAME_NESTED;
	start_timing(thread, frame, arch_clock());
	frame->sp = sp;
	local.top = frame;
}

void frames_cut(struct arena_thread *thread)
{
	uint64_t now = arch_clock() & ~1ULL;

	if (!frame_is_timed(local.top))
		frames_promote(thread, now);
	frames_switch_context(thread, thread->context, now);
}

void frames_move_root(struct arena_thread *thread, uintptr_t code, uint64_t now)
{
	const struct arena_cell *root = thread_root_cell(thread, code);

	if (!root)
		return;
	local.top->cell = store_offset(root);
	frames_switch_context(thread, local.top->cell, now & ~1ULL);
}

void frames_push_probe(struct arena_thread *thread, struct arena_frame *frame, uintptr_t sp)
{
	if (is_recursive(thread, frame, frame->edge))
		frame->flags |= FRAME_NESTED;
	frames_charge(thread, arena->costs.probe);
	frame->overhead = thread->overhead;
	frame->start = arch_clock() & ~1ULL; /* arch_probe_entry() may improve on it */
	frame->sp = sp;
	local.top = frame;
}

bool frames_return(struct arena_thread *thread, uintptr_t sp, uint64_t now)
{
	uint64_t level = height(thread, sp);

	while (UNLIKELY(height(thread, local.top->sp) < level))
		abandon(thread, now);
	if (UNLIKELY(local.top->sp != sp))
		return false;
	do
		end_top(thread, now);
	while (local.top->sp == sp);
	return true;
}
