#include "sampler/threads/tasks.h"

#include <stdio.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "sampler/perf/events.h"
#include "sampler/threads/peers.h"
#include "sampler/threads/task.h"

/* Of more tasks than this, one that does nothing is looked at and written less often. */
#define FEW_TASKS 256
#define IDLE_EPOCHS 8

/* Of more than this, most of each block is kept out of our memory between looks. */
#define MANY_TASKS 2048
#define RESTED_AT_ONCE 256

#define GRACE_NS NS_PER_S /* for the kernel to finish with the block of a task that has gone */
#define MAX_BLOCKS (ARENA_SIZE / sizeof(struct arena_thread))

/* A block that has been read for the last time, but may still be written. */
struct retired {
	struct block *block;
	int64_t safe_ns; /* when it may be recycled even if it was never marked dead */
};

struct tasks {
	struct run *run;
	int64_t *last_thread;
	uint32_t pid;
	bool launched; /* and so was offered the shim, unlike a process that was attached to */
	struct task *by_tid;
	struct task *first; /* without perf: the command, until its shim begins */
	uint32_t last_key;  /* without perf, ids may be of any namespace and so are not the keys */
	VEC(struct arena_thread *) born;
	size_t attached;
	VEC(struct retired) retired;
	VEC(struct task *) written; /* and yet to rest */
	size_t epochs, passes;
	struct queues queues;
	struct tasks_summary summary;
};

static struct task *find_task(const struct tasks *tasks, uint32_t tid)
{
	struct task *task;

	HASH_FIND(hh, tasks->by_tid, &tid, sizeof(tid), task);
	return task;
}

struct task *tasks_first(struct tasks *tasks)
{
	return tasks->by_tid;
}

static struct task *add_task(struct tasks *tasks, uint32_t pid, uint32_t tid, int64_t start_ns)
{
	struct task *task = NEW(struct task);

	task->record = (struct record_thread){
		.id = ++*tasks->last_thread, .pid = pid, .tid = tid, .start_ns = start_ns
	};
	task->tid = tasks->run->has_perf ? tid : ++tasks->last_key;
	task->unseen_ns = start_ns;
	HASH_ADD(hh, tasks->by_tid, tid, sizeof(task->tid), task);
	return task;
}

static bool are_many(const struct tasks *tasks)
{
	return HASH_COUNT(tasks->by_tid) + tasks->retired.n > MANY_TASKS;
}

static void recycle(struct tasks *tasks, int64_t now_ns)
{
	size_t kept = 0;

	vec_each(retired, &tasks->retired) {
		struct arena_thread *shared = retired->block->shared;

		if (!block_is_dead(retired->block) && now_ns < retired->safe_ns) {
			tasks->retired.at[kept++] = *retired;
			continue;
		}
		block_free(retired->block, tasks->run->arena, true);
		if (are_many(tasks))
			block_unmap(shared, 0);
	}
	tasks->retired.n = kept;
}

static void retire(struct tasks *tasks, struct task *task, int64_t end_ns, bool gone)
{
	if (!task->block)
		return;

	struct block *block = task_detach(task, tasks->run, end_ns);

	*vec_add(&tasks->retired) = (struct retired){ block, gone ? end_ns + GRACE_NS : INT64_MAX };
	/* One drain may see them all end. */
	if (are_many(tasks) && tasks->retired.n % RESTED_AT_ONCE == 0)
		recycle(tasks, end_ns);
}

/* With the arena full, a shim has no block to show that it ran. */
static void tell_unmet(const struct tasks *tasks, const struct unmet *unmet)
{
	if (*unmet->comm && tasks->launched && !tasks->run->arena->full)
		*vec_add(&tasks->run->unmet) = *unmet;
}

/* It is told of only after the next program, since it may have run just to hand that the shim. */
static void end_program(const struct tasks *tasks, struct task *task)
{
	tell_unmet(tasks, &task->former);
	task->former = task->unmet;
	task->former.executable = task->executable;
	task->unmet = (struct unmet){ 0 };
}

static void end_task(struct tasks *tasks, struct task *task, int64_t end_ns, bool gone)
{
	if (gone || task->sampled) { /* or else it may still be loading */
		end_program(tasks, task);
		tell_unmet(tasks, &task->former);
	}
	if (gone && tasks->run->has_perf)
		peers_end(tasks->run->peers, task, find_task(tasks, (uint32_t)task->parent_pid),
			  catalog_unseen_root(tasks->run->catalog, task->executable), end_ns);
	retire(tasks, task, end_ns, gone);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds the task */
	HASH_DEL(tasks->by_tid, task);
	if (task == tasks->first)
		tasks->first = NULL;
	task_end(task, tasks->run, end_ns);
}

