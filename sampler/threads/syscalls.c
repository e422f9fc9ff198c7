#include "config.h"

#include "sampler/threads/syscalls.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "sampler/threads/task.h"

#define NAME(name) [__NR_##name] = #name,
static const char *const names[] = { SYSCALLS(NAME) };

struct syscall_key {
	int64_t thread, site, number, foreign;
};

struct open_syscall {
	uint32_t tid;
	struct syscall_key key; /* with no thread between calls */
	const struct block *block;
	int64_t start_ns, off_cpu_ns;
	UT_hash_handle hh;
};

static struct open_syscall *find(const struct syscalls *syscalls, uint32_t tid)
{
	struct open_syscall *call;

	HASH_FIND(hh, syscalls->by_tid, &tid, sizeof(tid), call);
	return call;
}

static int64_t label_of(struct syscalls *syscalls, struct syscall_key key)
{
	if (!key.foreign && (uint64_t)key.number < ARRAY_SIZE(names) && names[key.number])
		return labels_id(syscalls->labels, names[key.number]);

	CLEANUP(freep)
	char *name = mem_format("%ssyscall %jd", key.foreign ? "32-bit " : "", key.number);

	return labels_id(syscalls->labels, name);
}

static void finish(struct syscalls *syscalls, struct open_syscall *call, int64_t end_ns,
		   bool failed)
{
	if (!call->key.thread || !call->key.site)
		return;

	void **slot = index_slot(&syscalls->row_index, &call->key, sizeof(call->key));
	struct record_syscalls *row = *slot;

	if (!row) {
		*slot = *vec_add(&syscalls->rows) = row = NEW(struct record_syscalls);
		row->thread = call->key.thread;
		row->site = call->key.site;
		row->name = label_of(syscalls, call->key);
	}
	row->count++;
	row->errors += failed;
	row->total_ns += end_ns - call->start_ns;
	row->off_cpu_ns += call->off_cpu_ns;
	row->max_ns = MAX(row->max_ns, end_ns - call->start_ns);
	call->key.thread = 0;
}

void syscalls_enter(struct syscalls *syscalls, struct task *task, int64_t time_ns, int64_t number,
		    bool foreign)
{
	struct open_syscall *call = find(syscalls, task->tid);

	if (!call) {
		call = NEW(struct open_syscall);
		call->tid = task->tid;
		HASH_ADD(hh, syscalls->by_tid, tid, sizeof(call->tid), call);
	}
	call->key =
		(struct syscall_key){ task->record.id, task_context(task, syscalls->run, time_ns),
				      number, foreign };
	call->block = task->block;
	call->start_ns = time_ns;
	call->off_cpu_ns = 0;
}

void syscalls_exit(struct syscalls *syscalls, struct task *task, int64_t time_ns, bool failed)
{
	struct open_syscall *call = find(syscalls, task->tid);

	if (!call)
		return;
	/* An untimed call becomes a context only as it stalls. After an exec, the caller is gone.
	 */
	if (call->block && call->block == task->block)
		call->key.site = task_context(task, syscalls->run, time_ns);
	finish(syscalls, call, time_ns, failed);
}

void syscalls_off_cpu(struct syscalls *syscalls, uint32_t tid, int64_t duration_ns)
{
	struct open_syscall *call = find(syscalls, tid);

	if (call)
		call->off_cpu_ns += duration_ns;
}

void syscalls_end_thread(struct syscalls *syscalls, uint32_t tid, int64_t time_ns)
{
	struct open_syscall *call = find(syscalls, tid);

	if (!call)
		return;
	finish(syscalls, call, time_ns, false);
	HASH_DEL(syscalls->by_tid, call);
	free(call);
}

void syscalls_write(struct syscalls *syscalls)
{
	vec_each(row, &syscalls->rows)
		stream_put(syscalls->run->stream,
			   &(struct record){ .kind = RECORD_SYSCALLS, .syscalls = **row });
	syscalls->rows.n = 0;
	index_free(&syscalls->row_index, free);
}

void syscalls_free(struct syscalls *syscalls)
{
	TABLE_FREE(syscalls->by_tid, free);
	index_free(&syscalls->row_index, free);
	vec_free(&syscalls->rows);
}
