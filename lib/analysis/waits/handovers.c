/* Finds the wakers that the recording does not name, by what other threads did during each wait. */
#include "lib/analysis/waits/model.h"

#define ANY_PROCESS (-1)

enum deed {
	SENDS,
	RECEIVES,
	UNLOCKS, /* a file or a System V semaphore */
	WORKS,
};

typedef VEC(struct handover) handover_list;

/* `among` is a pid, or for a lock the name of its file. */
static void add(struct index **lists, enum deed deed, intptr_t among, struct handover handover)
{
	const intptr_t key[] = { deed, among };
	void **slot = index_slot(lists, key, sizeof(key));
	handover_list *list = *slot ?: (*slot = NEW(handover_list));

	*vec_add(list) = handover;
}

static void free_list(void *list)
{
	vec_free((handover_list *)list);
	free(list);
}

/* The last that began before the wait was over, if another thread was at it during the wait. */
static const struct handover *last_within(struct index *lists, enum deed deed, intptr_t among,
					  const struct lane *lane, const struct period *period)
{
	const intptr_t key[] = { deed, among };
	const handover_list *list = index_find(lists, key, sizeof(key));
	size_t after = list ? count_upto(list, .start, period->end) : 0;
	const struct handover *last = after ? &list->at[after - 1] : NULL;

	return last && last->lane != lane && last->end >= period->start ? last : NULL;
}

static bool sends(const struct site *site)
{
	return name_matches(site_symbol(site),
			    GLOBS("*write*", "send*", "msgsnd", "mq_*send", "fflush*", "fput*",
				  "*fprintf*", "__overflow"));
}

static bool receives(const struct site *site)
{
	return name_matches(site_symbol(site), GLOBS("*read*", "*recv*", "msgrcv", "mq_*receive"));
}

bool site_locks_in_kernel(const struct site *site)
{
	return site_waits(site) && site->edge->wait_kind == WAIT_LOCK &&
	       name_matches(site_symbol(site),
			    GLOBS("flock", "lockf*", "fcntl*", "semop", "semtimedop"));
}

static int earlier_handover(const void *a, const void *b)
{
	return COMPARE(((const struct handover *)a)->start, ((const struct handover *)b)->start);
}

static struct index *list_deeds(struct track *track)
{
	struct index *lists = NULL;

	vec_sort(&track->handovers, earlier_handover);
	vec_each(call, &track->handovers) {
		enum deed deed = sends(call->site) ? SENDS : RECEIVES;

		if (site_locks_in_kernel(call->site)) {
			add(&lists, UNLOCKS, (intptr_t)call->name, *call);
		} else if (deed == SENDS || receives(call->site)) {
			add(&lists, deed, ANY_PROCESS, *call);
			add(&lists, deed, call->lane->thread->pid, *call);
		}
	}
	profile_each(tick, &track->ticks)
		add(&lists, WORKS, tick->lane->thread->pid,
		    (struct handover){ tick->time, tick->time, .lane = tick->lane });
	return lists;
}

/* Another thread moved data the other way: of the process that holds the other end, if known. */
static void find_transfer(struct index *lists, const struct lane *lane, struct period *period)
{
	const struct handover *call =
		last_within(lists, sends(period->site) ? RECEIVES : SENDS,
			    period->waker ? period->waker->thread->pid : ANY_PROCESS, lane, period);

	if (!call || (!period->waker &&
		      (call->start < period->start || period->end - call->end >= AT_ONCE_NS)))
		return;
	period->waker = call->lane;
	period->waker_site = call->site;
	period->wake = call->start < period->start ? call->end : call->start;
	period->guessed = true;
}

/* A thread that never had to wait for the lock may not have had its file named. */
static void find_unlock(struct index *lists, const struct lane *lane, struct period *period)
{
	const struct handover *call =
		last_within(lists, UNLOCKS, (intptr_t)period->name, lane, period)
			?: last_within(lists, UNLOCKS, 0, lane, period);

	if (!call || call->start < period->start)
		return;
	period->waker = call->lane;
	period->waker_site = call->site;
	period->wake = call->start;
	period->guessed = !call->name;
}

