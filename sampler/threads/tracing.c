#include "sampler/threads/tracing.h"

#include <fcntl.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/writer.h"
#include "lib/formats/tracepoints/wakeups.h"
#include "sampler/perf/tracepoints.h"
#include "sampler/threads/syscalls.h"
#include "sampler/threads/task.h"
#include "sampler/threads/tasks.h"

#define WAKE_ROWS_MAX 4096 /* in an epoch; waits that would need more count as untraced */
#define LAST_WAKE_NS NS_PER_S

/* A task that is not running any of the recording's threads. */
struct stranger {
	uint32_t tid;
	struct record_waker waker;
	int64_t until_ns; /* then its id may be another's */
	UT_hash_handle hh;
};

struct tracing {
	struct tracepoints *tracepoints;
	struct run *run;
	struct tasks *tasks;
	struct wakeups wakeups;
	struct syscalls syscalls;
	struct stranger *strangers;
	struct index *row_index;
	VEC(struct record_wakes *) rows;
};

struct tracing *tracing_new(struct tracepoints *tracepoints, struct run *run, struct tasks *tasks)
{
	if (!tracepoints)
		return NULL;

	struct tracing *t = NEW(struct tracing);

	*t = (struct tracing){ tracepoints, run, tasks,
			       .syscalls = { .run = run, .labels = &run->labels } };
	return t;
}

static struct stranger *stranger_of(struct tracing *t, uint32_t tid, int64_t time_ns)
{
	struct stranger *stranger;

	HASH_FIND(hh, t->strangers, &tid, sizeof(tid), stranger);
	if (!stranger) {
		stranger = NEW(struct stranger);
		stranger->tid = tid;
		stranger->until_ns = time_ns + LAST_WAKE_NS;
		HASH_ADD(hh, t->strangers, tid, sizeof(tid), stranger);
	}
	return stranger;
}

/* It has no name if it has gone already, or is outside the recorder's PID namespace. */
static struct record_waker outsider(struct tracing *t, uint32_t tid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%u/comm", tid);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char name[TRACE_NAME_SIZE] = "";
	ssize_t size = read(fd, name, sizeof(name));

	if (size > 0)
		name[size - 1] = '\0';
	return (struct record_waker){ WAKE_OUTSIDER,
				      .outsider = *name ? labels_id(&t->run->labels, name) : 0 };
}

static struct record_waker thread_waker(struct tracing *t, struct task *task, int64_t time_ns)
{
	return (struct record_waker){ WAKE_THREAD, task->record.id,
				      .site = task_context(task, t->run, time_ns) };
}

/*
 * An interrupt borrows whichever task it finds running. But a packet for this machine is delivered
 * by a soft one within the call that sends it, and a thread that is in such a call is the waker.
 */
static struct record_waker waker_of(struct tracing *t, const struct perf_item *item,
				    const struct trace_event *event)
{
	static const struct record_waker interrupt = { .source = WAKE_INTERRUPT };
	int64_t time_ns = (int64_t)item->time;
	struct task *task = tasks_find(t->tasks, item->tid, time_ns);

	if (event->in_hard_irq || (event->in_soft_irq && !task))
		return interrupt;
	if (task) {
		struct record_waker waker = thread_waker(t, task, time_ns);

		return !event->in_soft_irq ||
				       catalog_wait_kind(t->run->catalog, waker.site) == WAIT_IO
			       ? waker
			       : interrupt;
	}

	struct stranger *stranger = stranger_of(t, item->tid, time_ns);

	if (!stranger->waker.source)
		stranger->waker = outsider(t, item->tid);
	return stranger->waker;
}

static struct task *task_called(struct tracing *t, uint32_t kernel_id, int64_t time_ns)
{
	return tasks_find(t->tasks, wakeups_tid(&t->wakeups, kernel_id), time_ns);
}

static struct record_waker successor(struct tracing *t, const struct trace_event *event,
				     int64_t time_ns)
{
	if (!event->switched.preempted)
		return (struct record_waker){ 0 };

	const struct task *next = task_called(t, event->switched.to, time_ns);

	if (next)
		return (struct record_waker){ WAKE_THREAD, .thread = next->record.id };
	return (struct record_waker){ WAKE_OUTSIDER,
				      .outsider =
					      labels_id(&t->run->labels, event->switched.to_name) };
}

