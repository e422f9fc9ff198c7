#include "lib/analysis/phases/course.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define SLICES_MAX 2048
#define POINTS_MAX (1 << 19)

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

static void halve_track(track_values *track)
{
	for (size_t i = 0; i < track->n; i += 2)
		track->at[i / 2] = track->at[i] + track_at(track, i + 1);
	track->n = (track->n + 1) / 2;
}

static void halve_slices(struct course *course)
{
	course->slice_ends.n /= 2;
	for (size_t i = 0; i < course->slice_ends.n; i++)
		course->slice_ends.at[i] = course->slice_ends.at[2 * i + 1];
	vec_each(track, &course->calls)
		halve_track(track);
	vec_each(track, &course->components)
		halve_track(track);
	vec_each(track, &course->sampled)
		halve_track(track);
	for (int i = 0; i < SIDE_TRACKS; i++)
		halve_track(&course->side[i]);
	course->epochs_per_slice *= 2;
}

static void on_run(void *context, const struct run *run)
{
	struct course *course = context;

	if (!course->epochs_per_slice)
		course->origin_ns = run->start.start_ns;
	course->epochs_per_slice = course->epochs_per_slice ?: 1;
}

static void on_epoch(void *context, int64_t start_ns, int64_t end_ns)
{
	struct course *course = context;
	track_values *ends = &course->slice_ends;
	double end = since_start(course, end_ns);

	if (!ends->n)
		course->start_ns = since_start(course, start_ns);
	else if (end <= ends->at[ends->n - 1])
		return;
	if (!ends->n || course->epochs_in_slice >= course->epochs_per_slice) {
		if (ends->n == SLICES_MAX)
			halve_slices(course);
		vec_add(ends);
		course->epochs_in_slice = 0;
	}
	course->epochs_in_slice++;
	ends->at[ends->n - 1] = end;
}

/* A recording's samples name no CPU, but each CPU's come from a descriptor of their own. */
static void count_migration(struct course *course, const struct joined_sample *sample)
{
	uint64_t *last = grown_to(&course->last_cpus, sample->thread->index);

	course->knows_cpus |= sample->item->id != 0;
	if (*last && *last != sample->item->id)
		add_to_slice(course, &course->side[TRACK_MIGRATIONS], 1);
	*last = sample->item->id;
}

static void on_sample(void *context, const struct joined_sample *sample)
{
	struct course *course = context;

	if (sample->weight <= 0)
		return;

	enum jit_role role = jit_sample_role(&course->roles, sample);

	add_to_slice(course, grown_to(&course->sampled, sample->function->component->index),
		     sample->weight);
	if (role == JIT_COMPILER || role == JIT_COLLECTOR)
		add_to_slice(course,
			     &course->side[role == JIT_COMPILER ? TRACK_COMPILER : TRACK_COLLECTOR],
			     sample->weight);
	count_migration(course, sample);
}

static void on_calls(void *context, const struct thread *thread, const struct site *site,
		     const struct record_calls *row)
{
	struct course *course = context;

	(void)thread;
	if (site->edge)
		add_to_slice(course, grown_to(&course->calls, site->edge->index),
			     (double)row->count);
	if (!site->edge || !site->edge->wait_kind)
		add_to_slice(course, grown_to(&course->components, site->callee->index),
			     (double)row->context_ns + (double)row->estimated_ns);
}

static void merge_points(struct point *into, const struct point *next)
{
	into->mean_ns = (into->mean_ns * into->count + next->mean_ns * next->count) /
			(into->count + next->count);
	into->count += next->count;
	into->end_ns = next->end_ns;
}

static void halve_points(struct course *course)
{
	struct point *points = course->points.at;

	course->points.n /= 2;
	for (size_t i = 0; i < course->points.n; i++) {
		points[i] = points[2 * i];
		merge_points(&points[i], &points[2 * i + 1]);
	}
}

static void on_iteration(void *context, const struct thread *thread,
			 const struct record_iteration *iteration)
{
	struct course *course = context;
	size_t n = course->points.n;
	struct point point = {
		.first = (double)iteration->index,
		.count = (double)iteration->count,
		.start_ns = n ? course->points.at[n - 1].end_ns
			      : fmax(0, since_start(course, iteration->start_ns)),
		.mean_ns = fmax(1, (double)iteration->total_ns / (double)iteration->count),
	};

	if (iteration->count <= 0)
		return;
	if (thread)
		*index_slot(&course->tids, &thread->tid, sizeof(thread->tid)) = course;
	point.end_ns = fmax(point.start_ns, since_start(course, iteration->end_ns));
	if (n && course->points.at[n - 1].count < course->points.at[0].count) {
		merge_points(&course->points.at[n - 1], &point);
		return;
	}
	if (course->points.n == POINTS_MAX)
		halve_points(course);
	*vec_add(&course->points) = point;
}

struct observer course_observer(struct course *course)
{
	return (struct observer){ .context = course,
				  .run = on_run,
				  .epoch = on_epoch,
				  .sample = on_sample,
				  .calls = on_calls,
				  .iteration = on_iteration };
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

void course_finish(struct course *course, const struct profile *profile)
{
	if (course->sampled.n) {
		vec_each(track, &course->components)
			vec_free(track);
		course->components.n = 0;
		vec_each(track, &course->sampled)
			*vec_add(&course->components) = *track;
		course->sampled.n = 0;
	}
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
	vec_each(track, &course->sampled)
		vec_free(track);
	for (int i = 0; i < SIDE_TRACKS; i++)
		vec_free(&course->side[i]);
	vec_free(&course->calls);
	vec_free(&course->components);
	vec_free(&course->sampled);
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