struct tasks *tasks_new(struct run *run, int64_t *last_thread, uint32_t pid, const char *path,
			int64_t start_ns)
{
	struct tasks *tasks = NEW(struct tasks);

	tasks->run = run;
	run->peers = peers_new();
	tasks->last_thread = last_thread;
	tasks->pid = pid;
	tasks->launched = path;
	if (run->has_perf)
		return tasks;
	CLEANUP(freep) char *real = realpath(path, NULL);

	tasks->first = add_task(tasks, pid, pid, start_ns);
	tasks->first->executable = catalog_file(run->catalog, real ? real : path, "");
	task_put_process(tasks->first, run, start_ns);
	task_rename(tasks->first, run, basename(path));
	return tasks;
}

/* They are published nearly in order. */
static void sort_by_birth(struct arena_thread **blocks, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct arena_thread *moved = blocks[i];
		size_t k = i;

		for (; k > 0 && blocks[k - 1]->born > moved->born; k--)
			blocks[k] = blocks[k - 1];
		blocks[k] = moved;
	}
}

void tasks_collect(struct tasks *tasks)
{
	struct arena *arena = tasks->run->arena;
	uint32_t next = __atomic_exchange_n(&arena->born, 0, __ATOMIC_ACQUIRE);
	size_t first = tasks->born.n;
	struct arena_thread *shared;

	while ((shared = arena_at(arena, next, sizeof(*shared))) && tasks->born.n < MAX_BLOCKS) {
		*vec_add(&tasks->born) = shared;
		/* A write maps this page alone, and a read would map all around it. */
		next = __atomic_exchange_n(&shared->next_born, 0, __ATOMIC_RELAXED);
	}
	for (size_t last = tasks->born.n; first + 1 < last; first++, last--) {
		shared = tasks->born.at[first];
		tasks->born.at[first] = tasks->born.at[last - 1];
		tasks->born.at[last - 1] = shared;
	}
	sort_by_birth(tasks->born.at + tasks->attached, tasks->born.n - tasks->attached);
}

static bool may_own(const struct task *task, const struct arena_thread *shared)
{
	return !task->block && (task->record.pid == task->tid) == (shared->pid == shared->tid);
}

/* Whether perf saw the task have the block's CPU as that was made. A pause hides the switches. */
static bool was_running(const struct tasks *tasks, const struct task *task,
			const struct arena_thread *shared, int64_t born_ns)
{
	for (const struct stay *stay = task->stays; stay < task->stays + TASK_STAYS; stay++)
		if (stay->cpu == (uint32_t)shared->cpu && stay->start_ns <= born_ns &&
		    born_ns <= stay->end_ns && stay->start_ns >= tasks->run->resumed_ns)
			return true;
	return false;
}

static struct task *find_by_cpu(const struct tasks *tasks, const struct arena_thread *shared,
				int64_t born_ns)
{
	for (struct task *task = tasks->by_tid; task && !tasks->run->paused; task = task->hh.next)
		if (may_own(task, shared) && was_running(tasks, task, shared, born_ns))
			return task;
	return NULL;
}

/* The kernel can tell of the tasks that are alive. Failing those, it is one that has ended. */
static struct task *find_by_inner_tid(const struct tasks *tasks, const struct arena_thread *shared)
{
	struct task *ended = NULL;
	size_t candidates = 0;

	for (struct task *task = tasks->by_tid; task; task = task->hh.next) {
		long tid = may_own(task, shared) ? task_inner_tid(task) : -1;

		if (tid == shared->tid && tid != task->tid)
			return task;
		candidates += !tid;
		if (!tid && (!ended || ended->off_ns || !task->off_ns))
			ended = task;
	}
	if (candidates > 1)
		notes_add(tasks->run->notes, NOTE_WARNING,
			  "perf's records do not tell apart some short-lived threads in a PID "
			  "namespace, so their calls may be listed under each other");
	return ended;
}

/* In a PID namespace the block's ids are not perf's, and may even be those of another task. */
static struct task *find_owner(struct tasks *tasks, const struct arena_thread *shared,
			       int64_t born_ns)
{
	if (!tasks->run->has_perf)
		return tasks->first && tasks->first->record.tid == shared->tid ? TAKE(tasks->first)
									       : NULL;
	struct task *named = find_task(tasks, shared->tid);

	if (named && named->record.pid != shared->pid)
		named = NULL;
	if (named && was_running(tasks, named, shared, born_ns))
		return named;
	struct task *running = find_by_cpu(tasks, shared, born_ns);

	if (running) {
		long tid = task_inner_tid(running);
		bool all_ids_agree =
			named && !named->block &&
			(shared->pid != shared->tid || named->parent_pid == shared->parent_pid);

		if (tid ? tid == shared->tid : !all_ids_agree)
			return running;
	}
	return named ? named : find_by_inner_tid(tasks, shared);
}

