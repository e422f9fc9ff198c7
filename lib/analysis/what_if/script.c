/* Finds the dependencies of a track: those that made a thread wait, and some that nearly did. */
#include "lib/analysis/what_if/script.h"

/* A thread that outlives the main one by less went with its process: unmapping can take so long. */
#define EXIT_NS (50.0 * NS_PER_MS)
/* The last of a pool to go idle that a wait depends on. It keeps the script linear in the waits. */
#define PEERS_SEARCHED 256

struct idler {
	const struct lane *lane;
	const struct period *period;
};

typedef VEC(struct idler) idler_list;

struct writer {
	struct replay *replay;
	struct index *meetings; /* their gates plus 1, by the last to arrive and when */
	struct index *idlers;   /* an idler_list in order, by site */
};

static void add_cue(struct replay *replay, const struct lane *lane, struct cue cue)
{
	*vec_add(&replay->cues[lane->index]) = cue;
}

static size_t add_gate(struct replay *replay)
{
	vec_add(&replay->gates);
	return replay->gates.n - 1;
}

/* What a thread does within a wait, such as a condition's release of its mutex, it does first. */
static double place_in(const struct lane *lane, double time)
{
	const struct period *period = lane_period_at(lane, time);

	return fmax(lane->start, fmin(lane->end, period ? period->start : time));
}

static void add_arrival(struct replay *replay, const struct lane *lane, double time, size_t gate)
{
	replay->gates.at[gate]++;
	add_cue(replay, lane, (struct cue){ place_in(lane, time), CUE_ARRIVE, .gate = gate });
}

static double just_before(double time)
{
	return nextafter(time, -INFINITY);
}

static size_t add_meeting(struct writer *writer, const struct lane *lane,
			  const struct period *period)
{
	struct replay *replay = writer->replay;
	const double key[] = { (double)period->waker->index, period->wake };
	size_t **gate = (size_t **)index_slot(&writer->meetings, key, sizeof(key));

	if (!*gate) {
		*gate = NEW(size_t);
		**gate = add_gate(replay);
		add_arrival(replay, period->waker, period->wake, **gate);
		/* A waker that was only guessed may have been anywhere. */
		if (!period->guessed && !lane_period_at(period->waker, period->wake))
			add_cue(replay, period->waker,
				(struct cue){ place_in(period->waker, period->wake), CUE_MEET,
					      .gate = **gate });
	}
	if (lane != period->waker) {
		/* After any swap within the wait. */
		replay->gates.at[**gate]++;
		add_cue(replay, lane,
			(struct cue){ just_before(period->end), CUE_ARRIVE, .gate = **gate });
	}
	return **gate;
}

/*
 * The last worker of a pool to finish tells whoever waits for them all, and goes idle where the
 * others already are. Had it been quicker, one of those would have been the last.
 */
static void add_pool(struct writer *writer, const struct lane *lane, const struct period *period,
		     size_t gate)
{
	const period_list *periods = &period->waker->periods;
	size_t next = count_upto(periods, .end, period->wake);

	while (next < periods->n && periods->at[next].exclusive)
		next++;
	if (next == periods->n || periods->at[next].start > period->wake + AT_ONCE_NS)
		return;

	const struct site *site = periods->at[next].site;
	const idler_list *idlers = index_find(writer->idlers, &site->index, sizeof(site->index));
	size_t after = idlers ? count_upto(idlers, .period->start, period->wake) : 0;

	for (size_t i = after; i-- > 0 && after - i <= PEERS_SEARCHED;) {
		const struct idler *idler = &idlers->at[i];

		if (idler->period->start < period->start)
			break;
		if (idler->period->end > period->wake && idler->lane != lane &&
		    idler->lane != period->waker)
			add_arrival(writer->replay, idler->lane, idler->period->start, gate);
	}
}