/* The thread of its process that was last seen at work, for as long as that went on. */
static void find_work(struct index *lists, const struct lane *lane, struct period *period)
{
	const struct handover *work = last_within(lists, WORKS, lane->thread->pid, lane, period);

	if (!work)
		return;

	const period_list *waits = &work->lane->periods;
	size_t next = count_upto(waits, .start, work->start);

	period->waker = work->lane;
	period->wake = fmin(period->end, next < waits->n ? waits->at[next].start : work->lane->end);
	period->guessed = true;
}

static void find_waker(struct index *lists, const struct lane *lane, struct period *period)
{
	if (period->open || (period->waker && !period->guessed))
		return;
	if (period_is_parked(period) &&
	    (!period->waker || period->waker->thread->pid == lane->thread->pid)) {
		find_work(lists, lane, period);
		return;
	}
	if (period->outside || (period->end >= lane->end && !period->waker))
		return;
	if (site_locks_in_kernel(period->site))
		find_unlock(lists, lane, period);
	else if (wait_is_io(period->kind) && (period->waker || period->kind != WAIT_FILE))
		find_transfer(lists, lane, period);
	else if (!period->waker && period->uncalled && wait_is_for_a_thread(period->kind) &&
		 period->kind != WAIT_JOIN)
		find_work(lists, lane, period);
}

/* A peer that was gone for most of a poll did not end it: more likely its time ran out. */
static void doubt_poll(struct period *period)
{
	if (period->guessed && period_polls(period) &&
	    2 * period->wake < period->start + period->end) {
		period->waker = NULL;
		period->waker_site = NULL;
		period->guessed = false;
	}
}

/* The waits in stdio before the recorder's first look are for the same pipe as the one after. */
static void lend_peers(const struct lane *lane)
{
	struct index *next = NULL; /* by site, the waker of the next wait there */

	for (size_t i = lane->periods.n; i-- > 0;) {
		struct period *period = &lane->periods.at[i];

		if (period->kind != WAIT_PIPE || period->outside || period->open)
			continue;

		struct lane **peer = (struct lane **)index_pair_slot(&next, period->site, NULL);

		if (period->waker || period->name) {
			*peer = period->waker;
		} else if (*peer) {
			period->waker = *peer;
			period->wake = fmin(period->end, (*peer)->end);
			period->guessed = true;
		}
	}
	index_free(&next, NULL);
}

/*
 * A wait in stdio that the recorder had no look at. If another thread reads this one's output from
 * a pipe, and was not waiting all the while itself, that pipe was full.
 */
static void find_full_pipes(struct lane *reader, const struct lane *writer)
{
	vec_each(period, &writer->periods) {
		const struct period *other = lane_period_at(reader, period->end);

		if (period->kind != WAIT_UNKNOWN || period->waker || period->outside ||
		    period->open || !sends(period->site) || period->end > reader->end ||
		    (other && other->start <= period->start))
			continue;
		period->kind = WAIT_PIPE;
		period->waker = reader;
		period->wake = other ? other->start : period->end;
		period->guessed = true;
	}
}

static void find_readers(const struct track *track)
{
	CLEANUP(freep) bool *has_reader = mem_zeroed(track->lanes.n + 1, sizeof(*has_reader));

	profile_each(lane, &track->lanes)
		vec_each(period, &lane->periods) {
			const struct lane *writer = period->waker;

			if (period->kind == WAIT_PIPE && writer && writer != lane &&
			    writer->track == track && receives(period->site) &&
			    !has_reader[writer->index]) {
				has_reader[writer->index] = true;
				find_full_pipes(lane, writer);
			}
		}
}

void handovers_find(struct track *track)
{
	struct index *lists = list_deeds(track);

	find_readers(track);
	profile_each(lane, &track->lanes)
		vec_each(period, &lane->periods) {
			find_waker(lists, lane, period);
			doubt_poll(period);
		}
	profile_each(lane, &track->lanes)
		lend_peers(lane);
	index_free(&lists, free_list);
	vec_free(&track->handovers);
}
