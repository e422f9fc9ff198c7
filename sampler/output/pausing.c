#include "sampler/output/pausing.h"

#include <linux/futex.h>

#include "sampler/launch/running.h"
#include "sampler/perf/events.h"
#include "sampler/threads/task.h"
#include "sampler/threads/tasks.h"

void pausing_announce(struct run *run, struct events *events, bool paused)
{
	__atomic_store_n(&run->arena->paused, paused, __ATOMIC_RELAXED);
	__atomic_or_fetch(&run->arena->recorder, FUTEX_WAITERS, __ATOMIC_RELEASE);
	if (events)
		events_pause(events, paused);
}

void pausing_end_stretches(struct run *run, struct tasks *tasks, int64_t now_ns)
{
	for (struct task *task = tasks_first(tasks); task; task = task->hh.next)
		task_switch_in(task, run, now_ns);
}

void pausing_find_blocked(struct run *run, struct tasks *tasks, int64_t now_ns)
{
	for (struct task *task = tasks_first(tasks); run->has_perf && task; task = task->hh.next) {
		task->off_ns = 0;
		if (running_is_blocked((pid_t)task->tid))
			task_switch_out(task, now_ns, false);
	}
}

/* A call in progress has a row that says so, which the row of its end must still take back. */
static void keep_open_calls(struct rows *rows)
{
	size_t kept = 0;

	vec_each(row, &rows->ready) {
		struct record_calls calls = row->calls;

		if (row->kind != RECORD_CALLS || !calls.open)
			continue;
		row->calls = (struct record_calls){ calls.thread, calls.site, .open = calls.open };
		rows->ready.at[kept++] = *row;
	}
	rows->ready.n = kept;
}

void pausing_trim(struct run *run)
{
	size_t kept = 0;

	if (run->paused) {
		keep_open_calls(&run->rows);
		run->waits.waits.n = run->waits.off_cpu.n = run->waits.ready.n = 0;
	}
	if (!run->resumed_ns)
		return;
	vec_each(wait, &run->waits.waits) {
		int64_t hidden_ns = run->resumed_ns - wait->record.start_ns;

		if (hidden_ns > 0) {
			wait->record.start_ns += hidden_ns;
			wait->record.duration_ns -= hidden_ns;
		}
		if (wait->record.duration_ns >= 0)
			run->waits.waits.at[kept++] = *wait;
	}
	run->waits.waits.n = kept;
}
