#include "lib/profile/load/loader.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/jit/code_map.h"
#include "lib/profile/select.h"

void loader_init(struct loader *loader, enum profile_source source,
		 const struct load_options *options)
{
	*loader = (struct loader){ .profile = profile_new(source), .options = options };
	loader->profile->complete = true;
}

/* Ids, files and JIT code mean something only within one recording. */
void loader_begin_part(struct loader *loader, const struct job_part *part)
{
	loader->part = part;
	loader->part_runs = 0;
	loader->run = NULL;
	profile_each(file, &loader->files)
		code_free(file);
	vec_free(&loader->files);
	loader->kernel.file = NULL;
	code_map_free(TAKE(loader->jit_code));
	index_free(&loader->jit_maps_tried, NULL);
	index_free(&loader->objects, NULL);
	index_free(&loader->sites, NULL);
	index_free(&loader->labels, NULL);
	index_free(&loader->tasks, NULL);
	index_free(&loader->paths, NULL);
	index_free(&loader->unnamed, NULL);
	index_free(&loader->locations, free);
	index_free(&loader->stacks, NULL);
	profile_each(stack, &loader->all_stacks)
		free(stack);
	vec_free(&loader->all_stacks);
}

void loader_release(struct loader *loader)
{
	loader_begin_part(loader, NULL);
	profile_each(task, &loader->all_tasks) {
		vec_free(&task->marks);
		free(task);
	}
	index_free(&loader->tids, NULL);
	index_free(&loader->pids, NULL);
	index_free(&loader->sums, NULL);
	index_free(&loader->buckets, free);
	index_free(&loader->operations.lanes, NULL);
	span_release(&loader->span);
	vec_free(&loader->all_tasks);
	vec_free(&loader->events);
	vec_free(&loader->pending);
	vec_free(&loader->chain);
	vec_free(&loader->earlier_marks);
	vec_free(&loader->missing_files);
	vec_free(&loader->changed_files);
	free(loader->kernel.anchor);
	free(loader->kernel.build_id);
	profile_free(loader->profile);
}

void loader_start_run_at(struct loader *loader, int64_t start_ns)
{
	const struct selection *range = &loader->options->selection;

	loader->run->start.start_ns = loader->run->end_ns = start_ns;
	loader->epoch_start_ns = loader->epoch_end_ns = start_ns;
	run_select_range(loader->run, range->from_ns, range->to_ns);
}

void loader_begin_run(struct loader *loader, const struct record_run *start)
{
	const struct selection *selection = &loader->options->selection;
	struct run *run = loader->run = profile_add_run(loader->profile);

	loader->events.n = 0;
	loader->folded_until_ns = 0;
	loader->thinning = (struct thinning){ 0 };
	run->start = *start;
	run->start.perf_file = "";
	run->part = loader->part;
	run->number = ++loader->part_runs;
	run->offset_ns = run->part && run->number == 1 ? run->part->offset_ns : 0;
	if (run->number > loader->most_runs)
		loader->most_runs = run->number;
	run->selected = !selection->run || selection->run == run->number;
	loader_start_run_at(loader, start->start_ns);
	index_free(&loader->tids, NULL);
	index_free(&loader->pids, NULL);
	loader->profile->attached |= run->selected && start->flags & RUN_ATTACHED;
	loader->profile->has_wakers |= run->selected && start->flags & RUN_WAKERS;
	loader->profile->has_syscalls |= run->selected && start->flags & RUN_SYSCALLS;
}

struct task *loader_task(struct loader *loader, int64_t id)
{
	struct task *task = index_find(loader->tasks, &id, sizeof(id));

	return task && task->thread->run == loader->profile->runs.n - 1 ? task : NULL;
}

struct site *loader_site(struct loader *loader, int64_t id)
{
	return index_find(loader->sites, &id, sizeof(id));
}

struct task *loader_add_task(struct loader *loader, int64_t pid, int64_t tid, int64_t start_ns)
{
	void **newest = index_slot(&loader->tids, &tid, sizeof(tid));
	struct thread *thread = profile_add_thread(loader->profile);
	struct task *task = NEW(struct task);

	thread->pid = pid;
	thread->tid = tid;
	thread->start_ns = start_ns;
	thread->process = index_find(loader->pids, &pid, sizeof(pid));
	task->thread = thread;
	task->same_tid = *newest;
	*newest = *vec_add(&loader->all_tasks) = task;
	loader_name_task(loader, task, "");
	return task;
}

void loader_name_task(struct loader *loader, struct task *task, const char *name)
{
	const struct selection *selection = &loader->options->selection;
	char *copy = mem_string(name);

	free(task->thread->name);
	task->thread->name = copy;
	task->selected =
		loader->run->selected && (!selection->keep_thread ||
					  selection->keep_thread(task->thread, selection->context));
}

struct task *loader_find_task(struct loader *loader, int64_t tid, int64_t time_ns)
{
	struct task *task = index_find(loader->tids, &tid, sizeof(tid));

	while (task && task->same_tid && task->thread->start_ns > time_ns)
		task = task->same_tid;
	return task;
}

struct process *loader_add_process(struct loader *loader, int64_t pid, int64_t parent_pid,
				   int64_t start_ns)
{
	struct process *process = profile_add_process(loader->profile);
	struct task *leader = index_find(loader->tids, &pid, sizeof(pid));

	process->run = loader->profile->runs.n - 1;
	process->pid = pid;
	process->parent_pid = parent_pid;
	process->start_ns = start_ns;
	*index_slot(&loader->pids, &pid, sizeof(pid)) = process;
	if (leader && !leader->thread->end_ns)
		leader->thread->process = process;
	return process;
}

const char *loader_label(struct loader *loader, int64_t id)
{
	return index_find(loader->labels, &id, sizeof(id));
}
