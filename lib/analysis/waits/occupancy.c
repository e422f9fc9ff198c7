/* How many threads ran at each instant, and how many could have. */
#include "lib/analysis/sizes.h"
#include "lib/analysis/waits/model.h"

/* A worker is at least this busy, beside those that do the run's work. A timer thread is not. */
#define WORKER_SHARE 0.1
/* Of a thread: what rounding leaves in a count once every share has been taken off again. */
#define ROUNDING 1e-6

struct change {
	double time;
	float running, locked;
	int workers;
};

typedef VEC(struct change) change_list;

/* On a crowded machine even a timer thread waits long for a CPU. */
static double on_cpu(const struct lane *lane)
{
	return fmax(0, lane->running_ns - lane->preempted_ns);
}

static double busy_share(const struct lane *lane)
{
	return lane->end > lane->start ? on_cpu(lane) / (lane->end - lane->start) : 0;
}

static void find_workers(struct track *track)
{
	double running_ns = 0, weighed = 0;

	profile_each(lane, &track->lanes) {
		running_ns += on_cpu(lane);
		weighed += on_cpu(lane) * busy_share(lane);
	}
	profile_each(lane, &track->lanes)
		lane->worker =
			lane->has_peers || busy_share(lane) * running_ns >= WORKER_SHARE * weighed;
}

static void add_change(change_list *changes, double start, double end, struct change change)
{
	change.time = start;
	*vec_add(changes) = change;
	*vec_add(changes) =
		(struct change){ end, -change.running, -change.locked, -change.workers };
}

static double worked_ns(const struct lane *lane, double from, double to)
{
	double ns = 0;

	for (size_t i = count_upto(&lane->ticks, .time, from);
	     i < lane->ticks.n && lane->ticks.at[i].time <= to; i++)
		ns += lane->ticks.at[i].ns;
	return ns;
}

/*
 * When a thread handed its place to the one that it joins: at the join if it worked beside that
 * one, and at that one's start if it only set it going. `since` is the end of its previous join.
 */
static double handed_over_at(const struct lane *lane, const struct period *join, double since)
{
	if (!join->waker)
		return join->start;

	double from = fmin(fmax(since, join->waker->start), join->start);
	double real_share_ns = WORKER_SHARE * busy_share(join->waker) * (join->end - from);

	return worked_ns(lane, from, join->start) < real_share_ns ? from : join->start;
}

static void list_places(change_list *changes, const struct lane *lane)
{
	double since = lane->start;

	vec_each(period, &lane->periods)
		if (period->kind == WAIT_JOIN) {
			add_change(changes, since, handed_over_at(lane, period, since),
				   (struct change){ .workers = 1 });
			since = period->end;
		}
	add_change(changes, since, lane->end, (struct change){ .workers = 1 });
}

static void list_changes(change_list *changes, const struct lane *lane)
{
	if (lane->worker)
		list_places(changes, lane);
	vec_each(piece, &lane->pieces) {
		const struct window *window = piece->window;

		add_change(changes, piece->start, piece->end,
			   (struct change){ .running = window ? (float)(1 - window->waiting) : 1,
					    .locked = window ? (float)window->locked : 0 });
	}
	vec_each(period, &lane->periods)
		if (period->exclusive)
			add_change(changes, period->start, period->end,
				   (struct change){ .locked = 1 });
}

static int earlier_change(const void *a, const void *b)
{
	return COMPARE(((const struct change *)a)->time, ((const struct change *)b)->time);
}

/* A number that lasts too briefly to have an effect is an accident of starting and ending. */
static double count_workers(const struct track *track, const change_list *changes)
{
	CLEANUP(freep) double *lasted = mem_zeroed(track->lanes.n + 1, sizeof(*lasted));
	double before = track->start, at_least = 0;
	long workers = 0;

	vec_each(change, changes) {
		if (workers >= 0 && (size_t)workers <= track->lanes.n)
			lasted[workers] += change->time - before;
		before = change->time;
		workers += change->workers;
	}
	for (size_t count = track->lanes.n; count > 1; count--) {
		at_least += lasted[count];
		if (at_least > EFFECT_MIN * (track->end - track->start))
			return (double)count;
	}
	return 1;
}

double occupancy_idle_share(const struct track *track, double running)
{
	return running > 0 ? fmax(0, 1 - running / track->width) : 0;
}

static double spare_share(const struct track *track, double running)
{
	return fmax(0, fmin(1, track->cpus - running));
}

void occupancy_measure(struct track *track)
{
	change_list changes = { 0 };
	struct step step = { .time = track->start };

	find_workers(track);
	profile_each(lane, &track->lanes)
		list_changes(&changes, lane);
	vec_sort(&changes, earlier_change);
	track->workers = count_workers(track, &changes);
	track->width = fmin(track->workers, track->cpus);
	*vec_add(&changes) = (struct change){ .time = track->end };
	vec_each(change, &changes) {
		double lasted = change->time - step.time;

		if (lasted > 0) {
			step.running = step.running < ROUNDING ? 0 : step.running;
			*vec_add(&track->steps) = step;
			step.slack_ns += lasted * occupancy_idle_share(track, step.running);
			step.spare_ns += lasted * spare_share(track, step.running);
			step.time = change->time;
		}
		step.running += change->running;
		step.locked += change->locked;
	}
	step.running = 0;
	*vec_add(&track->steps) = step;
	vec_free(&changes);
}

const struct step *occupancy_at(const struct track *track, double time)
{
	size_t after = count_upto(&track->steps, .time, time);

	return &track->steps.at[after ? after - 1 : 0];
}

static double slack_until(const struct track *track, double time)
{
	const struct step *step = occupancy_at(track, time);

	return step->slack_ns + (time - step->time) * occupancy_idle_share(track, step->running);
}

static double spare_until(const struct track *track, double time)
{
	const struct step *step = occupancy_at(track, time);

	return step->spare_ns + (time - step->time) * spare_share(track, step->running);
}

double occupancy_slack(const struct track *track, double from, double to)
{
	return slack_until(track, to) - slack_until(track, from);
}

double occupancy_spare(const struct track *track, double from, double to)
{
	return spare_until(track, to) - spare_until(track, from);
}
