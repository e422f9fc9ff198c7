#include "sampler/threads/holders.h"

#include <sys/uio.h>

#include "lib/base/util.h"
#include "sampler/threads/task.h"
#include "sampler/threads/tasks.h"

#define LONG_WAIT_NS (20 * NS_PER_MS)
#define LOOKS_MAX 256 /* in an epoch; the others have their turn later */
#define LOOK_GAP_NS NS_PER_S

/* The lock may have changed hands since the shim looked. Not every process may be read, though. */
static int32_t owner_of(const struct task *task, const struct arena_frame *frame)
{
	int32_t tid;
	struct iovec here = { &tid, sizeof(tid) };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec there = { (void *)(frame->object + frame->holder_at), sizeof(tid) };

	if (process_vm_readv((pid_t)task->record.tid, &here, 1, &there, 1, 0) != sizeof(tid))
		return frame->holder;
	return tid;
}

/* Ids are those of the waiter's namespace. A lock in shared memory may be another process's. */
static const struct task *find_holder(struct tasks *tasks, const struct task *waiter, int32_t tid,
				      uint64_t self)
{
	const struct task *found = NULL;

	for (const struct task *task = tasks_first(tasks); task; task = task->hh.next) {
		const struct arena_thread *shared = task->block ? task->block->shared : NULL;
		bool sibling = task->record.pid == waiter->record.pid;

		if (!shared || !(tid ? shared->tid == tid : sibling && shared->self == self))
			continue;
		if (sibling)
			return task;
		found = task;
	}
	return found;
}

/* Returns whether it had to look. */
static bool look_at(struct run *run, struct tasks *tasks, struct task *task, int64_t now_ns)
{
	struct arena_frame frame = block_top_frame(task->block, run);
	struct sighting *last = &task->sighting;
	int64_t start_ns = timebase_ns_at(run->time, frame.start);
	bool known = last->start == frame.start;

	if (!frame_is_timed(&frame) || !(frame.flags & FRAME_WAIT) || !frame.holder_at ||
	    now_ns - start_ns < LONG_WAIT_NS || (known && now_ns - last->time_ns < LOOK_GAP_NS))
		return false;
	bool joins = frame.holder_at == HOLDER_IS_OBJECT;
	int32_t tid = joins ? 0 : owner_of(task, &frame);
	const struct task *holder =
		tid || joins ? find_holder(tasks, task, tid, frame.object) : NULL;

	*last = (struct sighting){ frame.start, now_ns };
	RUN_PUT(run, RECORD_HELD, held, .thread = task->record.id,
		.site = task_context(task, run, now_ns), .start_ns = start_ns,
		.object = (int64_t)frame.object, .holder = holder ? holder->record.id : 0,
		.holder_tid = tid);
	return true;
}

void holders_write(struct run *run, struct tasks *tasks, int64_t now_ns)
{
	size_t looks = 0;

	for (struct task *task = tasks_first(tasks); task && looks < LOOKS_MAX;
	     task = task->hh.next)
		if (task->block)
			looks += look_at(run, tasks, task, now_ns);
}
