#include "lib/formats/tracepoints/wakeups.h"

#include <sys/param.h>

#include "lib/base/table.h"
#include "lib/base/util.h"

/* Another CPU may wake a thread that has decided to sleep, but is yet to leave its own. */
#define EARLY_WAKE_NS (100 * NS_PER_US)

struct sleeper {
	uint32_t tid;
	uint32_t kernel_id; /* 0 unless it is in by_kernel_id */
	/* Since it last began to run. */
	struct since {
		struct record_waker next, waker;
		int64_t wake_ns;
		bool uninterruptible;
	} since;
	UT_hash_handle hh, by_kernel_id;
};

static struct sleeper *find(const struct wakeups *wakeups, uint32_t tid)
{
	struct sleeper *sleeper;

	HASH_FIND(hh, wakeups->by_tid, &tid, sizeof(tid), sleeper);
	return sleeper;
}

static struct sleeper *find_or_add(struct wakeups *wakeups, uint32_t tid)
{
	struct sleeper *sleeper = find(wakeups, tid);

	if (!sleeper) {
		sleeper = NEW(struct sleeper);
		sleeper->tid = tid;
		HASH_ADD(hh, wakeups->by_tid, tid, sizeof(tid), sleeper);
	}
	return sleeper;
}

uint32_t wakeups_tid(const struct wakeups *wakeups, uint32_t kernel_id)
{
	struct sleeper *sleeper;

	HASH_FIND(by_kernel_id, wakeups->by_kernel_id, &kernel_id, sizeof(kernel_id), sleeper);
	if (sleeper)
		return sleeper->tid;
	return wakeups->same_ids ? kernel_id : 0;
}

void wakeups_switch(struct wakeups *wakeups, uint32_t tid, const struct trace_event *event,
		    struct record_waker next)
{
	struct sleeper *sleeper = find_or_add(wakeups, tid);

	wakeups->same_ids = tid == event->switched.from;
	if (!wakeups->same_ids && !sleeper->kernel_id && event->switched.from) {
		sleeper->kernel_id = event->switched.from;
		HASH_ADD(by_kernel_id, wakeups->by_kernel_id, kernel_id, sizeof(uint32_t), sleeper);
	}
	sleeper->since.next = next;
	sleeper->since.uninterruptible = event->switched.uninterruptible;
}

void wakeups_wake(struct wakeups *wakeups, uint32_t tid, int64_t time_ns, struct record_waker waker)
{
	struct sleeper *sleeper = find_or_add(wakeups, tid);

	sleeper->since.waker = waker;
	sleeper->since.wake_ns = time_ns;
}

bool wakeups_explain(struct wakeups *wakeups, uint32_t tid, struct record_wait *off)
{
	struct sleeper *sleeper = find(wakeups, tid);

	if (!sleeper)
		return false;

	struct since since = sleeper->since;

	sleeper->since = (struct since){ 0 };
	if (off->kind == WAIT_PREEMPTED && since.next.source) {
		wait_set_waker(off, since.next, off->start_ns);
	} else if (off->kind != WAIT_PREEMPTED && since.waker.source &&
		   since.wake_ns >= off->start_ns - EARLY_WAKE_NS) {
		wait_set_waker(
			off, since.waker,
			MIN(MAX(since.wake_ns, off->start_ns), off->start_ns + off->duration_ns));
		off->uninterruptible = since.uninterruptible;
	}
	return off->waker_source != WAKE_UNTRACED;
}

void wakeups_forget(struct wakeups *wakeups, uint32_t tid)
{
	struct sleeper *sleeper = find(wakeups, tid);

	if (!sleeper)
		return;
	if (sleeper->kernel_id)
		HASH_DELETE(by_kernel_id, wakeups->by_kernel_id, sleeper);
	HASH_DEL(wakeups->by_tid, sleeper);
	free(sleeper);
}

void wakeups_free(struct wakeups *wakeups)
{
	HASH_CLEAR(by_kernel_id, wakeups->by_kernel_id);
	TABLE_FREE(wakeups->by_tid, free);
}

void wakes_add(struct record_wakes *row, const struct record_wait *off)
{
	int64_t blocked_ns = off->wake_ns - off->start_ns;
	int64_t queued_ns = off->duration_ns - blocked_ns;

	row->count++;
	row->blocked_ns += blocked_ns;
	row->uninterruptible_ns += off->uninterruptible ? blocked_ns : 0;
	row->queued_ns += queued_ns;
	row->max_queued_ns = MAX(row->max_queued_ns, queued_ns);
}
