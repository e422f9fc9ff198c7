#include "sampler/threads/holders.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/unwind/process.h"
#include "sampler/threads/task.h"
#include "sampler/threads/tasks.h"

#define LOOKS_MAX 256 /* for holders, in an epoch; the others have their turn later */

/* 0 if it cannot be read. */
static int32_t id_at(const struct task *task, uint64_t address)
{
	int32_t tid;

	return process_read(task->record.tid, address, &tid, sizeof(tid)) == sizeof(tid) ? tid : 0;
}

static bool is_known_as(struct task *task, int32_t tid)
{
	return task->block ? task->block->shared->tid == tid : task_inner_tid(task) == tid;
}

/* Ids are those of the waiter's namespace. A lock in shared memory may be another process's. */
static const struct task *find_holder(struct tasks *tasks, const struct task *waiter, int32_t tid,
				      uint64_t self)
{
	const struct task *found = NULL;

	for (struct task *task = tasks_first(tasks); task; task = task->hh.next) {
		bool sibling = task->record.pid == waiter->record.pid;

		if (!(tid ? is_known_as(task, tid)
			  : sibling && task->block && task->block->shared->self == self))
			continue;
		if (sibling || task->parent_pid == waiter->record.pid)
			return task;
		found = task;
	}
	return found;
}

/* The lock may have changed hands since the shim looked. Not every process may be read, though. */
static void ask_shim(struct record_held *held, const struct task *task,
		     const struct arena_frame *frame)
{
	held->object = (int64_t)frame->object;
	if (frame->holder_at != HOLDER_IS_OBJECT)
		held->holder_tid = id_at(task, frame->object + frame->holder_at) ?: frame->holder;
}

/* Glibc's rwlock has two futexes side by side, of which only the first is aligned as it is. */
static uint64_t rwlock_around(uint64_t futex)
{
	return (futex & ~(_Alignof(pthread_rwlock_t) - 1)) -
	       offsetof(pthread_rwlock_t, __data.__wrphase_futex);
}

/* Without a shim, the system call's arguments lead to the holder. False if there can be none. */
static bool ask_kernel(struct record_held *held, const struct task *task, const struct run *run,
		       const struct system_call *call)
{
	const uint64_t *arguments = call->arguments;
	bool is_futex = call->number == SYS_futex;
	enum wait_kind kind = is_futex ? catalog_wait_kind(run->catalog, held->site) : WAIT_NONE;
	bool is_rwlock = strstr(catalog_symbol(run->catalog, held->site), "rwlock");

	held->object = is_futex ? (int64_t)arguments[0] : 0;
	if (call->number == SYS_wait4 && (int32_t)arguments[0] > 0) {
		held->holder_tid = (int32_t)arguments[0];
	} else if (kind == WAIT_LOCK && !is_rwlock) {
		held->holder_tid =
			id_at(task, arguments[0] + offsetof(pthread_mutex_t, __data.__owner));
	} else if (kind == WAIT_LOCK) {
		held->object = (int64_t)rwlock_around(arguments[0]);
		held->holder_tid =
			id_at(task, held->object + offsetof(pthread_rwlock_t, __data.__cur_writer));
	} else if (kind == WAIT_JOIN) {
		held->holder_tid = (int32_t)arguments[2]; /* the kernel clears the id at its end */
	}
	return held->holder_tid;
}

/* On a futex of its process's own, with no time limit. */
static bool needs_sibling(const struct system_call *call)
{
	return call->number == SYS_futex && (call->arguments[1] & FUTEX_PRIVATE_FLAG) &&
	       !call->arguments[3];
}

static void add_look(struct record_held *held, struct blocked_look *look, const struct task *task,
		     struct run *run)
{
	held->stack = blocked_stack(look, task, run);
	held->kind = look->peek.found.kind == WAIT_UNKNOWN ? WAIT_NONE : look->peek.found.kind;
	held->name = look->peek.found.name;
	held->flags |= needs_sibling(&look->peek.call) ? HELD_NEEDS_SIBLING : 0;
}

/* Returns whether it had to look for a holder. */
static bool look_at(struct run *run, struct tasks *tasks, struct task *task, int64_t now_ns)
{
	struct arena_frame frame =
		task->block ? block_top_frame(task->block, run) : (struct arena_frame){ 0 };
	struct blocked_look *look = blocked_long_wait(task, run);
	struct record_held held = { .thread = task->record.id };
	bool shim_knows = task->block && frame_is_timed(&frame) && (frame.flags & FRAME_WAIT) &&
			  frame.holder_at &&
			  now_ns - timebase_ns_at(run->time, frame.start) >= LONG_WAIT_NS;
	struct sighting sighting = { shim_knows ? frame.start : 0, look ? look->since_ns : 0,
				     .time_ns = now_ns };
	struct sighting *last = &task->sighting;

	if ((!shim_knows && !look) ||
	    (last->start == sighting.start && last->since_ns == sighting.since_ns &&
	     now_ns - last->time_ns < HELD_GAP_NS))
		return false;
	/* To be stopped or continued, a thread must run, which begins another wait. */
	sighting.stopped = last->since_ns == sighting.since_ns
				   ? last->stopped
				   : run->has_perf && look &&
					     peek_is_stopped(task->record.pid, task->record.tid);
	*last = sighting;
	held.site = look && look->site ? look->site : task_context(task, run, now_ns);
	held.start_ns = shim_knows ? timebase_ns_at(run->time, frame.start) : look->since_ns;
	if (shim_knows)
		ask_shim(&held, task, &frame);
	else if (!ask_kernel(&held, task, run, &look->peek.call))
		held.flags = HELD_BY_NOBODY;
	if (look)
		add_look(&held, look, task, run);
	held.flags |= sighting.stopped ? HELD_STOPPED : 0;

	bool has_holder = held.holder_tid || (shim_knows && frame.holder_at == HOLDER_IS_OBJECT);
	const struct task *holder =
		has_holder ? find_holder(tasks, task, (int32_t)held.holder_tid, frame.object)
			   : NULL;

	held.holder = holder ? holder->record.id : 0;
	if (held.site)
		stream_put(run->stream, &(struct record){ .kind = RECORD_HELD, .held = held });
	return has_holder;
}

void holders_write(struct run *run, struct tasks *tasks, int64_t now_ns)
{
	size_t looks = 0;

	for (struct task *task = tasks_first(tasks); task && looks < LOOKS_MAX;
	     task = task->hh.next)
		looks += look_at(run, tasks, task, now_ns);
}