static void attach(struct tasks *tasks, struct arena_thread *shared, int64_t born_ns)
{
	struct run *run = tasks->run;
	struct task *task = find_owner(tasks, shared, born_ns);
	uint32_t executable = catalog_object(run->catalog, shared->executable);

	if (!task) {
		task = add_task(tasks, shared->pid, shared->tid, born_ns);
		task->parent_pid = shared->parent_pid;
		task_rename(task, run, catalog_object_name(run->catalog, executable));
	}
	retire(tasks, task, born_ns, false);
	if (task->executable != executable) {
		task->executable = executable;
		if (shared->pid == shared->tid)
			task_put_process(task, run, born_ns);
	}
	task->shimless = false;
	task->unmet = task->former = (struct unmet){ 0 };
	task_attach(task, run, shared);
	tasks->summary.blocks++;
}

static void attach_until(struct tasks *tasks, int64_t time_ns)
{
	for (; tasks->attached < tasks->born.n; tasks->attached++) {
		struct arena_thread *shared = tasks->born.at[tasks->attached];
		int64_t born_ns = timebase_ns_at(tasks->run->time, shared->born);

		if (born_ns > time_ns)
			return;
		attach(tasks, shared, born_ns);
	}
	tasks->born.n = tasks->attached = 0;
}

static void take_fork(struct tasks *tasks, const struct perf_item *item)
{
	int64_t time_ns = (int64_t)item->time;
	struct task *stale = find_task(tasks, item->tid);

	if (stale)
		end_task(tasks, stale, time_ns, true);
	const struct task *parent = find_task(tasks, item->task.parent_tid);
	struct task *task = add_task(tasks, item->pid, item->tid, time_ns);

	task->parent_pid = item->task.parent_pid;
	task->queue.based = true;
	if (parent) {
		task->record.creator = parent->record.id;
		task->executable = parent->executable;
		task->shimless = parent->shimless;
	}
	if (item->pid == item->tid)
		task_put_process(task, tasks->run, time_ns);
	task_rename(task, tasks->run, parent ? parent->name : "");
	task_switch_out(task, time_ns, true);
	peers_begin(tasks->run->peers, task, parent);
}

static void take_exec(struct tasks *tasks, struct task *task, const struct perf_item *item)
{
	int64_t time_ns = (int64_t)item->time;

	if (!task) {
		struct task *other, *next;

		/* A thread that is not the first takes that one's id as it calls exec. */
		HASH_ITER(hh, tasks->by_tid, other, next)
			if (other->record.pid == item->pid)
				end_task(tasks, other, time_ns, true);
		task = add_task(tasks, item->pid, item->tid, time_ns);
	} else if (task->block) {
		retire(tasks, task, time_ns, true);
	} else {
		task_write(task, tasks->run, time_ns);
	}
	end_program(tasks, task);
	snprintf(task->unmet.comm, sizeof(task->unmet.comm), "%s", item->comm.name);
	task->unmet.inherited = task->shimless;
	task->shimless = true;
	task->sampled = false;
	task->executable = 0;
	title_forget(&task->title);
	blocked_forget(&task->blocked);
	peers_exec(tasks->run->peers, task);
	task_rename(task, tasks->run, item->comm.name);
}

static void take_switch(struct task *task, struct run *run, const struct perf_item *item)
{
	int64_t time_ns = (int64_t)item->time;

	task->stays->end_ns = MIN(task->stays->end_ns, time_ns);
	if (item->context_switch.out) {
		task_switch_out(task, time_ns, item->context_switch.preempted);
		peers_switch(run->peers, task, time_ns, true);
		return;
	}
	memmove(task->stays + 1, task->stays, sizeof(task->stays) - sizeof(*task->stays));
	*task->stays = (struct stay){ item->cpu, time_ns, INT64_MAX };
	task_switch_in(task, run, time_ns);
	peers_switch(run->peers, task, time_ns, false);
}

