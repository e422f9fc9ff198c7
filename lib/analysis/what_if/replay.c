#include "lib/analysis/what_if/script.h"

/* A thread in the replay. */
struct actor {
	const struct lane *lane;
	const struct cue *cue; /* the next */
	size_t piece;
	double done_until; /* in the recording's time */
	double owed_ns; /* waits known only as sums, which come after the work that they were in */
	struct actor *next_at_gate;
};

struct gate {
	size_t missing;
	double opened;
	struct actor *waiting;
};

/* When an actor goes on; or without one, when a pool's first is done, unless that has changed. */
struct alarm {
	double due;
	struct actor *actor;
	struct pool *pool;
	size_t version;
};

typedef VEC(struct alarm) alarm_heap;

/* The threads that are at work on one part's CPUs. */
struct pool {
	double cpus;
	alarm_heap working; /* by the `served` at which each is done */
	double served; /* the CPU time that a thread would have had by `since`, from the start */
	double since;
	size_t version;
};

struct stage {
	const struct replay *replay;
	const struct speeds *speeds;
	struct gate *gates;
	struct pool *pools;
	alarm_heap alarms;
	double now, end;
	size_t finished;
};

static void heap_push(alarm_heap *heap, struct alarm alarm)
{
	size_t at = heap->n;

	vec_add(heap);
	for (; at && heap->at[(at - 1) / 2].due > alarm.due; at = (at - 1) / 2)
		heap->at[at] = heap->at[(at - 1) / 2];
	heap->at[at] = alarm;
}

static struct alarm heap_pop(alarm_heap *heap)
{
	struct alarm first = heap->at[0], last = heap->at[--heap->n];
	size_t at = 0;

	for (size_t child = 1; child < heap->n; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->n && heap->at[child + 1].due < heap->at[child].due;
		if (heap->at[child].due >= last.due)
			break;
		heap->at[at] = heap->at[child];
	}
	heap->at[at] = last;
	return first;
}

static void sleep_until(struct stage *stage, struct actor *actor, double time)
{
	heap_push(&stage->alarms, (struct alarm){ time, .actor = actor });
}

static double pool_rate(const struct pool *pool)
{
	return fmin(1, pool->cpus / fmax(1, (double)pool->working.n));
}

static void pool_catch_up(struct pool *pool, double now)
{
	pool->served += (now - pool->since) * pool_rate(pool);
	pool->since = now;
}

static void pool_set_alarm(struct stage *stage, struct pool *pool)
{
	pool->version++;
	if (pool->working.n)
		heap_push(&stage->alarms,
			  (struct alarm){ stage->now + (pool->working.at[0].due - pool->served) /
							       pool_rate(pool),
					  .pool = pool, pool->version });
}

static void start_work(struct stage *stage, struct actor *actor, double work_ns)
{
	struct pool *pool = &stage->pools[actor->lane->part->index];

	pool_catch_up(pool, stage->now);
	heap_push(&pool->working, (struct alarm){ pool->served + work_ns, .actor = actor });
	pool_set_alarm(stage, pool);
}

static double wait_speed(const struct stage *stage, const struct lane *lane,
			 const struct period *period)
{
	return stage->speeds && period ? stage->speeds->wait(stage->speeds->context, lane, period)
				       : 1;
}

static double summed_share(const struct stage *stage, const struct lane *lane,
			   const struct window *window)
{
	double recorded_ns = 0, kept_ns = 0;

	for (size_t i = 0; i < window->count && window->waiting > 0; i++) {
		const struct period *sum = &lane->sums.at[window->first + i];

		if (sum->kind != WAIT_PREEMPTED) {
			recorded_ns += sum->ns;
			kept_ns += sum->ns * wait_speed(stage, lane, sum);
		}
	}
	return window->waiting * (recorded_ns > 0 ? kept_ns / recorded_ns : 1);
}

/* The CPU time up to the actor's next cue. Being preempted by a stranger stays a part of it. */
static double take_work(const struct stage *stage, struct actor *actor)
{
	const struct lane *lane = actor->lane;
	const struct speeds *speeds = stage->speeds;
	double until = actor->cue->time, work_ns = 0;
	double own_share = replay_own_share(stage->replay, lane);

	for (; actor->piece < lane->pieces.n; actor->piece++) {
		const struct piece *piece = &lane->pieces.at[actor->piece];
		const struct window *window = piece->window;
		double ns = overlap(piece->start, piece->end, actor->done_until, until);
		double share = window ? 1 - window->waiting - own_share * window->preempted : 1;

		work_ns += ns * share * (speeds ? speeds->work(speeds->context, lane, piece) : 1);
		if (window && ns > 0)
			actor->owed_ns += ns * summed_share(stage, lane, window);
		if (piece->end > until)
			break;
	}
	actor->done_until = fmax(actor->done_until, until);
	return work_ns;
}

