/* A profile of someone's perf.data: samples, and the threads that its records tell of. */
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/profile/load/loader.h"

static void follow_fork(struct loader *loader, const struct perf_item *item)
{
	struct task *parent = loader_find_task(loader, item->task.parent_tid, INT64_MAX);

	if (item->pid == item->tid) {
		struct process *process = loader_add_process(
			loader, item->pid, item->task.parent_pid, item_time(item));

		if (parent && parent->thread->process)
			process->executable = parent->thread->process->executable;
	}

	struct task *task = loader_add_task(loader, item->pid, item->tid, item_time(item));

	if (parent) {
		task->thread->creator = parent->thread;
		loader_name_task(loader, task, parent->thread->name);
	}
}

static void follow_comm(struct loader *loader, const struct perf_item *item)
{
	int64_t pid = item->pid;
	struct process *process = index_find(loader->pids, &pid, sizeof(pid));
	struct task *task = loader_find_task(loader, item->tid, INT64_MAX);

	if (!process || item->comm.exec)
		loader_add_process(loader, pid, process ? process->parent_pid : 0, item_time(item));
	if (!task)
		task = loader_add_task(loader, pid, item->tid, item_time(item));
	loader_name_task(loader, task, item->comm.name);
}

/* The kernel maps a program before its loader and libraries. perf lists older ones in any order. */
static void follow_map(struct loader *loader, const struct perf_item *item, struct mapped_file *map)
{
	int64_t pid = item->pid;
	struct process *process = index_find(loader->pids, &pid, sizeof(pid));

	if (process && process->start_ns && !process->executable) {
		process->executable = code_of_map(loader, map)->component;
		process->executable->executable = true;
	}
}

/* The run lasts from the first sample to the last. */
static void follow_sample(struct loader *loader, int64_t time_ns)
{
	if (!loader->run->start.start_ns)
		loader_start_run_at(loader, time_ns);
	if (time_ns > loader->run->end_ns)
		loader->run->end_ns = time_ns;
}

void tasks_follow(struct loader *loader, const struct perf_item *item, struct mapped_file *map)
{
	struct task *task;

	if (map)
		follow_map(loader, item, map);
	traced_follow(loader, item);
	switch (item->kind) {
	case PERF_KIND_SAMPLE:
		follow_sample(loader, item_time(item));
		break;
	case PERF_KIND_MAP:
		kernel_follow_map(loader, item);
		break;
	case PERF_KIND_FORK:
		follow_fork(loader, item);
		break;
	case PERF_KIND_COMM:
		follow_comm(loader, item);
		break;
	case PERF_KIND_EXIT:
		task = loader_find_task(loader, item->tid, INT64_MAX);
		if (task)
			task->thread->end_ns = item_time(item);
		break;
	case PERF_KIND_LOST:
		loader->profile->lost_records += (double)item->lost.count;
		break;
	default:
		break;
	}
}

static void add_facts(struct profile *profile, const struct perf_facts *facts)
{
	for (size_t i = 0; i < facts->n_args; i++)
		profile_add_fact(profile, "arg", facts->args[i]);
	profile_add_fact(profile, "host", facts->host);
	profile_add_fact(profile, "kernel", facts->kernel);
	profile_add_fact(profile, "cpu", facts->cpu);
	profile_add_fact(profile, FACT_CPU_ID, facts->cpu_id);
	profile_add_fact(profile, "version", facts->perf_version);
}

int profile_from_perf(struct perf_reader *reader, const struct load_options *options,
		      struct profile **out, struct error *err)
{
	CLEANUP(loader_release) struct loader loader;

	loader_init(&loader, SOURCE_PERF_DATA, options);
	loader_begin_run(&loader, &(struct record_run){ 0 });
	perf_items_begin(&loader, reader);
	traced_begin(&loader, perf_reader_facts(reader));
	perf_items_read_until(&loader, INT64_MAX);
	perf_items_end(&loader);
	traced_end(&loader);
	intervals_end_run(&loader, true);
	loader.run->start.cpus = perf_reader_facts(reader)->cpus;
	add_facts(loader.profile, perf_reader_facts(reader));
	code_note_unreadable(&loader);
	return loader_finish(&loader, out, err);
}