static void take_for_task(struct tasks *tasks, struct task *task, const struct perf_item *item,
			  uint32_t object)
{
	struct run *run = tasks->run;
	int64_t time_ns = (int64_t)item->time;

	switch (item->kind) {
	case PERF_KIND_SAMPLE:
		task_sample(task, run, item);
		if (task->shimless && item->event == EVENTS_CLOCK)
			(find_task(tasks, item->pid) ?: task)->sampled = true;
		break;
	case PERF_KIND_SWITCH:
		take_switch(task, run, item);
		break;
	case PERF_KIND_MAP:
		if (object && !task->executable) {
			task->executable = object;
			task_put_process(task, run, time_ns);
		}
		break;
	case PERF_KIND_COMM:
		task_rename(task, run, item->comm.name);
		break;
	case PERF_KIND_EXIT:
		end_task(tasks, task, time_ns, true);
		break;
	default:
		break;
	}
}

struct task *tasks_find(struct tasks *tasks, uint32_t tid, int64_t time_ns)
{
	attach_until(tasks, time_ns);
	return find_task(tasks, tid);
}

void tasks_take(struct tasks *tasks, const struct perf_item *item, uint32_t object)
{
	struct task *task = tasks_find(tasks, item->tid, (int64_t)item->time);

	if (item->kind == PERF_KIND_FORK)
		take_fork(tasks, item);
	else if (item->kind == PERF_KIND_COMM && item->comm.exec)
		take_exec(tasks, task, item);
	else if (task)
		take_for_task(tasks, task, item, object);
}

void tasks_catch_up(struct tasks *tasks, int64_t time_ns)
{
	struct run *run = tasks->run;
	bool all = ++tasks->passes % IDLE_EPOCHS == 0 || HASH_COUNT(tasks->by_tid) <= FEW_TASKS;
	struct task *task, *next;

	attach_until(tasks, time_ns);
	HASH_ITER(hh, tasks->by_tid, task, next) {
		if (all || task->stirred || !task->off_ns)
			task_peek(task, run);
		if (!task->block || task->off_ns)
			continue;
		if (!run->has_perf && block_is_dead(task->block))
			end_task(tasks, task, block_end_ns(task->block, run, time_ns), true);
		else
			block_context_at(task->block, run, time_ns); /* keeps its log short */
	}
	if (run->has_perf && !run->paused)
		queues_look(&tasks->queues, tasks->by_tid, time_ns);
	recycle(tasks, time_ns);
}

/* In batches, since reading one block makes the kernel map its neighbours' pages too. */
static void rest_written(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->written.n; i++) {
		struct task *task = tasks->written.at[i];

		block_rest(task->block);
		vec_free(&task->off_cpu);
	}
	tasks->written.n = 0;
}

static void write_task(struct tasks *tasks, struct task *task, int64_t end_ns)
{
	struct block *block = task->block;
	bool is_still = block && task->off_ns && !task->stirred && !block_has_moved(block);

	if (block)
		block->is_still = is_still;
	task_write(task, tasks->run, end_ns);
	if (!block || !are_many(tasks))
		return;
	if (is_still)
		vec_free(&task->off_cpu);
	else
		*vec_add(&tasks->written) = task;
	if (tasks->written.n == RESTED_AT_ONCE)
		rest_written(tasks);
}

void tasks_write(struct tasks *tasks, int64_t end_ns)
{
	bool all = ++tasks->epochs % IDLE_EPOCHS == 0 || HASH_COUNT(tasks->by_tid) <= FEW_TASKS;
	struct task *task, *next;

	HASH_ITER(hh, tasks->by_tid, task, next) {
		if (task->block && task->seen_dead) { /* for an epoch now: perf's word was lost */
			end_task(tasks, task, block_end_ns(task->block, tasks->run, end_ns), true);
			continue;
		}
		task->seen_dead = task->block && block_is_dead(task->block) && all;
		if (all || task->stirred || (task->block && block_has_moved(task->block)))
			write_task(tasks, task, end_ns);
	}
	rest_written(tasks);
}

struct tasks_summary tasks_finish(struct tasks *tasks, int64_t end_ns)
{
	struct task *task, *next;

	tasks_catch_up(tasks, end_ns);
	tasks->run->waits.run_end_ns = end_ns;
	HASH_ITER(hh, tasks->by_tid, task, next) {
		tasks->summary.left_running += task->record.pid == task->record.tid &&
					       task->record.pid != tasks->pid &&
					       !(task->block && block_is_dead(task->block));
		end_task(tasks, task, end_ns, false);
	}
	vec_each(retired, &tasks->retired)
		block_free(retired->block, tasks->run->arena, false);
	struct tasks_summary summary = tasks->summary;

	summary.held_millicpus = queues_held_millicpus(&tasks->queues);
	peers_free(TAKE(tasks->run->peers));
	vec_free(&tasks->retired);
	vec_free(&tasks->written);
	vec_free(&tasks->born);
	free(tasks);
	return summary;
}