/* A wait for a device may have been for all that ended during it, and not only for the last. */
static void add_other_lanes(struct replay *replay, const struct lane *lane,
			    const struct period *period, size_t gate)
{
	const struct track *track = lane->track;

	for (size_t i = track->lanes.n; i < track->actors.n; i++) {
		const struct lane *other = track->actors.at[i];
		size_t ended = count_upto(&other->pieces, .end, period->wake);

		if (other != period->waker && lanes_share_a_process(other, lane) && ended &&
		    other->pieces.at[ended - 1].end > period->start)
			add_arrival(replay, other, other->pieces.at[ended - 1].end, gate);
	}
}

static void add_swap(struct replay *replay, const struct lane *lane, double time)
{
	add_cue(replay, lane, (struct cue){ time, CUE_SWAP, .gate = replay->swaps.n });
	vec_add(&replay->swaps)->lane = lane;
}

/*
 * A task went to another thread only since that one was idle too. Had it been busy, the thread that
 * made the task ready would have run it, in place of going idle. So the two change places.
 */
static void add_hand_over(struct replay *replay, const struct lane *lane,
			  const struct period *period)
{
	const period_list *periods = &period->waker->periods;
	size_t next = count_upto(periods, .end, period->wake);
	const struct period *idle = next < periods->n ? &periods->at[next] : NULL;

	if (!idle || !period_is_for_a_peer(idle) || idle->start > period->wake + AT_ONCE_NS ||
	    idle->end <= period->end || idle->start >= idle->end || period->late_ns <= 0)
		return;
	add_swap(replay, lane, fmax(period->start, fmin(idle->start, just_before(period->end))));
	add_swap(replay, period->waker, fmax(idle->start, period->start));
}

static bool starts_a_task(const struct period *period)
{
	return period->operation && period->operation->sum.kind == OPERATION_IDLE &&
	       period->operation->sum.peer == IDLE_TASK;
}

static bool is_signalled(const struct period *period)
{
	return period_is_handoff(period) && !period->meeting && !period->operation &&
	       (period->kind == WAIT_CONDITION || period->kind == WAIT_FUTEX);
}

static void add_period(struct writer *writer, const struct lane *lane, const struct period *period)
{
	struct replay *replay = writer->replay;
	struct cue cue = { period->end, CUE_DELAY, .period = period };

	if (period->waker && period->waker->serves_device) {
		add_cue(replay, lane, cue);
		return;
	}
	if (period->waker && period->meeting) {
		cue.gate = add_meeting(writer, lane, period);
	} else if (period->waker) {
		cue.gate = add_gate(replay);
		add_arrival(replay, period->waker, period->wake, cue.gate);
	}
	if (period->waker) {
		cue.kind = CUE_AWAIT;
		cue.latency = period->end - fmax(period->start, period->wake);
	}
	add_cue(replay, lane, cue);
	for (size_t i = period->first_need; i < period->first_need + period->needs; i++)
		add_arrival(replay, lane->needs.at[i].lane, lane->needs.at[i].time, cue.gate);
	if (period->waker && starts_a_task(period))
		add_hand_over(replay, lane, period);
	if (period->waker && is_signalled(period))
		add_pool(writer, lane, period, cue.gate);
	if (period->waker && period->kind == WAIT_DEVICE && !lane->thread->device)
		add_other_lanes(replay, lane, period, cue.gate);
}

/* A thread that is handed work is waited for in some way, even if it never made anyone wait. */
static void add_needed(struct replay *replay, const struct lane *lane)
{
	for (size_t i = lane->periods.n; i-- > 0;)
		if (lane->periods.at[i].waker && is_signalled(&lane->periods.at[i])) {
			add_cue(replay, lane,
				(struct cue){ .time = lane->periods.at[i].end,
					      .kind = CUE_NEEDED });
			return;
		}
}

