#include "sampler/stacks/blocked.h"

#include <errno.h>
#include <math.h>

#include "lib/base/util.h"
#include "lib/runtimes/runtimes.h"
#include "lib/unwind/unwind.h"
#include "sampler/arena/time_namespace.h"
#include "sampler/threads/task.h"

/* After each drain. A look takes some tens of microseconds. */
#define SHORT_LOOKS 4 /* on average */
#define LONG_LOOKS 16

#define REFUSED_NS (10 * NS_PER_S) /* the kernel may log each refusal */

/* 0 if the task is not known to be blocked. */
static int64_t blocked_since(struct task *task, struct run *run, bool *is_in_call)
{
	if (run->paused || (run->has_perf && (!task->off_ns || task->preempted)))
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

/* Without perf, a wait's start in nanoseconds moves a little as the clocks are compared. */
static bool has_looked(const struct blocked_look *look, int64_t since_ns)
{
	return look->since_ns && look->peek.from_ns >= since_ns;
}

static void follow_round(struct blocked_ration *ration, int64_t now_ns)
{
	if (ration->round_ns == now_ns)
		return;
	ration->round_length_ns = now_ns - ration->round_ns;
	ration->round_ns = now_ns;
	ration->asked_before = ration->asked;
	ration->asked = ration->long_looks = 0;
}

/* Short waits are drawn by lot, or the first threads would take every look. */
static double chance_of_look(struct blocked_ration *ration, bool is_long)
{
	if (is_long)
		return ration->long_looks++ < LONG_LOOKS;
	ration->asked++;
	return fmin(1, SHORT_LOOKS / fmax(ration->asked, ration->asked_before));
}

static void forget(struct blocked_look *look)
{
	free(look->chain);
	*look = (struct blocked_look){ 0 };
}

static void read_stack(struct blocked_look *look, const struct task *task, struct run *run)
{
	const struct system_call *call = &look->peek.call;
	struct perf_sample found = unwinder_read_blocked(run->unwinder, task->record.pid,
							 task->record.tid, call->sp, call->pc);

	if (!found.frames)
		return;
	if (run->attached_ns && !task->block)
		look->site = waiting_call_find(run, task, &found, &look->peek);
	runtimes_add_frames(run->runtimes, &found);
	look->chain = memcpy(mem_resize(NULL, found.frames, sizeof(*found.chain)), found.chain,
			     found.frames * sizeof(*found.chain));
	look->frames = found.frames;
	look->reach = found.reach;
}

static void offer(struct task *task, struct run *run)
{
	struct blocked_look *look = &task->blocked.last;

	if (!look->chain || look->offered)
		return;
	look->offered = true;
	*vec_add(&run->wait_stacks.looks) =
		(struct found_stack){ .thread = task->record.id,
				      .start_ns = look->peek.from_ns,
				      .end_ns = look->peek.to_ns,
				      .stack = blocked_stack(look, task, run) };
}

void blocked_look(struct task *task, struct run *run)
{
	struct blocked_ration *ration = &run->blocked_ration;
	struct blocked_look *look = &task->blocked.last;
	int64_t now_ns = run->time->latest.ns;
	bool is_in_call = false;
	int64_t since_ns = blocked_since(task, run, &is_in_call);
	bool is_long = now_ns - since_ns >= LONG_WAIT_NS;

	follow_round(ration, now_ns);
	if (!since_ns || has_looked(look, since_ns) || now_ns < ration->refused_until_ns ||
	    (!is_long && (is_in_call || !run->unwinder)))
		return;

	double chance = since_ns == run->attached_ns ? 1 : chance_of_look(ration, is_long);

	if (drand48() >= chance)
		return;
	offer(task, run);
	forget(look);
	look->since_ns = since_ns;
	look->chance = chance;

	int rc = peek_read(&run->peeker, &run->labels, task->record.pid, task->record.tid,
			   &look->peek);

	if (rc == -EPERM || rc == -EACCES)
		ration->refused_until_ns = now_ns + REFUSED_NS;
	look->woken = rc == -EAGAIN;
	if (rc < 0)
		return;
	if (run->unwinder)
		read_stack(look, task, run);
	look->peek.to_ns = time_namespace_kernel_ns();
}

struct blocked_look *blocked_long_wait(struct task *task, struct run *run)
{
	struct blocked_look *look = &task->blocked.last;
	int64_t now_ns = run->time->latest.ns, since_ns = blocked_since(task, run, &(bool){ 0 });

	if (!since_ns || now_ns - since_ns < LONG_WAIT_NS)
		return NULL;
	if (!has_looked(look, since_ns) && now_ns < run->blocked_ration.refused_until_ns) {
		offer(task, run);
		forget(look);
		look->peek.from_ns = look->since_ns = since_ns;
	}
	return has_looked(look, since_ns) && !(look->woken && run->has_perf) ? look : NULL;
}

struct blocked_look *blocked_find(struct task *task, int64_t until_ns, bool ended)
{
	struct blocked_look *look = &task->blocked.last, *lent = &task->blocked.lent;

	if (task->preempted)
		return NULL;
	if (look->peek.to_ns && look->peek.from_ns >= task->off_ns &&
	    (!ended || look->peek.to_ns <= until_ns))
		return look;

	bool was_short = until_ns - task->off_ns < LONG_WAIT_NS ||
			 (look->woken && look->since_ns == task->off_ns);

	return lent->chain && !task->block && was_short ? lent : NULL;
}

int64_t blocked_stack(struct blocked_look *look, const struct task *task, struct run *run)
{
	if (look->chain && !look->stack)
		look->stack = stacks_intern(run, task->record.pid, look->chain, look->frames, 0,
					    reach_of(look->reach));
	return look->stack;
}

/* The likelier a wait was to be seen, the less of the time that is missed is in ones like it. */
static void lend(struct task *task, const struct run *run, int64_t duration_ns)
{
	struct blocked_look *look = &task->blocked.last, *lent = &task->blocked.lent;
	double seen = look->chance *
		      fmin(1, (double)duration_ns / (double)run->blocked_ration.round_length_ns);

	if (!look->chain || duration_ns >= LONG_WAIT_NS || (lent->chain && drand48() < seen))
		return;
	SWAP(*look, *lent);
	forget(look);
	lent->stack = 0;
	lent->reach = lent->reach == STACK_ROOTED ? STACK_STITCHED : lent->reach;
}

void blocked_hand_over(struct task *task, struct run *run, int64_t end_ns)
{
	offer(task, run);
	if (task->off_ns && !task->block && blocked_find(task, end_ns, true) == &task->blocked.last)
		lend(task, run, end_ns - task->off_ns);
}

void blocked_end_epoch(struct blocked *blocked)
{
	blocked->last.stack = blocked->lent.stack = 0;
}

void blocked_forget(struct blocked *blocked)
{
	forget(&blocked->last);
	forget(&blocked->lent);
}
