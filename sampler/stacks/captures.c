#include "sampler/stacks/captures.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/runtimes/runtimes.h"
#include "lib/unwind/unwind.h"
#include "sampler/output/pausing.h"
#include "sampler/perf/events.h"
#include "sampler/stacks/interpreted.h"
#include "sampler/stacks/notices.h"
#include "sampler/threads/task.h"
#include "sampler/threads/tasks.h"

/* A capture takes the program a microsecond or two, so this bounds their cost. */
#define PERIOD_NS NS_PER_MS

#define COLLECTED_MAX (16UL * CAPTURES_MAX) /* the program could make the list a circle */

_Static_assert(CAPTURE_FP == UNWIND_FP && CAPTURE_SP == UNWIND_SP && CAPTURE_PC == UNWIND_PC, "");

struct pending {
	int64_t time_ns;
	struct arena_capture *shared;
};

struct captures {
	struct run *run;
	struct tasks *tasks;
	struct notices notices;
	VEC(struct pending) pending; /* the earliest last */
	uint64_t ticks;
};

void captures_configure(struct run *run, unsigned timer_hz)
{
	run->wait_stacks.period_ns = PERIOD_NS;
	run->arena->captures.period = run->unwinder ? timebase_cycles_in(run->time, PERIOD_NS) : 0;
	run->arena->captures.timer_ns = timer_hz ? NS_PER_S / timer_hz : 0;
}

struct captures *captures_new(struct run *run, struct tasks *tasks)
{
	struct captures *captures = NEW(struct captures);

	captures->run = run;
	captures->tasks = tasks;
	return captures;
}

static int later(const void *a, const void *b)
{
	return COMPARE(((const struct pending *)b)->time_ns, ((const struct pending *)a)->time_ns);
}

void captures_collect(struct captures *captures)
{
	struct run *run = captures->run;
	uint32_t next = __atomic_exchange_n(&run->arena->captures.newest, 0, __ATOMIC_ACQUIRE);
	struct arena_capture *shared;

	for (; (shared = arena_at(run->arena, next, CAPTURE_BYTES)) &&
	       captures->pending.n < COLLECTED_MAX;
	     next = shared->next)
		*vec_add(&captures->pending) =
			(struct pending){ timebase_ns_at(run->time, shared->time), shared };
	vec_sort(&captures->pending, later);
	notices_collect(&captures->notices, run, captures->tasks);
	interpreted_collect(run);
}

static struct task *find_owner(struct captures *captures, uint32_t block, int64_t time_ns)
{
	const struct arena_thread *shared = arena_at(captures->run->arena, block, sizeof(*shared));
	struct task *task = shared ? tasks_find(captures->tasks, shared->tid, time_ns) : NULL;

	if (!shared || (task && task->block && task->block->shared == shared))
		return task;
	/* Without perf, or in a PID namespace, the shim's id is not the task's key. */
	for (task = tasks_first(captures->tasks); task; task = task->hh.next)
		if (task->block && task->block->shared == shared)
			break;
	return task;
}

/* `capture` is a copy of the start of `shared`, which the program could still change. */
static struct perf_item make_sample(struct run *run, const struct task *task,
				    const struct arena_capture *capture,
				    const struct pending *pending)
{
	uint64_t present = capture->present & UNWIND_REGISTERS;
	struct perf_item item = { .kind = PERF_KIND_SAMPLE,
				  .pid = task->record.pid,
				  .tid = task->record.tid,
				  .cpu = PERF_UNKNOWN,
				  .time = pending->time_ns,
				  .event = EVENTS_CLOCK,
				  .sample.period = capture->period_ns };

	item.sample.ip =
		capture->registers[__builtin_popcountll(present & ((1ULL << UNWIND_PC) - 1))];
	if (!run->has_perf)
		notices_cover(run, item.pid, item.sample.ip);
	if (!run->unwinder)
		return item;
	item.sample.registers = capture->registers;
	item.sample.stack = pending->shared->stack;
	item.sample.stack_size = MIN(capture->size, CAPTURE_STACK_MAX);
	unwinder_add_chain(run->unwinder, &item, present);
	runtimes_add_frames(run->runtimes, &item.sample);
	return item;
}

