#include "lib/analysis/phases/suspects.h"

#include "lib/base/util.h"

#define SUSPECT_SHARE_MIN 0.1
#define MIGRATION_NS_MAX (100.0 * NS_PER_US) /* for a thread to refill its caches */

static struct shift per_iteration(const struct course *course, enum side_track track,
				  const struct range ranges[2], double unit)
{
	double figures[2];

	for (int i = 0; i < 2; i++)
		figures[i] =
			unit *
			course_sum(course, &course->side[track], course_start_of(course, ranges[i]),
				   course_end_of(course, ranges[i])) /
			course_iterations_in(course, ranges[i]);
	return (struct shift){ figures[0], figures[1] };
}

/* `share` is how much of the change the suspect can account for. */
static void suspect(struct change *change, enum suspect which, struct shift figure, double share)
{
	change->suspicions[which] = (struct suspicion){
		isnan(share)                ? ALIBI_UNKNOWN
		: share < SUSPECT_SHARE_MIN ? ALIBI_HOLDS
					    : ALIBI_FAILS,
		figure,
	};
}

void suspects_question(const struct changes *changes, struct change *change,
		       const struct range ranges[2])
{
	const struct course *course = &changes->course;
	const struct comparison *c = &change->comparison;
	double unit = changes->profile->ns_per_weight;
	double grown_ns = shift_growth(c->wall_ns), growth = log(shift_ratio(c->wall_ns));
	struct shift jit = per_iteration(course, TRACK_COMPILER, ranges, unit);
	struct shift collector = per_iteration(course, TRACK_COLLECTOR, ranges, unit);
	struct shift migrations =
		per_iteration(course, TRACK_MIGRATIONS, ranges, course->knows_cpus ? 1 : NAN);
	struct shift clock = c->counters.ratios[PERF_MEANS_CYCLES];

	suspect(change, SUSPECT_JIT, jit, shift_growth(jit) / grown_ns);
	suspect(change, SUSPECT_COLLECTOR, collector, shift_growth(collector) / grown_ns);
	suspect(change, SUSPECT_CLOCK, clock, -log(shift_ratio(clock)) / growth);
	suspect(change, SUSPECT_MIGRATIONS, migrations,
		MIGRATION_NS_MAX * shift_growth(migrations) / grown_ns);
	suspect(change, SUSPECT_LOAD, c->preempted_ns, shift_growth(c->preempted_ns) / grown_ns);
	/* A lone thread that waits more has lost no parallelism. */
	suspect(change, SUSPECT_PARALLELISM, c->parallelism,
		-log(fmax(c->parallelism.after, 1) / fmax(c->parallelism.before, 1)) / growth / 2);
	change->compiling_ns = unit * course_sum(course, &course->side[TRACK_COMPILER],
						 course_end_of(course, ranges[0]),
						 course_start_of(course, ranges[1]));
}
