/*
 * Makes one row of waits for each thread from three sources: the calls that the shim knows to wait,
 * the kernel's times off the CPU everywhere else, and samples of spinning.
 */
#include "lib/analysis/waits/model.h"

/* Blocked time that no wait accounts for: less may be the difference between two clocks. */
#define UNENDED_NS (2.0 * NS_PER_MS)
/* A thread that allocates for less of its time than this has likelier reasons to block. */
#define ALLOCATING_SHARE 0.25

int period_order(const void *left, const void *right)
{
	const struct period *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

struct period *lane_period_at(const struct lane *lane, double time)
{
	size_t after = count_upto(&lane->periods, .start, time);

	return after && time < lane->periods.at[after - 1].end ? &lane->periods.at[after - 1]
							       : NULL;
}

static void classify(period_list *periods)
{
	vec_each(period, periods) {
		if (period->waker && period->waker->track == NULL)
			period->waker = NULL;
		period->exclusive = period->kind == WAIT_LOCK || period->kind == WAIT_ALLOCATOR ||
				    period->site->role == ROLE_GIL;
	}
}

/* The longest of a thread's untimed calls to the allocator, if those are much of its time. */
static const struct site *find_hot_allocator(const struct lane *lane)
{
	const struct stay *longest = NULL;
	double allocating_ns = 0, all_ns = 0;

	profile_each(stay, &lane->stays) {
		const struct edge *edge = stay->site->edge;

		all_ns += edge && edge->wait_kind ? 0 : stay->self_ns;
		if (!edge || edge->timing != TIMING_ESTIMATED || !symbol_allocates(edge->symbol))
			continue;
		allocating_ns += stay->self_ns;
		longest = !longest || stay->self_ns > longest->self_ns ? stay : longest;
	}
	return longest && allocating_ns > ALLOCATING_SHARE * all_ns ? longest->site : NULL;
}

/* An untimed call that blocks for less than a tick of the shim leaves that to its caller. */
static void move_brief_blocks(period_list *periods, const struct site *allocator, double tick_ns)
{
	vec_each(period, periods)
		if (period->uncalled &&
		    (period->kind == WAIT_UNKNOWN || period->kind == WAIT_FUTEX) &&
		    period->site->callee == allocator->edge->caller && !period->outside &&
		    period->ns <= tick_ns * period->count) {
			period->site = allocator;
			period->kind = WAIT_ALLOCATOR;
			period->exclusive = true;
		}
}

/* A recording that is cut short, or still being made, has only sums of a wait in progress. */
static void add_open_wait(struct lane *lane, bool has_switches)
{
	struct period open = { .end = lane->end, .count = 1, .kind = WAIT_NONE, .open = true };

	profile_each(stay, &lane->stays) {
		bool called = stay->site->edge && stay->site->edge->wait_kind && stay->open > 0;
		double ns = has_switches ? stay->unended_ns : called ? stay->latest_ns : 0;

		if (ns > fmax(open.ns, UNENDED_NS)) {
			open.site = stay->site;
			open.kind = stay->site->blocks_in;
			open.ns = ns;
		}
	}
	open.start = open.end - open.ns;
	if (open.site)
		*vec_add(&lane->periods) = open;
}

/* Time off the CPU within a waiting call adds only its waker. */
static void merge_off_cpu(struct lane *lane)
{
	size_t kept = 0;

	vec_sort(&lane->periods, period_order);
	vec_each(off, &lane->off_cpu) {
		const struct edge *edge = off->site->edge;
		struct period *call = lane_period_at(lane, (off->start + off->end) / 2);

		if (call && off->waker && (!call->waker || call->guessed)) {
			call->waker = off->waker;
			call->waker_site = off->waker_site;
			call->wake = off->wake;
		}
		/* The call of a lock that looked free, or one that was thinned out, has no period.
		 */
		if (!call && (!edge || !edge->wait_kind || edge->wait_kind >= WAIT_IO))
			lane->off_cpu.at[kept++] = *off;
	}
	lane->off_cpu.n = kept;
	vec_each(off, &lane->off_cpu)
		*vec_add(&lane->periods) = *off;
	vec_free(&lane->off_cpu);
	vec_sort(&lane->periods, period_order);
}

/* A sample of spinning stands for a period around it, as far as that is not a wait already. */
static struct period spin_around(const struct lane *lane, const struct tick *tick,
				 enum wait_kind kind)
{
	size_t after = count_upto(&lane->periods, .start, tick->time);
	struct period spin = { .start = tick->time - tick->ns / 2,
			       .end = tick->time + tick->ns / 2,
			       .count = 1,
			       .kind = kind,
			       .site = role_spinning_call(tick->site, tick->stack),
			       .stack = tick->stack,
			       .uncalled = true,
			       .exclusive = kind == WAIT_LOCK };

	if (after)
		spin.start = fmax(spin.start, lane->periods.at[after - 1].end);
	if (after < lane->periods.n)
		spin.end = fmin(spin.end, lane->periods.at[after].start);
	spin.spinning_ns = spin.end - spin.start;
	return spin;
}

/* Samples of waiting are no work, so they leave the lane's ticks. */
static void find_spinning(struct lane *lane, double ns_per_weight)
{
	period_list spins = { 0 };
	size_t kept = 0;

	vec_each(tick, &lane->ticks) {
		struct period *within = lane_period_at(lane, tick->time);
		enum wait_kind kind = tick->site && role_at(tick->site, tick->stack) == ROLE_SPIN
					      ? role_spin_kind(tick->site, tick->stack)
					      : WAIT_NONE;

		tick->ns *= ns_per_weight;
		if (within)
			within->spinning_ns += tick->ns;
		else if (kind != WAIT_NONE)
			*vec_add(&spins) = spin_around(lane, tick, kind);
		else if (tick->time >= lane->start && tick->time <= lane->end)
			lane->ticks.at[kept++] = *tick;
	}
	lane->ticks.n = kept;
	vec_each(spin, &spins)
		*vec_add(&lane->periods) = *spin;
	if (spins.n)
		vec_sort(&lane->periods, period_order);
	vec_free(&spins);
}

static bool is_spin(const struct period *period)
{
	return period->uncalled && period->spinning_ns > 0;
}

/* Spinning, more spinning and the sleep after it are one wait, unless work came between. */
static bool join_spin(const struct lane *lane, struct period *last, const struct period *next)
{
	if (!is_spin(last) || !next->uncalled || last->site != next->site || last->waker ||
	    next->start - last->end > fmin(last->spinning_ns, NS_PER_MS) / 2 ||
	    (next->kind != last->kind && next->kind != WAIT_FUTEX && next->kind != WAIT_UNKNOWN) ||
	    count_upto(&lane->ticks, .time, last->start) !=
		    count_upto(&lane->ticks, .time, next->end))
		return false;

	struct period joined = *next;

	joined.start = last->start;
	joined.kind = last->kind;
	joined.exclusive = last->exclusive;
	joined.spinning_ns += last->spinning_ns;
	*last = joined;
	return true;
}

/* A wait that times out and begins again at once is still the same wait. */
static bool join_retry(struct period *last, const struct period *next)
{
	if (!period_is_repeated(last, next) || last->uncalled || last->object != next->object ||
	    (last->kind != WAIT_CONDITION && last->kind != WAIT_FUTEX && last->kind != WAIT_LOCK))
		return false;

	struct period joined = *next;

	joined.start = last->start;
	joined.count += last->count;
	joined.spinning_ns += last->spinning_ns;
	joined.hold_ns += joined.hold_ns > 0 ? next->start - last->start : 0;
	*last = joined;
	return true;
}

/* Leaves periods within the lane and apart. They overlap where a signal handler waits within a
 * wait.
 */
static void tidy_periods(struct lane *lane)
{
	size_t kept = 0;

	vec_each(period, &lane->periods) {
		struct period *last = kept ? &lane->periods.at[kept - 1] : NULL;

		period->start = fmax(period->start, last ? last->end : lane->start);
		period->end = fmin(period->end, lane->end);
		if (period->start <= period->end &&
		    !(last && (join_spin(lane, last, period) || join_retry(last, period))))
			lane->periods.at[kept++] = *period;
	}
	lane->periods.n = kept;
	vec_each(period, &lane->periods) {
		period->ns = period->end - period->start;
		period->spinning_ns = fmin(period->spinning_ns, period->ns);
	}
}

static int earlier_tick(const void *a, const void *b)
{
	return COMPARE(((const struct tick *)a)->time, ((const struct tick *)b)->time);
}

void periods_settle(struct history *history)
{
	const struct profile *profile = history->profile;

	each_lane(lane, history)
	{
		const struct run *run = lane->track->run;
		const struct site *allocator = find_hot_allocator(lane);

		if (!lane->thread->end_ns &&
		    (!run->complete || run->end.ending == ENDING_LEFT_RUNNING) &&
		    !profile->selection.to_ns)
			add_open_wait(lane, run->start.flags & RUN_SWITCHES);
		classify(&lane->periods);
		classify(&lane->off_cpu);
		classify(&lane->sums);
		if (allocator) {
			move_brief_blocks(&lane->off_cpu, allocator, (double)run->start.tick_ns);
			move_brief_blocks(&lane->sums, allocator, (double)run->start.tick_ns);
		}
		merge_off_cpu(lane);
		if (!profile->has_time)
			lane->ticks.n = 0;
		vec_sort(&lane->ticks, earlier_tick);
		find_spinning(lane, profile->ns_per_weight);
		tidy_periods(lane);
	}
}
