#include "lib/unwind/process.h"

#include <sys/uio.h>

#include "lib/base/util.h"
#include "lib/unwind/stitch.h"

#define FIRST_PLACES 128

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
	free(process->words);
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
	child->n_words = parent->n_words;
	child->places = parent->places;
	if (parent->words)
		child->words = memcpy(mem_resize(NULL, parent->places, sizeof(struct word)),
				      parent->words, parent->places * sizeof(struct word));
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

/* Where the word is, or else where it would go. */
static struct word *place_of(const struct process *process, uint64_t address)
{
	for (size_t at = table_hash(&address, sizeof(address));; at++) {
		struct word *place = &process->words[at & (process->places - 1)];

		if (!place->address || place->address == address)
			return place;
	}
}

static void grow_words(struct process *process)
{
	CLEANUP(freep) struct word *old = process->words;
	size_t places = process->places;

	process->places = places ? 2 * places : FIRST_PLACES;
	process->words = mem_zeroed(process->places, sizeof(*old));
	for (size_t i = 0; old && i < places; i++)
		if (old[i].address)
			*place_of(process, old[i].address) = old[i];
}

void process_add_word(struct process *process, struct word word)
{
	if (!process->words || 4 * process->n_words >= 3 * process->places)
		grow_words(process);

	struct word *place = place_of(process, word.address);

	process->n_words += !place->address;
	*place = word;
}

bool process_word(struct process *process, uint64_t address, uint64_t *value)
{
	const struct word *known = process->words ? place_of(process, address) : NULL;

	if (known && known->address) {
		*value = known->value;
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
