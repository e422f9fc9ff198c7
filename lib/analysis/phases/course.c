#include "lib/analysis/phases/course.h"

#include "lib/analysis/phases/pace.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define SLICES_MAX 2048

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

static void add_sample(struct course *course, const struct sample *sample, bool has_jit)
{
	double weight = sample_weight(sample);

	if (weight <= 0)
		return;

	enum role role = sample_role(sample);

	add_to_slice(course, grown_to(&course->components, stack_component(sample->stack)->index),
		     weight);
	if (role == ROLE_COMPILER || role_collects(role))
		add_to_slice(
			course,
			&course->side[role == ROLE_COMPILER ? TRACK_COMPILER : TRACK_COLLECTOR],
			weight);
	if (has_jit && role_tier(role, sample->stack))
		add_to_slice(course, &course->tiers[role_tier(role, sample->stack)], weight);
	count_migration(course, sample);
}

static void add_calls(struct course *course, const struct usage *usage, bool switches)
{
	struct edge_track *track = grown_to(&course->edges, usage->site->edge->index);

	add_to_slice(course, &track->calls, usage->sum.count);
	add_to_slice(course, &track->time_ns, usage_busy_ns(usage, switches));
}

static void add_interval(struct course *course, const struct interval *interval,
			 const struct profile *profile)
{
	bool sampled = profile->tally.of[PERF_MEANS_CLOCK].samples > 0;
	bool switches = profile->has_switches;

	course->slice_ends.at[course->slice_ends.n - 1] = since_start(course, interval->end_ns);
	vec_each(sample, &interval->samples)
		add_sample(course, sample, profile->roles & 1U << ROLE_COMPILED);
	vec_each(usage, &interval->usages) {
		const struct site *site = usage->site;

		if (site->edge)
			add_calls(course, usage, switches);
		add_to_slice(course, &course->side[TRACK_SWITCHES],
			     switches ? usage->sum.blocks + usage->sum.preemptions : NAN);
		if (!sampled && !site_waits(site))
			add_to_slice(course, grown_to(&course->components, site->callee->index),
				     usage->sum.context_ns + usage->sum.estimated_ns);
	}
}

static void add_slices(struct course *course, const struct run *run, const struct profile *profile)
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
		add_interval(course, interval, profile);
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
	add_slices(course, run, profile);
	if (!course->slice_ends.n)
		return;
	vec_each(iteration, &run->timeline->iterations)
		if (time_in_range(run, iteration->record.end_ns))
			add_iteration(course, iteration->thread, &iteration->record);
	if (!course->points.n)
		pace_infer(course, profile);
	course->scattered = course->points.n && is_scattered(course);
}

void course_release(struct course *course)
{
	vec_each(track, &course->edges) {
		vec_free(&track->calls);
		vec_free(&track->time_ns);
	}
	vec_each(track, &course->components)
		vec_free(track);
	for (int i = 0; i < SIDE_TRACKS; i++)
		vec_free(&course->side[i]);
	for (int i = 0; i < TIERS; i++)
		vec_free(&course->tiers[i]);
	vec_free(&course->edges);
	vec_free(&course->components);
	vec_free(&course->points);
	vec_free(&course->slice_ends);
	vec_free(&course->last_cpus);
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
