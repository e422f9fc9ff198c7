#include "lib/analysis/waits/model.h"

/* How long after a thread's last sign of life it may still be what ended a wait. */
#define SAMPLE_REACH_NS (3.0 * NS_PER_MS)
#define TRANSFER_REACH_NS (300.0 * NS_PER_US)
#define SEARCHED 64

/* A span, and the lane that it is in. */
struct placed {
	struct lane *lane;
	struct span *span;
};

typedef VEC(struct placed) placed_list;

static int by_object(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	if (a->lane->thread->pid != b->lane->thread->pid)
		return COMPARE(a->lane->thread->pid, b->lane->thread->pid);
	if (a->span->object != b->span->object)
		return COMPARE(a->span->object, b->span->object);
	return span_order(a->span, b->span);
}

/* How many of the arrivals from `first` on were released together. */
static size_t count_party(const struct placed *first, size_t available)
{
	double opened = first->span->end;
	size_t count = 1;

	for (; count < available; count++) {
		const struct placed *next = &first[count];

		if (next->span->object != first->span->object || next->span->start >= opened ||
		    next->lane->thread->pid != first->lane->thread->pid)
			break;
		opened = fmin(opened, next->span->end);
	}
	return count;
}

/* The last to arrive does not wait, and its call may have been too brief for a record of its own.
 */
static void release_party(struct placed *party, size_t count)
{
	struct placed *last = &party[count - 1];
	struct span *span = last->span;
	bool complete = !span->waker || span->wake <= span->start;

	for (size_t i = 0; i < count; i++)
		complete |= party[i].span->end < span->wake || party[i].lane == span->waker;

	struct span model = *span;

	if (complete) {
		model = (struct span){ .waker = last->lane,
				       .waker_site = span->site,
				       .wake = span->start };
		span->count = count > 1 || span->end < last->lane->end ? 0 : 1;
		count--;
	}
	for (size_t i = 0; i < count; i++) {
		party[i].span->waker = model.waker;
		party[i].span->waker_site = model.waker_site;
		party[i].span->holder_site = NULL;
		party[i].span->wake = model.wake;
		party[i].span->meeting = true;
	}
}

static void drop_empty_spans(struct lane *lane)
{
	size_t kept = 0;

	vec_each(span, &lane->spans)
		if (span->count > 0)
			lane->spans.at[kept++] = *span;
	lane->spans.n = kept;
}

static void find_barrier_parties(struct track *track)
{
	placed_list arrivals = { 0 };

	profile_each(lane, &track->lanes)
		vec_each(span, &lane->spans)
			if (span->class == CLASS_BARRIER && !span->stretch && !span->open)
				*vec_add(&arrivals) = (struct placed){ lane, span };
	vec_sort(&arrivals, by_object);
	for (size_t i = 0, count; i < arrivals.n; i += count) {
		count = count_party(&arrivals.at[i], arrivals.n - i);
		release_party(&arrivals.at[i], count);
	}
	vec_free(&arrivals);
	profile_each(lane, &track->lanes)
		drop_empty_spans(lane);
}

/* The first threads of processes, by their end. */
struct leader {
	double end;
	struct lane *lane; /* NULL once it has been waited for */
};

typedef VEC(struct leader) leader_list;

static int earlier_leader(const void *a, const void *b)
{
	return COMPARE(((const struct leader *)a)->end, ((const struct leader *)b)->end);
}

static void find_child(const leader_list *leaders, const struct lane *lane, struct span *span)
{
	bool named = name_matches(site_symbol(span->site), GLOBS("waitpid", "wait4")) &&
		     (int32_t)span->object > 0;
	size_t after = count_upto(leaders, .end, span->end);

	for (size_t i = after; i-- > 0 && after - i <= SEARCHED;) {
		const struct lane *child = leaders->at[i].lane;

		if (child && child->thread->process->parent_pid == lane->thread->pid &&
		    (!named || child->thread->pid == (int32_t)span->object)) {
			span->waker = TAKE(leaders->at[i].lane);
			return;
		}
	}
}

static void find_joined(struct track *track)
{
	leader_list leaders = { 0 };

	profile_each(lane, &track->lanes)
		if (lane->thread->pid == lane->thread->tid && lane->thread->process)
			*vec_add(&leaders) = (struct leader){ lane->end, lane };
	vec_sort(&leaders, earlier_leader);
	profile_each(lane, &track->lanes)
		vec_each(span, &lane->spans) {
			if (span->class != CLASS_JOIN)
				continue;
			if (!span->waker && !strstr(site_symbol(span->site), "join"))
				find_child(&leaders, lane, span);
			span->waker_site = span->holder_site = NULL;
			if (span->waker)
				span->wake = fmin(span->waker->end, span->end);
		}
	vec_free(&leaders);
}

