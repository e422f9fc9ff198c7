#include "lib/analysis/phases/course.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/wait_kinds.h"

#define SLICES_MAX 2048

/* A call can set the pace if it is made this often in most slices, and takes this share of time. */
#define PACE_CALLS_MIN 4
#define PACE_SLICES_MIN 0.8
#define PACE_SHARE_MIN 0.02

/* Iterations that fill the run to within this share of it follow each other. */
#define SCATTER_MIN 0.1

#define grown_to(vec, index)                \
	({                                  \
		while ((vec)->n <= (index)) \
			vec_add(vec);       \
		&(vec)->at[index];          \
	})

static double since_start(const struct course *course, int64_t ns)
{
	return (double)(int64_t)((uint64_t)ns - (uint64_t)course->origin_ns);
}

static void add_to_slice(const struct course *course, track_values *track, double value)
{
	if (course->slice_ends.n)
		*grown_to(track, course->slice_ends.n - 1) += value;
}

static void count_migration(struct course *course, const struct sample *sample)
{
	int32_t *last = grown_to(&course->last_cpus, sample->thread->index);

	if (sample->cpu == CPU_UNKNOWN)
		return;
	course->knows_cpus = true;
	if (*last && *last != sample->cpu + 1)
		add_to_slice(course, &course->side[TRACK_MIGRATIONS], 1);
	*last = sample->cpu + 1;
}

static void add_sample(struct course *course, const struct sample *sample)
{
	double weight = sample_weight(sample);

	if (weight <= 0)
		return;

	enum jit_role role = jit_sample_role(&course->roles, sample);

	add_to_slice(course, grown_to(&course->components, stack_component(sample->stack)->index),
		     weight);
	if (role == JIT_COMPILER || role == JIT_COLLECTOR)
		add_to_slice(course,
			     &course->side[role == JIT_COMPILER ? TRACK_COMPILER : TRACK_COLLECTOR],
			     weight);
	count_migration(course, sample);
}

static void add_interval(struct course *course, const struct interval *interval, bool sampled)
{
	course->slice_ends.at[course->slice_ends.n - 1] = since_start(course, interval->end_ns);
	vec_each(sample, &interval->samples)
		add_sample(course, sample);
	vec_each(usage, &interval->usages) {
		const struct site *site = usage->site;

		if (site->edge)
			add_to_slice(course, grown_to(&course->calls, site->edge->index),
				     usage->sum.count);
		if (!sampled && !site_waits(site))
			add_to_slice(course, grown_to(&course->components, site->callee->index),
				     usage->sum.context_ns + usage->sum.estimated_ns);
	}
}

static void add_slices(struct course *course, const struct run *run, bool sampled)
{
	size_t each = 1 + run->timeline->intervals.n / (SLICES_MAX + 1), added = 0;

	vec_each(interval, &run->timeline->intervals) {
		if (interval->end_ns <= run->from_ns)
			continue;
		if (!added)
			course->start_ns = since_start(course, interval->start_ns);
		if (!added || (added % each == 0 && interval->end_ns > interval->start_ns))
			vec_add(&course->slice_ends);
		added++;
		add_interval(course, interval, sampled);
	}
}

static void merge_points(struct point *into, const struct point *next)
{
	into->mean_ns = (into->mean_ns * into->count + next->mean_ns * next->count) /
			(into->count + next->count);
	into->count += next->count;
	into->end_ns = next->end_ns;
}

static void add_iteration(struct course *course, const struct thread *thread,
			  const struct record_iteration *iteration)
{
	size_t n = course->points.n;
	struct point point = {
		.first = (double)iteration->index,
		.count = (double)iteration->count,
		.start_ns = n ? course->points.at[n - 1].end_ns
			      : fmax(0, since_start(course, iteration->start_ns)),
		.mean_ns = fmax(1, (double)iteration->total_ns / (double)iteration->count),
	};

	if (thread)
		*index_slot(&course->tids, &thread->tid, sizeof(thread->tid)) = course;
	point.end_ns = fmax(point.start_ns, since_start(course, iteration->end_ns));
	if (n && course->points.at[n - 1].count < course->points.at[0].count) {
		merge_points(&course->points.at[n - 1], &point);
		return;
	}
	*vec_add(&course->points) = point;
}

