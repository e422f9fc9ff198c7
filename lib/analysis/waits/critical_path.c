/*
 * The run lasts as long as its main thread. Each wait of that thread is passed on to whoever ended
 * it, for as long as it lasted, and so on down. A wait that this never reaches delayed nothing. A
 * job lasts as long as its last rank.
 */
#include "lib/analysis/waits/model.h"

/* The waits that have been passed on, the innermost first. */
struct chain {
	const struct chain *outer;
	const struct lane *lane;
	const struct period *period;
	int depth;
};

/* What was found at the end of the chain while a wait was passed on. */
struct passage {
	double slack_ns;   /* while its own waker ran: what sharing that work would have saved */
	double working_ns; /* a thread ran */
	double stalled_ns; /* one waited for a timer, a device or another program */
};

static bool chain_has_lane(const struct chain *chain, const struct lane *lane)
{
	for (; chain; chain = chain->outer)
		if (chain->lane == lane)
			return true;
	return false;
}

/* Threads that queue for a lock wait for the same thing, which counts once. */
static bool chain_has_lock(const struct chain *chain, const struct site *site)
{
	for (; chain; chain = chain->outer)
		if (chain->period->exclusive && (!site || chain->period->site->edge == site->edge))
			return true;
	return false;
}

static void mark_running(const struct lane *lane, double from, double to, const struct chain *chain)
{
	bool behind_lock = chain_has_lock(chain, NULL);

	for (size_t i = count_upto(&lane->ticks, .time, from);
	     i < lane->ticks.n && lane->ticks.at[i].time <= to; i++)
		lane->ticks.at[i].critical = true;
	for (size_t i = count_upto(&lane->pieces, .end, from);
	     i < lane->pieces.n && lane->pieces.at[i].start < to; i++) {
		const struct piece *piece = &lane->pieces.at[i];
		double ns = overlap(piece->start, piece->end, from, to);

		if (piece->window) {
			piece->window->critical_ns += ns;
			piece->window->behind_lock_ns += behind_lock ? ns : 0;
		}
	}
}

/* A thread that does little but sleep, poll or time out is watching those that work. */
static bool may_watch(const struct lane *lane, const struct period *period)
{
	bool timer = period->kind == WAIT_SLEEP || period->kind == WAIT_UNKNOWN ||
		     period_polls(period) || period_is_handoff(period);

	return timer && (!lane->worker || period->kind == WAIT_JOIN || period->retried);
}

/* The last worker to be seen at work before `to`, or NULL. */
static struct lane *find_watched(const struct lane *lane, double from, double to)
{
	const struct track *track = lane->track;
	size_t after = count_upto(&track->worker_ticks, ->time, nextafter(to, -INFINITY));
	const struct tick *last = after ? track->worker_ticks.at[after - 1] : NULL;

	return last && last->time >= from && last->lane != lane && last->lane->start < to
		       ? last->lane
		       : NULL;
}

static double idle_share(const struct lane *lane)
{
	return lane->idle_ns / fmax(1, lane->end - lane->start);
}

/* Of two that end together, the other is most likely kept waiting by the less idle. */
static bool straggles(const struct lane *lane, const struct lane *other, double since)
{
	return fabs(lane->end - other->end) <=
			       TOGETHER_SHARE * (fmax(lane->end, other->end) - since)
		       ? idle_share(lane) < idle_share(other)
		       : lane->end > other->end;
}

/* A row of joins waits for the last worker to end, in whatever order they are joined. */
static void find_stragglers(const struct lane *lane)
{
	struct lane *last = NULL; /* of the workers in the rest of the row */

	for (size_t i = lane->periods.n; i-- > 0;) {
		struct period *join = &lane->periods.at[i];

		if (join->kind != WAIT_JOIN || !join->waker) {
			last = NULL;
			continue;
		}
		if (last &&
		    (last->start >= join->end ||
		     join[1].start - join->end > TOGETHER_SHARE * (last->end - join->start)))
			last = NULL;
		join->straggler =
			last && straggles(last, join->waker, join->start) ? last : join->waker;
		last = join->straggler->worker ? join->straggler : last;
	}
}

static void find_retries(const struct lane *lane)
{
	for (size_t i = lane->periods.n; i-- > 1;) {
		struct period *next = &lane->periods.at[i], *poll = next - 1;

		poll->retried = period_polls(poll) && period_is_repeated(poll, next) &&
				(next->waker || next->retried);
	}
}

