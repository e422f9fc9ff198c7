/* Finds wakers in someone's perf.data, from the scheduler's tracepoints and the formats it holds.
 */
#include "lib/base/util.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/tracepoints/wakeups.h"
#include "lib/profile/load/loader.h"

struct traced {
	struct trace_formats *formats;
	struct wakeups wakeups;
	int64_t whole_ns; /* no event has been missed since */
};

void traced_begin(struct loader *loader, const struct perf_facts *facts)
{
	struct trace_formats *formats =
		facts->tracing_data ? trace_formats_parse(facts->tracing_data, facts->tracing_size)
				    : NULL;

	if (!formats)
		return;
	loader->traced = NEW(struct traced);
	loader->traced->formats = formats;
	loader->profile->has_wakers = trace_formats_id(formats, TRACE_SWITCH) >= 0;
}

void traced_end(struct loader *loader)
{
	if (!loader->traced)
		return;
	trace_formats_free(loader->traced->formats);
	wakeups_free(&loader->traced->wakeups);
	free(TAKE(loader->traced));
}

/* A waker's `thread` is a tid here. Each CPU's idle task has 0, and is nobody. */
static struct task *task_of(struct loader *loader, int64_t tid)
{
	return tid ? loader_find_task(loader, tid, INT64_MAX) : NULL;
}

static void run_again(struct loader *loader, uint32_t tid, int64_t time_ns)
{
	struct task *task = task_of(loader, tid);

	if (!task || !task->off_ns || time_ns < task->off_ns)
		return;

	struct record_wait off = { .start_ns = task->off_ns,
				   .duration_ns = time_ns - task->off_ns,
				   .kind = task->preempted ? WAIT_PREEMPTED : WAIT_NONE };

	task->off_ns = 0;
	if (!wakeups_explain(&loader->traced->wakeups, tid, &off) || !task->selected ||
	    off.start_ns < loader->traced->whole_ns || !time_in_range(loader->run, time_ns))
		return;

	struct record_wakes row = { .preempted = off.kind == WAIT_PREEMPTED };
	const struct task *by = task_of(loader, off.waker_thread);
	struct waker waker = { .source = WAKE_INTERRUPT };

	if (off.waker_source == WAKE_THREAD)
		waker = (struct waker){ by ? WAKE_THREAD : WAKE_OUTSIDER,
					.thread = by ? by->thread : NULL };
	wakes_add(&row, &off);
	rows_add_wakes(loader, &(struct wakes){ task->thread, NULL, waker, row });
}

static void follow_switch(struct loader *loader, const struct perf_item *item,
			  const struct trace_event *event)
{
	struct wakeups *wakeups = &loader->traced->wakeups;
	struct task *task = task_of(loader, item->tid);
	uint32_t next = wakeups_tid(wakeups, event->switched.to);

	if (task) {
		wakeups_switch(wakeups, item->tid, event,
			       (struct record_waker){ WAKE_THREAD, .thread = next });
		task->off_ns = item_time(item);
		task->preempted = event->switched.preempted;
	}
	run_again(loader, next, item_time(item));
}

static void follow_waking(struct loader *loader, const struct perf_item *item,
			  const struct trace_event *event)
{
	uint32_t tid = wakeups_tid(&loader->traced->wakeups, event->woken);
	struct record_waker waker = { WAKE_THREAD, .thread = item->tid };

	if (event->in_hard_irq || event->in_soft_irq || !item->tid)
		waker = (struct record_waker){ .source = WAKE_INTERRUPT };
	if (task_of(loader, tid))
		wakeups_wake(&loader->traced->wakeups, tid, item_time(item), waker);
}

void traced_follow(struct loader *loader, const struct perf_item *item)
{
	struct traced *traced = loader->traced;
	struct trace_event event;

	if (!traced)
		return;
	if (item->kind == PERF_KIND_SWITCH && !item->context_switch.out)
		run_again(loader, item->tid, item_time(item));
	else if (item->kind == PERF_KIND_LOST)
		traced->whole_ns = item_time(item);
	if (item->kind != PERF_KIND_SAMPLE ||
	    !trace_decode(traced->formats, item->sample.payload, item->sample.payload_size, &event))
		return;
	if (item->sample.period > 1)
		traced->whole_ns = item_time(item);
	if (event.kind == TRACE_SWITCH)
		follow_switch(loader, item, &event);
	else if (event.kind == TRACE_WAKING)
		follow_waking(loader, item, &event);
}
