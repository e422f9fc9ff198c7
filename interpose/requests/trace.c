#include "interpose/requests/trace.h"

#include "interpose/requests/focus.h"
#include "interpose/requests/interest.h"
#include "interpose/timing/heat.h"

#define MAX_OPEN_CALLS 64 /* logged at a mark */

static uint32_t site_of(const struct arena_frame *frame)
{
	return ((const struct arena_cell *)store_at(frame->cell))->site;
}

static void log_call(struct arena_thread *thread, const struct arena_frame *frame,
		     enum log_kind kind, uint64_t now)
{
	uint64_t overhead = thread->overhead - frame->overhead;
	uint64_t depth = frame - (const struct arena_frame *)store_at(thread->frames);

	overhead = (int64_t)overhead < 0 ? 0 : overhead > UINT32_MAX ? UINT32_MAX : overhead;
	depth = depth > UINT16_MAX ? UINT16_MAX : depth;
	thread_log(thread, (struct arena_log_entry){ .kind = kind,
						     .site = site_of(frame),
						     .start = frame->start,
						     .end = now,
						     .object = overhead << 32 | depth << 16 |
							       frame->flags });
}

static void log_counts(struct arena_thread *thread, uint64_t counts[3])
{
	thread_log(thread, (struct arena_log_entry){ .kind = LOG_HOT,
						     .start = counts[0],
						     .end = counts[1],
						     .object = counts[2] });
	counts[1] = counts[2] = 0;
}

void trace_log_hot_calls(struct arena_thread *thread)
{
	uint64_t counts[3] = { 0 };
	size_t held = 0;

	if (UNLIKELY(!thread->trace.hot_logged))
		thread->trace.hot_logged = store_take(BLOCK_PAGE);
	if (UNLIKELY(!thread->trace.hot_logged))
		return;
	uint32_t *logged = store_at(thread->trace.hot_logged);

	for (size_t word = 0; word < COUNT_OF(thread->hot_used); word++) {
		for (uint64_t used = thread->hot_used[word]; used; used &= used - 1) {
			size_t number = 64 * word + __builtin_ctzll(used);
			const struct arena_hot *hot = &thread->hot[number];
			uint32_t calls = (uint32_t)hot_count(hot) - logged[number];

			if (!calls)
				continue;
			logged[number] += calls;
			thread->trace.overhead_base -= calls * heat_cost(number) / COST_SCALE;
			if (thread->trace.focused)
				focus_note_hot(thread, number, calls);
			counts[held++] = (uint64_t)hot->site << 32 | calls;
			if (held == COUNT_OF(counts)) {
				log_counts(thread, counts);
				held = 0;
			}
		}
	}
	if (held)
		log_counts(thread, counts);
}

/* Down to the first that has lasted since the mark before. */
static void log_open_calls(struct arena_thread *thread, const struct arena_frame *frame,
			   uint64_t now)
{
	for (int i = 0; i < MAX_OPEN_CALLS; i++, frame--) {
		log_call(thread, frame, LOG_OPEN_CALL, now);
		if (frame->sp == FRAME_FLOOR || frame->start <= thread->trace.marked)
			break;
	}
}

static void log_overhead(struct arena_thread *thread)
{
	int64_t spent = thread->overhead - thread->trace.overhead_base;

	thread->trace.overhead_base = thread->overhead;
	if (spent > 0)
		thread_log(thread,
			   (struct arena_log_entry){ .kind = LOG_OVERHEAD, .start = spent });
}

void trace_mark(struct arena_thread *thread, const struct arena_frame *top, enum mark mark,
		uint64_t id, uint64_t now)
{
	struct arena_trace *trace = &thread->trace;
	bool of_request = mark < MARK_FOCUS_BEGIN;

	trace_log_hot_calls(thread);
	now = now ? now : arch_clock() & ~1ULL;
	if (of_request && mark != MARK_BEGIN)
		log_open_calls(thread, top, now);
	if (of_request) {
		log_overhead(thread);
		trace->marked = now;
	}
	trace->iterations += mark_ends_iteration(mark);
	thread_log(thread,
		   (struct arena_log_entry){ .kind = LOG_MARK,
					     .site = trace->iterations,
					     .start = (uint64_t)thread->log_dropped << 32 | mark,
					     .end = now,
					     .object = id });
}

/* A span that is under way goes on, unless its thread has been back to its event loop. */
static void begin_span(struct arena_thread *thread, const struct arena_frame *top, uint64_t now)
{
	if (thread->trace.state == REQUEST_OPEN)
		return;
	thread->trace.state = REQUEST_OPEN;
	trace_mark(thread, top, MARK_BEGIN, 0, now);
}

static void end_span(struct arena_thread *thread, const struct arena_frame *top, uint64_t now)
{
	thread->trace.state = REQUEST_NONE;
	trace_mark(thread, top, MARK_END, 0, now);
}

static void note_poll(struct arena_trace *trace, uint32_t site)
{
	if (trace->state == REQUEST_NONE)
		trace->loop_site = site;
	else if (trace->loop_site == site || !trace->loop_site)
		trace->state = REQUEST_LAPSED;
}

void trace_enter(struct arena_thread *thread, struct arena_frame *frame)
{
	unsigned interest = interest_in(frame->edge);

	frame->flags |= FRAME_TRACED;
	if ((interest & INTEREST_REQUEST) && thread->trace.state == REQUEST_NONE) {
		frame->flags |= FRAME_REQUEST;
		begin_span(thread, frame - 1, 0);
	}
	if ((interest & INTEREST_POLL) && !(arena->settings.flags & ARENA_WHOLE_REQUESTS))
		note_poll(&thread->trace, site_of(frame));
	if ((interest & INTEREST_FIRST) && !(frame->flags & FRAME_WAIT))
		begin_span(thread, frame - 1, 0);
	if ((interest & INTEREST_FOCUS) || thread->trace.focused)
		focus_enter(thread, frame, interest);
}

void trace_result(struct arena_thread *thread, const struct arena_frame *frame, uintptr_t result)
{
	if (thread->trace.focused)
		focus_returning(thread, frame);
	thread->trace.got_nothing =
		slots[frame->slot % MAX_SLOTS].wait == ARENA_WAIT_IO && (int)result <= 0;
}

void trace_leave(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now)
{
	struct arena_trace *trace = &thread->trace;
	unsigned interest = interest_in(frame->edge);

	log_call(thread, frame, LOG_CALL, now);
	if (frame->flags & FRAME_FOCUS)
		focus_leave(thread, frame, now);
	if ((frame->flags & FRAME_REQUEST) ||
	    ((interest & INTEREST_LAST) && trace->state != REQUEST_NONE))
		end_span(thread, frame - 1, now);
	/* The wait for a request is no part of it. */
	if ((interest & INTEREST_FIRST) && (frame->flags & FRAME_WAIT) && !trace->got_nothing)
		begin_span(thread, frame - 1, now);
	if ((interest & INTEREST_PROGRESS) && !(frame->flags & FRAME_NESTED))
		trace_mark(thread, frame - 1, MARK_PROGRESS, site_of(frame), now);
}
