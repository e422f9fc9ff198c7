/* One run as series in time. */
#pragma once

#include "lib/analysis/phases/detect.h"
#include "lib/profile/roles.h"
#include "lib/profile/wait_kinds.h"

/* One iteration, or several in a row. Times count from the run's start. */
struct point {
	double first, count; /* of iterations */
	double start_ns, end_ns;
	double mean_ns; /* of one iteration */
};

/* A figure for each slice. Those past its end are 0. */
typedef VEC(double) track_values;

enum side_track {
	TRACK_COMPILER,   /* sampled time in a JIT's compiler */
	TRACK_COLLECTOR,  /* and in its garbage collector */
	TRACK_MIGRATIONS, /* that samples saw */
	TRACK_SWITCHES,
	SIDE_TRACKS
};

struct edge_track {
	track_values calls;
	track_values time_ns; /* as from usage_busy_ns */
};

struct course {
	/*
	 * The marked iterations. Without marks, calls of `pace` stand in for them, a slice at a
	 * time; and where no call is shown to be an iteration there are none.
	 */
	VEC(struct point) points;
	const struct edge *pace;
	size_t pace_peers; /* other calls that are part of its iterations */
	/* Iterations overlap or leave gaps, so their time is that of their threads, not the run's.
	 */
	bool scattered;
	struct index *tids; /* of the threads that ended iterations */

	/* A slice is one of the timeline's intervals; in a long run, several. */
	double start_ns;
	track_values slice_ends;
	VEC(struct edge_track) edges; /* by an edge's index */
	VEC(track_values) components; /* by a component's: its time on the CPU */
	track_values side[SIDE_TRACKS];
	track_values tiers[TIERS]; /* sampled time in methods; none unless a JIT compiled some */
	bool knows_cpus;

	/* For course.c. */
	VEC(int32_t) last_cpus; /* by thread; plus 1 */
	int64_t origin_ns;
};

/* Of the first selected run. The profile must outlast the course. */
void course_init(struct course *course, const struct profile *profile);
void course_release(struct course *course);

static inline double usage_waiting_ns(const struct usage *usage, bool has_switches)
{
	if (has_switches)
		return usage->sum.blocked_ns;
	return site_waits(usage->site) ? usage->sum.context_ns + usage->sum.estimated_ns : 0;
}

/* The time of its calls, with nested calls and their waits, but without their own waiting. */
static inline double usage_busy_ns(const struct usage *usage, bool has_switches)
{
	return fmax(0, usage->sum.total_ns - usage_waiting_ns(usage, has_switches));
}

static inline double track_at(const track_values *track, size_t slice)
{
	return slice < track->n ? track->at[slice] : 0;
}

static inline double course_slice_start(const struct course *course, size_t slice)
{
	return slice ? course->slice_ends.at[slice - 1] : course->start_ns;
}

static inline double course_start_of(const struct course *course, struct range range)
{
	return course->points.at[range.from].start_ns;
}

static inline double course_end_of(const struct course *course, struct range range)
{
	return course->points.at[range.to - 1].end_ns;
}

static inline double course_iterations_in(const struct course *course, struct range range)
{
	const struct point *last = &course->points.at[range.to - 1];

	return fmax(1, last->first + last->count - course->points.at[range.from].first);
}

/* A track's sum between two times. A slice that is cut counts in part. */
double course_sum(const struct course *course, const track_values *track, double from_ns,
		  double to_ns);
