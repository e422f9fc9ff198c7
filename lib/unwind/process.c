#include "lib/unwind/process.h"

#include <sys/uio.h>

#include "lib/base/util.h"
#include "lib/unwind/stitch.h"

static struct process *find(struct processes *processes, uint32_t pid)
{
	struct process *process;

	HASH_FIND(hh, processes->by_pid, &pid, sizeof(pid), process);
	return process;
}

struct process *processes_get(struct processes *processes, uint32_t pid)
{
	struct process *process = find(processes, pid);

	if (!process) {
		process = NEW(struct process);
		process->pid = pid;
		process->layout = ++processes->last_layout;
		HASH_ADD(hh, processes->by_pid, pid, sizeof(pid), process);
	}
	return process;
}

static void free_process(struct process *process)
{
	histories_free(&process->histories);
	vec_free(&process->words);
	free(process);
}

static void forget(struct processes *processes, uint32_t pid)
{
	struct process *process = find(processes, pid);

	if (process) {
		HASH_DEL(processes->by_pid, process);
		free_process(process);
	}
}

static void follow_fork(struct processes *processes, const struct perf_item *item)
{
	if (item->pid != item->tid) {
		processes_get(processes, item->pid)->other_threads++;
		return;
	}
	forget(processes, item->pid);

	const struct process *parent = find(processes, item->task.parent_pid);
	struct process *child = processes_get(processes, item->pid);

	if (!parent)
		return;
	child->layout = parent->layout;
	vec_each(word, &parent->words)
		*vec_add(&child->words) = *word;
}

static void follow_exit(struct processes *processes, const struct perf_item *item)
{
	struct process *process = find(processes, item->pid);

	if (process && process->other_threads) {
		process->other_threads--;
		histories_forget(&process->histories, item->tid);
	} else {
		forget(processes, item->pid);
	}
}

void processes_follow(struct processes *processes, const struct perf_item *item)
{
	if (item->kind == PERF_KIND_MAP && item->map.executable)
		processes_get(processes, item->pid)->layout = ++processes->last_layout;
	else if (item->kind == PERF_KIND_FORK)
		follow_fork(processes, item);
	else if (item->kind == PERF_KIND_EXIT)
		follow_exit(processes, item);
	else if (item->kind == PERF_KIND_COMM && item->comm.exec)
		forget(processes, item->pid);
}

void processes_free(struct processes *processes)
{
	TABLE_FREE(processes->by_pid, free_process);
}

void process_add_word(struct process *process, struct word word)
{
	size_t place = count_upto(&process->words, .address, word.address);

	if (place && process->words.at[place - 1].address == word.address) {
		place--;
	} else {
		vec_add(&process->words);
		memmove(process->words.at + place + 1, process->words.at + place,
			(process->words.n - 1 - place) * sizeof(word));
	}
	process->words.at[place] = word;
}

bool process_word(struct process *process, uint64_t address, uint64_t *value)
{
	size_t place = count_upto(&process->words, .address, address);

	if (place && process->words.at[place - 1].address == address) {
		*value = process->words.at[place - 1].value;
		return true;
	}
	if (process_read(process->pid, address, value, sizeof(*value)) != sizeof(*value) || !*value)
		return false;
	process_add_word(process, (struct word){ address, *value });
	return true;
}

size_t process_read(uint32_t tid, uint64_t address, void *out, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	struct iovec there = { (void *)address, size }, here = { out, size };
	ssize_t copied = process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0);

	return copied < 0 ? 0 : copied;
}
