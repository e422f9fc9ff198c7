#include "sampler/stacks/blocked.h"

#include <errno.h>

#include "lib/base/util.h"
#include "lib/runtimes/runtimes.h"
#include "lib/unwind/unwind.h"
#include "sampler/arena/time_namespace.h"
#include "sampler/threads/task.h"

/* A call that lasts this long may never return, and then the shim would not capture it. */
#define LONG_WAIT_NS (20 * NS_PER_MS)

/* After each drain. A look takes some tens of microseconds. */
#define SHORT_LOOKS 4
#define LONG_LOOKS 16

#define REFUSED_NS (10 * NS_PER_S) /* the kernel may log each refusal */

/* 0 if the task is not known to be blocked. */
static int64_t blocked_since(struct task *task, struct run *run, bool *is_in_call)
{
	if (run->has_perf && (!task->off_ns || task->preempted))
		return 0;

	struct arena_frame top = task->block ? block_top_frame(task->block, run)
					     : (struct arena_frame){ .sp = FRAME_FLOOR };

	*is_in_call = top.sp != FRAME_FLOOR;
	if (run->has_perf)
		return task->off_ns;
	return frame_is_timed(&top) && (top.flags & FRAME_WAIT)
		       ? timebase_ns_at(run->time, top.start)
		       : 0;
}

static bool is_due(struct blocked_ration *ration, bool is_long, int64_t now_ns)
{
	if (ration->round_ns != now_ns)
		ration->looks[false] = ration->looks[true] = 0;
	ration->round_ns = now_ns;
	return now_ns >= ration->refused_until_ns &&
	       ration->looks[is_long]++ < (is_long ? LONG_LOOKS : SHORT_LOOKS);
}

void blocked_look(struct task *task, struct run *run)
{
	struct blocked_stack *look = &task->blocked;
	int64_t now_ns = run->time->latest.ns;
	bool is_in_call = false;
	int64_t since_ns =
		run->unwinder && !run->paused ? blocked_since(task, run, &is_in_call) : 0;
	bool is_long = now_ns - since_ns >= LONG_WAIT_NS;
	uint64_t sp, pc;

	/* Without perf, a wait's start in nanoseconds moves a little as the clocks are compared. */
	if (!since_ns || (look->since_ns && look->from_ns >= since_ns) ||
	    (is_in_call && !is_long) || !is_due(&run->blocked_ration, is_long, now_ns))
		return;
	blocked_hand_over(task, run);
	*look = (struct blocked_stack){ .since_ns = since_ns,
					.from_ns = time_namespace_kernel_ns() };

	int rc = peek_place(task->record.pid, task->record.tid, &sp, &pc);

	if (rc == -EPERM || rc == -EACCES)
		run->blocked_ration.refused_until_ns = now_ns + REFUSED_NS;
	if (rc < 0)
		return;

	struct perf_sample found =
		unwinder_read_blocked(run->unwinder, task->record.pid, task->record.tid, sp, pc);

	if (!found.frames)
		return;
	runtimes_add_frames(run->runtimes, &found);
	look->chain = memcpy(mem_resize(NULL, found.frames, sizeof(*found.chain)), found.chain,
			     found.frames * sizeof(*found.chain));
	look->frames = found.frames;
	look->reach = found.reach;
	look->to_ns = time_namespace_kernel_ns();
}

void blocked_hand_over(struct task *task, struct run *run)
{
	struct blocked_stack *look = &task->blocked;

	if (!look->chain)
		return;
	*vec_add(&run->wait_stacks.looks) =
		(struct found_stack){ .thread = task->record.id,
				      .start_ns = look->from_ns,
				      .end_ns = look->to_ns,
				      .stack = stacks_intern(run, task->record.pid, look->chain,
							     look->frames, 0,
							     reach_of(look->reach)) };
	free(TAKE(look->chain));
}