static void add_lane(struct writer *writer, const struct lane *lane)
{
	struct replay *replay = writer->replay;
	const struct lane *main = lane->part->main;
	struct cue birth = { lane->start, CUE_AWAIT, .gate = add_gate(replay) };

	if (lane->serves_device) {
		add_cue(replay, lane, (struct cue){ .time = lane->start, .kind = CUE_END });
		return;
	}
	if (lane->creator && !lane->creator->serves_device && lane->creator->start < lane->start)
		add_arrival(replay, lane->creator, lane->start, birth.gate);
	else
		birth.latency = lane->start - lane->track->start;
	add_cue(replay, lane, birth);
	vec_each(period, &lane->periods)
		add_period(writer, lane, period);
	add_needed(replay, lane);
	/* One that ends with its process, or just after, was cut short. */
	if (lane == main || (lane->end > main->end + EXIT_NS && lane->thread->end_ns))
		add_cue(replay, lane, (struct cue){ .time = lane->end, .kind = CUE_NEEDED });
	add_cue(replay, lane, (struct cue){ .time = lane->end, .kind = CUE_END });
}

static int earlier_idler(const void *a, const void *b)
{
	return period_order(((const struct idler *)a)->period, ((const struct idler *)b)->period);
}

static void list_idlers(struct writer *writer, const struct track *track)
{
	VEC(idler_list *) lists = { 0 };

	profile_each(lane, &track->lanes)
		vec_each(period, &lane->periods) {
			if (!is_signalled(period) || lane->serves_device)
				continue;

			void **slot =
				index_slot(&writer->idlers, &period->site->index, sizeof(size_t));

			if (!*slot)
				*slot = *vec_add(&lists) = NEW(idler_list);
			*vec_add((idler_list *)*slot) = (struct idler){ lane, period };
		}
	profile_each(list, &lists)
		vec_sort(list, earlier_idler);
	vec_free(&lists);
}

static void free_idlers(void *list)
{
	vec_free((idler_list *)list);
	free(list);
}

static int earlier_cue(const void *left, const void *right)
{
	const struct cue *a = left, *b = right;

	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->gate, b->gate);
}

/* The most that the recorder can have taken from the threads: its CPU time while they ran. */
static double recorder_ns(const struct track *track)
{
	const struct run *run = track->run;

	return (double)run->end.recorder_ns *
	       fmin(1, run->wall_ns / fmax(1, (double)run->end_ns - (double)run->start.start_ns));
}

static double find_own_share(const struct track *track)
{
	double excess_ns = fmax(0, recorder_ns(track)), preempted_ns = 0;

	for (size_t i = 0; i + 1 < track->steps.n; i++)
		excess_ns += fmax(0, track->steps.at[i].running - track->cpus) *
			     (track->steps.at[i + 1].time - track->steps.at[i].time);
	profile_each(lane, &track->lanes)
		preempted_ns += lane->preempted_ns;
	return preempted_ns > 0 ? fmin(1, excess_ns / preempted_ns) : 0;
}

struct replay *replay_new(const struct track *track)
{
	struct replay *replay = NEW(struct replay);
	struct writer writer = { .replay = replay };

	replay->track = track;
	replay->cues = mem_zeroed(track->actors.n + 1, sizeof(*replay->cues));
	for (size_t i = 0; !i || i < track->parts.n; i++) {
		const struct track *part = track->parts.n ? track->parts.at[i] : track;

		*vec_add(&replay->supplies) = (struct supply){ part->cpus, find_own_share(part) };
	}
	list_idlers(&writer, track);
	profile_each(lane, &track->actors)
		add_lane(&writer, lane);
	for (size_t i = 0; i < track->actors.n; i++) {
		vec_sort(&replay->cues[i], earlier_cue);
		vec_each(cue, &replay->cues[i])
			if (cue->kind == CUE_SWAP)
				replay->swaps.at[cue->gate].cue = cue;
	}
	index_free(&writer.meetings, free);
	index_free(&writer.idlers, free_idlers);
	return replay;
}

double replay_own_share(const struct replay *replay, const struct lane *lane)
{
	return replay->supplies.at[lane->part->index].own_share;
}

void replay_free(struct replay *replay)
{
	for (size_t i = 0; i < replay->track->actors.n; i++)
		vec_free(&replay->cues[i]);
	free(replay->cues);
	vec_free(&replay->gates);
	vec_free(&replay->swaps);
	vec_free(&replay->supplies);
	free(replay);
}