static bool is_steady(const struct course *course, const struct edge *edge)
{
	double busy = 0;

	if (edge->index >= course->calls.n)
		return false;
	vec_each(count, &course->calls.at[edge->index])
		busy += *count >= PACE_CALLS_MIN;
	return busy >= PACE_SLICES_MIN * (double)course->slice_ends.n;
}

/* The least frequent is the outermost, whose number a slowdown is least likely to multiply. */
static const struct edge *find_pace(const struct course *course, const struct profile *profile)
{
	const struct edge *pace = NULL;

	profile_each(edge, &profile->edges)
		if (edge->figures.total_ns >= PACE_SHARE_MIN * profile->wall_ns &&
		    edge->wait_kind != WAIT_SLEEP && is_steady(course, edge) &&
		    (!pace || edge->figures.count < pace->figures.count))
			pace = edge;
	return pace;
}

/* Slices before its first call and after its last are not part of its loop. */
static void add_paced_points(struct course *course)
{
	const track_values *calls = &course->calls.at[course->pace->index];
	double done = 0, start_ns = 0;

	for (size_t i = 0; i + 1 < calls->n; i++) {
		double end_ns = course->slice_ends.at[i], count = calls->at[i];

		if (count <= 0)
			continue;
		if (done > 0)
			*vec_add(&course->points) = (struct point){ done, count, start_ns, end_ns,
								    (end_ns - start_ns) / count };
		done += count;
		start_ns = end_ns;
	}
}

static bool is_scattered(const struct course *course)
{
	double total_ns = 0;

	vec_each(point, &course->points)
		total_ns += point->mean_ns * point->count;

	double span_ns =
		course->points.at[course->points.n - 1].end_ns - course->points.at[0].start_ns;

	return fabs(total_ns - span_ns) > SCATTER_MIN * span_ns;
}

void course_init(struct course *course, const struct profile *profile)
{
	const struct run *run = profile->selected.at[0];

	*course = (struct course){ .origin_ns = run->start.start_ns };
	if (!profile->has_calls)
		return;
	add_slices(course, run, profile->tally.of[PERF_MEANS_CLOCK].samples > 0);
	if (!course->slice_ends.n)
		return;
	vec_each(iteration, &run->timeline->iterations)
		if (time_in_range(run, iteration->record.end_ns))
			add_iteration(course, iteration->thread, &iteration->record);
	if (course->points.n) {
		course->scattered = is_scattered(course);
		return;
	}
	course->pace = find_pace(course, profile);
	if (course->pace)
		add_paced_points(course);
}

void course_release(struct course *course)
{
	vec_each(track, &course->calls)
		vec_free(track);
	vec_each(track, &course->components)
		vec_free(track);
	for (int i = 0; i < SIDE_TRACKS; i++)
		vec_free(&course->side[i]);
	vec_free(&course->calls);
	vec_free(&course->components);
	vec_free(&course->points);
	vec_free(&course->slice_ends);
	vec_free(&course->last_cpus);
	vec_free(&course->roles);
	index_free(&course->tids, NULL);
}

double course_sum(const struct course *course, const track_values *track, double from_ns,
		  double to_ns)
{
	double sum = 0;

	for (size_t i = 0; i < track->n; i++) {
		double start = course_slice_start(course, i), end = course->slice_ends.at[i];

		if (end > start)
			sum += track->at[i] * fmax(0, fmin(end, to_ns) - fmax(start, from_ns)) /
			       (end - start);
	}
	return sum;
}
