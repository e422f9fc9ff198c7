/*
 * How often a call is made says nothing of a program's speed: a runtime's housekeeping goes on at
 * its own rate, and a server's calls follow its clients. A call is an iteration only if the work is
 * done in it, or in it and the calls that its caller makes once for each. The iteration's time is
 * then the time in those calls.
 */
#include "lib/analysis/phases/pace.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* A slice's mean is of use only with this many calls, and a series only if most slices have one. */
#define PACE_CALLS_MIN 4
#define PACE_SLICES_MIN 0.8

typedef VEC(const struct edge *) edge_list;

static const struct edge_track *track_of(const struct course *course, const struct edge *edge)
{
	return &course->edges.at[edge->index];
}

static double thread_work_ns(const struct thread *thread, bool has_switches)
{
	return fmax(0, thread->time_ns - (has_switches ? thread->blocked_ns : thread->waiting_ns));
}

/* How long a thread waited in the calls that one component made. */
static double *waiting_of(struct index **waiting, const struct usage *usage)
{
	void **slot = index_pair_slot(waiting, usage->thread, usage->site->edge->caller);

	return *slot = *slot ?: NEW(double);
}

/*
 * The work in each edge's calls, by its index. Their time includes nested waits, so it is cut by
 * the share of the thread's waiting that could lie in them: all but that in their caller's calls.
 */
static double *work_by_edge(const struct course *course, const struct profile *profile)
{
	double *work = mem_zeroed(course->edges.n + 1, sizeof(*work));
	bool switches = profile->has_switches;
	struct index *waiting = NULL;

	each_interval(interval, run, profile)
			vec_each(usage, &interval->usages) if (usage->site->edge &&
							       interval->end_ns > run->from_ns) *
		waiting_of(&waiting, usage) += usage_waiting_ns(usage, switches);
	each_interval(interval, run, profile) vec_each(usage, &interval->usages)
	{
		if (!usage->site->edge || interval->end_ns <= run->from_ns)
			continue;

		double work_ns = thread_work_ns(usage->thread, switches);
		double rest_ns = usage->thread->time_ns - *waiting_of(&waiting, usage);

		if (work_ns > 0)
			work[usage->site->edge->index] +=
				usage_busy_ns(usage, switches) * work_ns / fmax(work_ns, rest_ns);
	}
	index_free(&waiting, free);
	return work;
}

static bool is_steady(const struct course *course, const struct edge *edge)
{
	double busy = 0;

	if (edge->index >= course->edges.n)
		return false;
	vec_each(count, &track_of(course, edge)->calls)
		busy += *count >= PACE_CALLS_MIN;
	return busy >= PACE_SLICES_MIN * (double)course->slice_ends.n;
}

/* At any instant, each thread may have made one of the two calls and not yet the other. */
static bool are_in_step(const struct course *course, const struct edge *a, const struct edge *b,
			double threads)
{
	double lead = 0;

	for (size_t i = 0; i < course->slice_ends.n && fabs(lead) <= threads; i++)
		lead += track_at(&track_of(course, a)->calls, i) -
			track_at(&track_of(course, b)->calls, i);
	return fabs(lead) <= threads;
}

/* Fills `body` with a call and its peers. */
static void find_body(const struct course *course, const edge_list *steady, const struct edge *edge,
		      double threads, edge_list *body)
{
	body->n = 0;
	profile_each(peer, steady)
		if (peer->caller == edge->caller && peer->wait_kind != WAIT_SLEEP &&
		    are_in_step(course, edge, peer, threads))
			*vec_add(body) = peer;
}

/* The first slice with a call and the last are not wholly part of the loop. */
static void add_points(struct course *course, const edge_list *body)
{
	const track_values *calls = &track_of(course, course->pace)->calls;
	double done = 0, start_ns = 0, time_ns = 0;

	for (size_t i = 0; i + 1 < calls->n; i++) {
		double end_ns = course->slice_ends.at[i], count = calls->at[i];

		profile_each(edge, body)
			time_ns += track_at(&track_of(course, edge)->time_ns, i);
		if (count <= 0)
			continue;
		if (done > 0)
			*vec_add(&course->points) = (struct point){ done, count, start_ns, end_ns,
								    fmax(1, time_ns / count) };
		done += count;
		start_ns = end_ns;
		time_ns = 0;
	}
}

/* The least frequent is the outermost, whose number a slowdown is least likely to multiply. */
static int less_frequent(const void *first, const void *second)
{
	const struct edge *a = *(const struct edge *const *)first;
	const struct edge *b = *(const struct edge *const *)second;

	return COMPARE(a->figures.count, b->figures.count) ?: COMPARE(a->index, b->index);
}

void pace_infer(struct course *course, const struct profile *profile)
{
	const struct run *run = profile->selected.at[0];
	CLEANUP(freep) double *work = work_by_edge(course, profile);
	edge_list steady = { 0 }, body = { 0 };
	double work_ns = 0;

	profile_each(thread, &run->threads)
		work_ns += thread_work_ns(thread, profile->has_switches);
	profile_each(edge, &profile->edges)
		if (is_steady(course, edge))
			*vec_add(&steady) = edge;
	vec_sort(&steady, less_frequent);
	profile_each(edge, &steady) {
		const struct edge *busiest = edge;
		double held_ns = 0;

		find_body(course, &steady, edge, (double)run->threads.n, &body);
		profile_each(peer, &body) {
			held_ns += work[peer->index];
			busiest = work[peer->index] > work[busiest->index] ? peer : busiest;
		}
		if (!body.n || 2 * held_ns <= work_ns)
			continue;
		course->pace = busiest;
		course->pace_peers = body.n - 1;
		add_points(course, &body);
		break;
	}
	vec_free(&steady);
	vec_free(&body);
}