static void arrive(struct stage *stage, struct gate *gate)
{
	if (--gate->missing)
		return;
	gate->opened = stage->now;
	while (gate->waiting) {
		struct actor *actor = gate->waiting;

		gate->waiting = actor->next_at_gate;
		sleep_until(stage, actor, stage->now);
	}
}

/* Returns when the actor may go on, or NAN if it has joined the queue at a gate. */
static double pass_wait(struct stage *stage, struct actor *actor)
{
	const struct cue *cue = actor->cue;
	const struct period *period = cue->period;
	double speed = wait_speed(stage, actor->lane, period);

	if (cue->kind == CUE_DELAY || (speed != 1 && !period_is_for_a_peer(period)))
		return stage->now + speed * period->ns;

	struct gate *gate = &stage->gates[cue->gate];

	if (gate->missing) {
		actor->next_at_gate = gate->waiting;
		gate->waiting = actor;
		return NAN;
	}
	/* A call that did not have to wait took its time all the same. */
	if (period && period->wake <= period->start)
		return stage->now + speed * cue->latency;
	return fmax(stage->now, gate->opened + speed * cue->latency);
}

static void take_place(struct actor *actor, const struct swap *twin)
{
	actor->lane = twin->lane;
	actor->cue = twin->cue;
	actor->done_until = twin->cue->time;
	actor->piece = count_upto(&twin->lane->pieces, .end, actor->done_until);
}

/* Takes the actor as far as it gets at this instant. */
static void advance(struct stage *stage, struct actor *actor)
{
	for (;;) {
		const struct cue *cue = actor->cue;
		double work_ns = take_work(stage, actor), resume = stage->now;

		if (work_ns > 0 && actor->lane->thread->device) {
			sleep_until(stage, actor, stage->now + work_ns);
			return;
		}
		if (work_ns > 0) {
			start_work(stage, actor, work_ns);
			return;
		}
		if (actor->owed_ns > 0) {
			sleep_until(stage, actor, stage->now + actor->owed_ns);
			actor->owed_ns = 0;
			return;
		}
		if (cue->kind == CUE_END) {
			stage->finished++;
			return;
		}
		if (cue->kind == CUE_ARRIVE)
			arrive(stage, &stage->gates[cue->gate]);
		else if (cue->kind == CUE_SWAP)
			take_place(actor, &stage->replay->swaps.at[cue->gate ^ 1]);
		else if (cue->kind == CUE_NEEDED)
			stage->end = stage->now;
		else if (isnan(resume = pass_wait(stage, actor)))
			return;
		actor->cue++;
		if (resume > stage->now) {
			sleep_until(stage, actor, resume);
			return;
		}
	}
}

/* NULL if the next alarm is out of date. */
static struct actor *next_actor(struct stage *stage)
{
	struct alarm alarm = heap_pop(&stage->alarms);

	if (!alarm.actor && alarm.version != alarm.pool->version)
		return NULL;
	stage->now = fmax(stage->now, alarm.due);
	if (!alarm.actor) {
		pool_catch_up(alarm.pool, stage->now);
		alarm.actor = heap_pop(&alarm.pool->working).actor;
		pool_set_alarm(stage, alarm.pool);
	}
	return alarm.actor;
}

double replay_run(const struct replay *replay, const struct speeds *speeds)
{
	const struct track *track = replay->track;
	CLEANUP(freep) struct actor *actors = mem_zeroed(track->actors.n + 1, sizeof(*actors));
	CLEANUP(freep) struct gate *gates = mem_zeroed(replay->gates.n + 1, sizeof(*gates));
	CLEANUP(freep) struct pool *pools = mem_zeroed(replay->supplies.n, sizeof(*pools));
	struct stage stage = {
		replay, speeds, gates, pools, .now = track->start, .end = track->start
	};

	for (size_t i = 0; i < replay->supplies.n; i++)
		pools[i].cpus = replay->supplies.at[i].cpus;
	for (size_t i = 0; i < replay->gates.n; i++)
		gates[i] = (struct gate){ .missing = replay->gates.at[i], .opened = track->start };
	for (size_t i = 0; i < track->actors.n; i++) {
		actors[i] =
			(struct actor){ .lane = track->actors.at[i], .cue = replay->cues[i].at };
		sleep_until(&stage, &actors[i], track->start);
	}
	while (stage.alarms.n) {
		struct actor *actor = next_actor(&stage);

		if (actor)
			advance(&stage, actor);
	}
	for (size_t i = 0; i < replay->supplies.n; i++)
		vec_free(&pools[i].working);
	vec_free(&stage.alarms);
	return stage.finished == track->actors.n ? stage.end : NAN;
}
