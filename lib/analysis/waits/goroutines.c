/*
 * Go's threads take turns at its goroutines. The wait of one that has none is passed on to the
 * thread that had one, or that waited for one's timer or socket.
 */
#include "lib/analysis/waits/model.h"

/* From the system call. What says why a goroutine is parked is as near. */
#define FRAMES_SEARCHED 8

static bool waits_in(const struct period *period, const char *const *names)
{
	const struct stack *stack = period->uncalled ? period->stack : NULL;

	for (int i = 0; stack && i < FRAMES_SEARCHED; i++, stack = stack->caller)
		for (const char *const *name = names; *name; name++)
			if (!strcmp(stack_function(stack)->name, *name))
				return true;
	return false;
}

static bool lacks_goroutine(const struct period *period)
{
	return waits_in(period, GLOBS("runtime.stopm", "runtime.stoplockedm", "runtime.runqgrab",
				      "runtime.templateThread", "os/signal.signal_recv"));
}

static bool is_of_runtime(const struct stack *stack)
{
	return stack && !strncmp(stack_function(stack)->name, "runtime.", strlen("runtime."));
}

static bool shows_go(const struct lane *lane)
{
	vec_each(period, &lane->periods)
		if (is_of_runtime(period->stack))
			return true;
	vec_each(tick, &lane->ticks)
		if (is_of_runtime(tick->stack))
			return true;
	return false;
}

/* The first stack tells. In a brief process there may be none, but the monitor naps, and does not
 * work. */
static bool is_monitor(const struct lane *lane)
{
	size_t naps = 0;

	vec_each(period, &lane->periods) {
		if (stack_has_callers(period->stack))
			return waits_in(period, GLOBS("runtime.sysmon"));
		naps += period->uncalled && period->kind == WAIT_SLEEP;
	}
	return naps && !lane->ticks.n;
}

/* The latest stretch, up to a time, in which a thread was in no wait. */
struct stint {
	struct lane *lane;
	double start, end;
};

static struct stint last_stint(struct lane *lane, double time)
{
	size_t begun = count_upto(&lane->periods, .start, nextafter(time, -INFINITY));
	const struct period *waits = lane->periods.at;
	bool is_waiting = begun && waits[begun - 1].end >= fmin(time, lane->end);

	begun -= is_waiting;
	return (struct stint){ lane, begun ? waits[begun - 1].end : lane->start,
			       is_waiting ? waits[begun].start : fmin(time, lane->end) };
}

struct scheduler {
	VEC(struct lane *) peers; /* all but the monitor, which runs no goroutine */
	bool is_go;
};

static bool is_peer(const struct scheduler *scheduler, const struct lane *lane)
{
	vec_each(peer, &scheduler->peers)
		if (*peer == lane)
			return true;
	return false;
}

/* Of several that run, the others were woken by the first. */
static struct stint last_at_work(const struct scheduler *scheduler, const struct lane *lane,
				 double time)
{
	struct stint last = { .end = -INFINITY };

	vec_each(peer, &scheduler->peers) {
		if (*peer == lane || (*peer)->start >= time)
			continue;

		struct stint stint = last_stint(*peer, time);

		if (stint.end > last.end || (stint.end == last.end && stint.start < last.start))
			last = stint;
	}
	return last;
}

/* The poller's wait is its own unless a thread that had been at work, or in a call, ended it. */
static void find_waker(const struct scheduler *scheduler, const struct lane *lane,
		       struct period *period)
{
	bool polls = waits_in(period, GLOBS("runtime.netpoll"));

	if ((!polls && !period->is_spare) ||
	    (period->waker && !period->guessed && is_peer(scheduler, period->waker)))
		return;

	struct stint last = last_at_work(scheduler, lane, period->end);
	bool woke_itself = !last.lane || period->end - last.end >= AT_ONCE_NS;

	if (polls && woke_itself && waits_in(period, GLOBS("time.Sleep"))) {
		period->kind = WAIT_SLEEP;
		period->waker = NULL;
		period->guessed = false;
	}
	/* Then one without a stack was no idle thread's after all. */
	if (woke_itself && !period->stack && is_peer(scheduler, lane) && period->kind == WAIT_FUTEX)
		period->is_spare = false;
	if (!last.lane || (!period->is_spare && (period->outside || woke_itself)))
		return;
	period->waker = last.lane;
	period->waker_site = NULL;
	period->wake = period->end;
	period->guessed = true;
}

/* A brief wait has no stack. The runtime's own locks seldom block, and a goroutine never naps. */
static void mark_spare(struct period *period, bool of_monitor)
{
	period->is_spare = period->uncalled && period->kind != WAIT_PREEMPTED &&
			   (of_monitor || lacks_goroutine(period) ||
			    (!period->stack && !period->site->edge &&
			     (period->kind == WAIT_FUTEX || period->kind == WAIT_SLEEP)));
}

static void follow_lane(const struct scheduler *scheduler, const struct lane *lane)
{
	bool monitors = !is_peer(scheduler, lane);

	vec_each(sum, &lane->sums)
		mark_spare(sum, monitors);
	vec_each(period, &lane->periods) {
		mark_spare(period, monitors);
		find_waker(scheduler, lane, period);
	}
}

static void free_scheduler(void *scheduler)
{
	vec_free(&((struct scheduler *)scheduler)->peers);
	free(scheduler);
}

static struct scheduler *scheduler_of(struct index **all, const struct lane *lane)
{
	void **slot = index_slot(all, &lane->thread->pid, sizeof(lane->thread->pid));

	return *slot = *slot ?: NEW(struct scheduler);
}

void goroutines_find_wakers(const struct track *track)
{
	struct index *all = NULL;

	profile_each(lane, &track->lanes) {
		struct scheduler *scheduler = scheduler_of(&all, lane);

		scheduler->is_go = scheduler->is_go || shows_go(lane);
		if (!is_monitor(lane))
			*vec_add(&scheduler->peers) = lane;
	}
	profile_each(lane, &track->lanes)
		if (scheduler_of(&all, lane)->is_go)
			follow_lane(scheduler_of(&all, lane), lane);
	index_free(&all, free_scheduler);
}