static bool sends(const struct site *site)
{
	return name_matches(site_symbol(site), GLOBS("*write*", "send*", "msgsnd", "mq_*send"));
}

static bool receives(const struct site *site)
{
	return name_matches(site_symbol(site), GLOBS("*read*", "*recv*", "msgrcv", "mq_*receive"));
}

/* Another thread moved data the other way just as the wait ended. */
static void guess_by_transfer(const struct lane *lane, struct span *span)
{
	const struct track *track = lane->track;
	size_t after = count_upto(&track->transfers, .start, span->end);
	bool (*opposite)(const struct site *) = sends(span->site) ? receives : sends;

	for (size_t i = after; i-- > 0 && after - i <= SEARCHED;) {
		const struct transfer *transfer = &track->transfers.at[i];

		if (transfer->start < span->start)
			return;
		if (transfer->lane != lane && span->end - transfer->end < TRANSFER_REACH_NS &&
		    opposite(transfer->site)) {
			span->waker = transfer->lane;
			span->waker_site = transfer->site;
			span->wake = transfer->start;
			span->guessed = true;
			return;
		}
	}
}

/* The thread of its process that was last seen at work. */
static void guess_by_samples(const struct lane *lane, struct span *span)
{
	const struct track *track = lane->track;
	size_t after = count_upto(&track->ticks, ->time, span->end);

	for (size_t i = after; i-- > 0 && after - i <= SEARCHED;) {
		const struct tick *tick = track->ticks.at[i];

		if (tick->time < span->end - SAMPLE_REACH_NS)
			return;
		if (tick->lane != lane && tick->lane->thread->pid == lane->thread->pid) {
			span->waker = tick->lane;
			span->wake = span->end;
			span->guessed = true;
			return;
		}
	}
}

static void guess_waker(const struct lane *lane, struct span *span)
{
	if (span->outside || span->open || span->end >= lane->end)
		return;
	if (span->class == CLASS_PIPE || span->class == CLASS_SOCKET || span->class == CLASS_IO)
		guess_by_transfer(lane, span);
	else if (span->stretch && span->class <= CLASS_ALLOCATOR)
		guess_by_samples(lane, span);
}

/* A barrier made by hand: one function either waits or, for the last to arrive, wakes all. */
static bool is_meeting(const struct span *span)
{
	const struct site *waker = span->waker_site;

	if (span->class == CLASS_BARRIER)
		return span->stretch || span->meeting;
	return span->class == CLASS_CONDITION && waker && waker->function &&
	       waker->function == span->site->function && strstr(site_symbol(waker), "broadcast");
}

static void **turn_slot(struct index **turns, const struct lane *lane, const struct span *span)
{
	const int64_t key[] = { (int64_t)lane->index, (int64_t)span->site->index, span->object };

	return index_slot(turns, key, sizeof(key));
}

static bool may_be_lock(const struct span *span)
{
	return span->waker && !span->meeting &&
	       (span->class == CLASS_CONDITION || span->class == CLASS_FUTEX ||
		span->class == CLASS_UNKNOWN);
}

/*
 * A lock may be built on a condition, a semaphore or a futex, as Python's and Rust's are. It shows
 * in that whoever ends a wait also waits, at other times, in the same place for the same object.
 */
static void find_locks(struct track *track)
{
	struct index *turns = NULL;

	for (int pass = 0; pass < 2; pass++)
		profile_each(lane, &track->lanes)
			for (size_t i = 0; i < lane->spans.n + lane->sums.n; i++) {
				struct span *span = i < lane->spans.n
							    ? &lane->spans.at[i]
							    : &lane->sums.at[i - lane->spans.n];

				if (may_be_lock(span) && pass == 0)
					*turn_slot(&turns, lane, span) = span;
				else if (may_be_lock(span))
					span->exclusive = *turn_slot(&turns, span->waker, span);
			}
	index_free(&turns, NULL);
}

static int earlier_transfer(const void *a, const void *b)
{
	return COMPARE(((const struct transfer *)a)->start, ((const struct transfer *)b)->start);
}

static void check_waker(const struct lane *lane, struct span *span)
{
	if (span->waker && (span->waker == lane || span->waker->track != lane->track))
		span->waker = NULL;
	span->meeting = span->waker && is_meeting(span);
	span->wake = fmin(span->wake, span->end);
}

void wakers_find(struct track *track)
{
	vec_sort(&track->transfers, earlier_transfer);
	find_barrier_parties(track);
	find_joined(track);
	profile_each(lane, &track->lanes) {
		vec_each(span, &lane->spans) {
			if (!span->waker)
				guess_waker(lane, span);
			check_waker(lane, span);
		}
		vec_each(sum, &lane->sums)
			check_waker(lane, sum);
	}
	find_locks(track);
	vec_free(&track->transfers);
}