/* Returns whether the event concerns the recording. */
static bool take_event(struct tracing *t, const struct perf_item *item,
		       const struct trace_event *event)
{
	int64_t time_ns = (int64_t)item->time;
	struct task *task = event->kind == TRACE_WAKING ? task_called(t, event->woken, time_ns)
							: tasks_find(t->tasks, item->tid, time_ns);

	if (!task)
		return false;
	if (event->kind == TRACE_WAKING)
		wakeups_wake(&t->wakeups, task->tid, time_ns, waker_of(t, item, event));
	else if (event->kind == TRACE_SWITCH)
		wakeups_switch(&t->wakeups, task->tid, event, successor(t, event, time_ns));
	else if (event->kind == TRACE_SYS_ENTER)
		syscalls_enter(&t->syscalls, task, time_ns, event->syscall.number,
			       !item->sample.registers);
	else
		syscalls_exit(&t->syscalls, task, time_ns, event->syscall.failed);
	return true;
}

/* A thread wakes its joiner or its parent after perf has told of its end. */
static void take_exit(struct tracing *t, const struct perf_item *item)
{
	int64_t time_ns = (int64_t)item->time;
	struct task *task = tasks_find(t->tasks, item->tid, time_ns);

	if (task)
		stranger_of(t, item->tid, time_ns)->waker = thread_waker(t, task, time_ns);
	wakeups_forget(&t->wakeups, item->tid);
	syscalls_end_thread(&t->syscalls, item->tid, time_ns);
}

bool tracing_take(struct tracing *t, const struct perf_item *item, struct perf_writer *writer)
{
	struct trace_event event;

	if (t && item->kind == PERF_KIND_EXIT)
		take_exit(t, item);
	if (!t || item->kind != PERF_KIND_SAMPLE || !item->sample.payload)
		return false;
	if (!tracepoints_decode(t->tracepoints, item, &event) || !take_event(t, item, &event))
		return true;
	perf_writer_add(writer, tracepoints_keep(t->tracepoints, item, event.kind));
	RUN_PUT(t->run, RECORD_SAMPLE, sample, .event = (int64_t)item->event,
		.period = (int64_t)item->sample.period, .time_ns = (int64_t)item->time);
	return true;
}

void tracing_explain(struct tracing *t, uint32_t tid, struct record_wait *off)
{
	if (!t)
		return;
	syscalls_off_cpu(&t->syscalls, tid, off->duration_ns);
	if (!wakeups_explain(&t->wakeups, tid, off))
		return;

	struct record_wakes key = { off->thread, off->site, wait_waker(off),
				    .preempted = off->kind == WAIT_PREEMPTED };
	size_t key_size = offsetof(struct record_wakes, count);
	struct record_wakes *row = index_find(t->row_index, &key, key_size);

	if (!row && t->rows.n < WAKE_ROWS_MAX) {
		*(row = NEW(struct record_wakes)) = key;
		*index_slot(&t->row_index, &key, key_size) = *vec_add(&t->rows) = row;
	}
	if (row)
		wakes_add(row, off);
}

void tracing_catch_up(struct tracing *t, int64_t time_ns)
{
	if (t)
		tracepoints_govern(t->tracepoints, time_ns);
}

void tracing_write(struct tracing *t, int64_t end_ns)
{
	struct stranger *stranger, *next;

	if (!t)
		return;
	vec_each(row, &t->rows)
		stream_put(t->run->stream,
			   &(struct record){ .kind = RECORD_WAKES, .wakes = **row });
	t->rows.n = 0;
	index_free(&t->row_index, free);
	syscalls_write(&t->syscalls);
	HASH_ITER(hh, t->strangers, stranger, next) {
		if (stranger->until_ns < end_ns) {
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): misreads uthash */
			HASH_DEL(t->strangers, stranger);
			free(stranger);
		}
	}
}

void tracing_free(struct tracing *t)
{
	if (!t)
		return;
	wakeups_free(&t->wakeups);
	syscalls_free(&t->syscalls);
	TABLE_FREE(t->strangers, free);
	index_free(&t->row_index, free);
	vec_free(&t->rows);
	free(t);
}