static void prepare(const struct lane *lane)
{
	double since = lane->start;

	find_stragglers(lane);
	find_retries(lane);
	vec_each(period, &lane->periods) {
		period->since = since;
		since = period->exclusive ? since : period->end;
	}
}

/* The waker would have been ready sooner, had it not just waited for a lock that this thread held.
 */
static void charge_own_locks(const struct lane *lane, const struct period *period, double most_ns)
{
	const period_list *periods = &period->waker->periods;

	for (size_t i = count_upto(periods, .end, period->since);
	     i < periods->n && periods->at[i].start < period->start; i++) {
		struct period *lock = &periods->at[i];
		double ns = fmin(most_ns, lock->ns - lock->critical_ns);

		if (!lock->exclusive || lock->waker != lane || ns <= 0)
			continue;
		lock->critical_ns += ns;
		lock->wall_ns +=
			ns * occupancy_spare(lane->track, lock->start, lock->end) / lock->ns;
		most_ns -= ns;
	}
}

static void follow(struct lane *lane, double from, double to, const struct chain *chain,
		   struct passage *passage);

/* The last in which a peer kept it waiting, and came between the two times; or NULL. */
static const struct period *last_late(const struct lane *lane, double from, double to,
				      const struct chain *chain)
{
	for (size_t i = lane->has_peers ? count_upto(&lane->periods, .start, to) : 0;
	     i-- > 0 && lane->periods.at[i].end > from;) {
		const struct period *period = &lane->periods.at[i];

		if (period->late_ns > 0 && period->wake > from && period->wake < to &&
		    !chain_has_lane(chain, period->waker))
			return period;
	}
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most CHAIN_MAX deep */
static struct passage pass_on(struct lane *lane, double from, double to, const struct chain *chain)
{
	struct passage passage = { 0 };

	/* Before a thread began, what it was to do waited for its creator. */
	for (int i = 0; from < to && i < CHAIN_MAX; i++) {
		if (!lane || chain_has_lane(chain, lane))
			break;
		/* No peer is the main one, so the path stays with the one that was late. */
		for (const struct period *late; (late = last_late(lane, from, to, chain));) {
			follow(lane, late->wake, fmin(to, lane->end), chain, &passage);
			to = late->wake;
			lane = late->waker;
		}
		follow(lane, fmax(from, lane->start), fmin(to, lane->end), chain, &passage);
		to = fmin(to, lane->start);
		lane = lane->creator;
	}
	return passage;
}

/*
 * A wait for work elsewhere costs nothing: the work does. One for data from a peer that is itself
 * waiting is as much a wait for I/O as if that peer had not been recorded.
 */
static double relayed_effect(const struct period *period, struct passage behind, double ns)
{
	bool for_an_end = period_polls(period) && period->wake >= period->waker->end;

	return wait_is_io(period->kind) && !for_an_end && behind.stalled_ns > 0
		       ? ns * behind.stalled_ns / (behind.stalled_ns + behind.working_ns)
		       : 0;
}

/* A brief wait in stdio may get no look, and then nothing is known of what ended it. */
static bool is_stall(const struct period *period)
{
	return period->outside || period->name ||
	       (period->kind != WAIT_PIPE && period->kind != WAIT_UNKNOWN);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void charge(struct lane *lane, struct period *period, struct lane *next, double from,
		   double to, const struct chain *outer, struct passage *passage)
{
	const struct chain chain = { outer, lane, period, outer ? outer->depth + 1 : 0 };
	double wake = period->waker ? fmax(from, fmin(to, period->wake)) : to;
	struct passage behind = pass_on(chain.depth < CHAIN_MAX ? next : NULL, from, wake, &chain);
	bool watches = next && !period->waker;

	if (next && next == period->waker && period_is_handoff(period))
		charge_own_locks(lane, period, wake - from);
	period->critical_ns += to - from;
	period->watches |= watches;
	passage->working_ns += behind.working_ns;
	passage->stalled_ns += next ? behind.stalled_ns : is_stall(period) ? to - from : 0;
	if (period->is_spare)
		return;
	if (period->exclusive)
		period->wall_ns += chain_has_lock(outer, period->site)
					   ? 0
					   : occupancy_spare(lane->track, from, to);
	else if (period_is_for_a_peer(period))
		period->wall_ns += to - (period->waker ? wake : from);
	else if (period->relayed)
		period->wall_ns += relayed_effect(period, behind, to - from);
	else if (watches)
		period->wall_ns += lanes_share_a_process(next, lane) ? behind.slack_ns : 0;
	else if (next && period_is_handoff(period))
		period->wall_ns += (period_is_parked(period) ? 0 : behind.slack_ns) +
				   occupancy_spare(lane->track, wake, to);
	else
		period->wall_ns += to - from;
}

/* A watcher's wait goes to one worker after another, and is its own while there is none. */
/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void cross(struct lane *lane, struct period *period, double from, double to,
		  const struct chain *chain, struct passage *passage)
{
	struct lane *next = period->straggler ?: period->waker;

	if (!next && may_watch(lane, period))
		for (struct lane *watched; from < to && (watched = find_watched(lane, from, to));) {
			double start = fmax(from, watched->start);
			double end = fmax(start, fmin(to, watched->end));

			charge(lane, period, NULL, end, to, chain, passage);
			charge(lane, period, watched, start, end, chain, passage);
			to = start;
		}
	charge(lane, period, next, from, to, chain, passage);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void follow(struct lane *lane, double from, double to, const struct chain *chain,
		   struct passage *passage)
{
	for (size_t i = count_upto(&lane->periods, .end, from); from < to; i++) {
		struct period *period = i < lane->periods.n ? &lane->periods.at[i] : NULL;
		double stop = period ? fmax(from, fmin(to, period->start)) : to;

		mark_running(lane, from, stop, chain);
		*(lane->thread->device ? &passage->stalled_ns : &passage->working_ns) +=
			stop - from;
		/* While others queue for a lock, that is why they are idle. */
		if (!lane->thread->device &&
		    occupancy_at(lane->track, (from + stop) / 2)->locked < 0.5)
			passage->slack_ns += occupancy_slack(lane->track, from, stop);
		if (stop >= to || !period)
			break;
		from = fmin(to, period->end);
		cross(lane, period, stop, from, chain, passage);
	}
}

/* When summed waits were is unknown, so they take their share of the time that counted. */
static void charge_sums(const struct lane *lane, const struct window *window)
{
	double length = window->end - window->start;
	double running = occupancy_at(lane->track, window->start + length / 2)->running;

	for (size_t i = 0; i < window->count && window->free_ns > 0; i++) {
		struct period *sum = &lane->sums.at[window->first + i];
		double counted_ns =
			window->critical_ns - (sum->exclusive ? window->behind_lock_ns : 0);
		/* While it waited, it was not among those running. */
		double others = running - (1 - window->waiting);

		sum->critical_ns = sum->wall_ns = fmin(1, sum->ns / window->free_ns) * counted_ns;
		if (sum->is_spare)
			sum->wall_ns = 0;
		else if (sum->exclusive)
			sum->wall_ns *= fmax(0, fmin(1, lane->track->cpus - others));
		else if (period_is_for_a_peer(sum))
			sum->wall_ns *= sum->late_ns > 0 ? 1 - sum->late_ns / sum->ns : 1;
		else if (sum->relayed)
			sum->wall_ns *= fmax(
				0, 1 - lane_running_share(sum->waker, window->start, window->end) /
						   window->waiting);
		else if (period_is_handoff(sum))
			sum->wall_ns *= occupancy_idle_share(lane->track, fmax(1, others));
	}
}

void critical_path_follow(struct track *track)
{
	struct lane *main = track->main, *last = main;

	if (!main)
		return;
	profile_each(lane, &track->lanes) {
		prepare(lane);
		last = lane->end > last->end ? lane : last;
	}
	profile_each(tick, &track->ticks)
		if (tick->lane->worker)
			*vec_add(&track->worker_ticks) = tick;
	pass_on(main, track->start, main->end, NULL);
	/* The run may outlast it, by pthread_exit or --wait-all. */
	pass_on(last, main->end, last->end, NULL);
	vec_free(&track->worker_ticks);
	profile_each(lane, &track->lanes)
		vec_each(window, &lane->windows)
			charge_sums(lane, window);
	lateness_weigh(track);
}