/* The chain begins at the call's return address, so the function's own address goes before it. */
static void take_call(struct run *run, const struct task *task, const struct arena_capture *capture,
		      const struct pending *pending)
{
	struct found_stack found = { .thread = task->record.id,
				     .site = catalog_site(run->catalog, capture->site),
				     .start_ns = timebase_ns_at(run->time, capture->start),
				     .end_ns = pending->time_ns,
				     .is_drawn = capture->flags & CAPTURE_DRAWN };
	uint64_t chain[1 + UNWIND_FRAMES_MAX + RUNTIMES_GROWTH];

	/* I/O that did not block is no fair example of that which did. */
	bool must_block = !(capture->flags & CAPTURE_WAIT) ||
			  (run->has_perf && found.is_drawn &&
			   catalog_wait_kind(run->catalog, found.site) == WAIT_IO);

	if (!run->unwinder || (must_block && task->woken_ns < found.start_ns))
		return;

	struct perf_sample sample = make_sample(run, task, capture, pending).sample;
	size_t frames = 0;

	if (!sample.frames || sample.chain[0] == sample.ip || !found.site)
		return;
	chain[frames++] = capture->callee ?: sample.chain[0] - 1;
	for (size_t i = !capture->callee; i < sample.frames; i++)
		chain[frames++] = sample.chain[i];
	found.stack =
		stacks_intern(run, task->record.pid, chain, frames, 0, reach_of(sample.reach));
	if (capture->flags & CAPTURE_SHORT)
		found.lent = stacks_intern(run, task->record.pid, chain, frames, 0,
					   sample.reach == STACK_CUT ? REACH_CUT : REACH_STITCHED);
	*vec_add(&run->wait_stacks.calls) = found;
}

static void take_origin(struct run *run, const struct task *task,
			const struct arena_capture *capture, const struct pending *pending)
{
	struct perf_sample sample = make_sample(run, task, capture, pending).sample;
	uint64_t chain[UNWIND_FRAMES_MAX + RUNTIMES_GROWTH];
	uint32_t pid = task->record.pid;

	if (!sample.frames || sample.chain[0] == sample.ip)
		return;
	memcpy(chain, sample.chain, sample.frames * sizeof(*chain));
	chain[0]--; /* it is a return address too */
	operations_note_stack(
		run, (uint32_t)capture->start,
		stacks_intern(run, pid, chain, sample.frames, 0, reach_of(sample.reach)),
		stacks_intern(run, pid, chain, sample.frames, 0,
			      sample.reach == STACK_CUT ? REACH_CUT : REACH_STITCHED));
}

static void take_capture(struct captures *captures, const struct pending *pending)
{
	struct run *run = captures->run;
	struct arena_capture capture = *pending->shared;
	struct task *task = find_owner(captures, capture.thread, pending->time_ns);

	if (!task || !pausing_covers(run, pending->time_ns))
		return;
	if (capture.flags & CAPTURE_ORIGIN) {
		take_origin(run, task, &capture, pending);
	} else if (!(capture.flags & CAPTURE_TICK)) {
		take_call(run, task, &capture, pending);
	} else if (!run->has_perf) {
		struct perf_item item = make_sample(run, task, &capture, pending);

		task_sample(task, run, &item);
		captures->ticks++;
	}
}

void captures_catch_up(struct captures *captures, int64_t time_ns)
{
	struct run *run = captures->run;

	while (captures->pending.n &&
	       captures->pending.at[captures->pending.n - 1].time_ns <= time_ns) {
		struct pending pending = captures->pending.at[--captures->pending.n];
		uint64_t size = __atomic_load_n(&pending.shared->size, __ATOMIC_RELAXED);

		notices_catch_up(&captures->notices, run, pending.time_ns);
		take_capture(captures, &pending);
		/* Every process of the recording can read the arena. */
		memset(pending.shared->stack, 0, MIN(size, CAPTURE_STACK_MAX));
		arena_release(run->arena, pending.shared, BLOCK_CAPTURE);
		__atomic_sub_fetch(&run->arena->captures.unread, 1, __ATOMIC_RELAXED);
	}
	notices_catch_up(&captures->notices, run, time_ns);
}

static void note_gaps(struct run *run)
{
	static const char *const reasons[TIMER_GAPS] = {
		[GAP_REFUSED] = "a thread could not have a timer; raise ulimit -i",
		[GAP_SANDBOX] = "the timers stop when a program sets a seccomp filter, or forbids "
				"the clock",
		[GAP_SANITIZER] = "a program with a sanitizer gets no timers",
		[GAP_SIGNAL_TAKEN] = "the timers stop when a program cancels a thread, or makes a "
				     "SIGEV_THREAD timer",
		[GAP_SIGNAL_STACK] =
			"the timers stop when a program's signal stack is too small to share",
	};
	const struct arena_captures *shared = &run->arena->captures;

	for (size_t gap = 0; gap < TIMER_GAPS; gap++)
		if (shared->gaps >> gap & 1)
			notes_add(run->notes, NOTE_WARNING, "samples are missing: %s",
				  reasons[gap]);
	if (shared->ticks_missed)
		notes_add(run->notes, NOTE_WARNING,
			  "%ju samples are missing: the recorder fell behind; lower -F",
			  (uintmax_t)shared->ticks_missed);
}

uint64_t captures_finish(struct captures *captures)
{
	uint64_t ticks = captures->ticks;

	note_gaps(captures->run);
	notices_free(&captures->notices);
	vec_free(&captures->pending);
	free(captures);
	return ticks;
}
