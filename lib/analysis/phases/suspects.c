#include "lib/analysis/phases/suspects.h"

#include "lib/base/util.h"

#define SUSPECT_SHARE_MIN 0.1
#define MIGRATION_NS_MAX (100.0 * NS_PER_US) /* for a thread to refill its caches */

static struct shift per_iteration(const struct course *course, const track_values *track,
				  const struct range ranges[2], double unit)
{
	double figures[2];

	for (int i = 0; i < 2; i++)
		figures[i] = unit *
			     course_sum(course, track, course_start_of(course, ranges[i]),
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

/* Samples clear a part of a runtime only if they can tell it, and are dense enough to see it. */
static void suspect_runtime(const struct changes *changes, struct change *change,
			    enum suspect which, struct shift figure, const struct range ranges[2])
{
	const struct course *course = &changes->course;
	const struct counter_sum *clock = &changes->profile->tally.of[PERF_MEANS_CLOCK];
	double grown_ns = shift_growth(change->comparison.wall_ns);
	double unseen_ns =
		clock->sum / clock->samples / course_iterations_in(course, ranges[grown_ns > 0]);

	suspect(change, which, figure, shift_growth(figure) / grown_ns);
	if (change->suspicions[which].alibi == ALIBI_HOLDS &&
	    !(unseen_ns < SUSPECT_SHARE_MIN * fabs(grown_ns)))
		change->suspicions[which].alibi = ALIBI_UNKNOWN;
}

/* Unknown if no sample was ever in it. */
static struct shift time_in(const struct changes *changes, enum side_track track,
			    const struct range ranges[2])
{
	const track_values *values = &changes->course.side[track];

	return per_iteration(&changes->course, values, ranges,
			     values->n ? changes->profile->ns_per_weight : NAN);
}

/* A JIT costs what it compiles, and what runs slowly because it has not. */
static struct shift time_for_jit(const struct changes *changes, const struct range ranges[2])
{
	const struct course *course = &changes->course;
	struct shift sum = time_in(changes, TRACK_COMPILER, ranges);

	for (enum tier tier = TIER_INTERPRETED; tier < TIER_OPTIMIZED; tier++) {
		struct shift slow = per_iteration(course, &course->tiers[tier], ranges,
						  changes->profile->ns_per_weight);

		if (course->tiers[tier].n)
			sum = (struct shift){ or_zero(sum.before) + slow.before,
					      or_zero(sum.after) + slow.after };
	}
	return sum;
}

/* Samples miss the migrations between them, but each one takes a context switch. */
static void suspect_migrations(const struct course *course, struct change *change,
			       const struct range ranges[2])
{
	double grown_ns = shift_growth(change->comparison.wall_ns);
	struct shift seen = per_iteration(course, &course->side[TRACK_MIGRATIONS], ranges,
					  course->knows_cpus ? 1 : NAN);
	struct shift switches = per_iteration(course, &course->side[TRACK_SWITCHES], ranges, 1);
	double least = MIGRATION_NS_MAX * shift_growth(seen) / grown_ns;
	double most =
		MIGRATION_NS_MAX * (grown_ns > 0 ? switches.after : -switches.before) / grown_ns;

	suspect(change, SUSPECT_MIGRATIONS, seen,
		least >= SUSPECT_SHARE_MIN ? least
		: most < SUSPECT_SHARE_MIN ? most
					   : NAN);
}

void suspects_question(const struct changes *changes, struct change *change,
		       const struct range ranges[2])
{
	const struct course *course = &changes->course;
	const struct comparison *c = &change->comparison;
	double unit = changes->profile->ns_per_weight;
	double grown_ns = shift_growth(c->wall_ns), growth = log(shift_ratio(c->wall_ns));
	struct shift clock = c->counters.ratios[PERF_MEANS_CYCLES];

	suspect_runtime(changes, change, SUSPECT_JIT, time_for_jit(changes, ranges), ranges);
	suspect_runtime(changes, change, SUSPECT_COLLECTOR,
			time_in(changes, TRACK_COLLECTOR, ranges), ranges);
	suspect(change, SUSPECT_CLOCK, clock, -log(shift_ratio(clock)) / growth);
	suspect_migrations(course, change, ranges);
	suspect(change, SUSPECT_LOAD, c->preempted_ns, shift_growth(c->preempted_ns) / grown_ns);
	/* A lone thread that waits more has lost no parallelism. */
	suspect(change, SUSPECT_PARALLELISM, c->parallelism,
		-log(fmax(c->parallelism.after, 1) / fmax(c->parallelism.before, 1)) / growth / 2);
	change->compiling_ns = unit * course_sum(course, &course->side[TRACK_COMPILER],
						 course_end_of(course, ranges[0]),
						 course_start_of(course, ranges[1]));
	/* The compiler's time was measured, but not what its new code does. */
	if (change->compiling_ns > 0 && change->suspicions[SUSPECT_JIT].alibi == ALIBI_HOLDS)
		change->suspicions[SUSPECT_JIT].alibi = ALIBI_UNKNOWN;
	if (reason_is_of_tiers(change_reason(change)))
		change->suspicions[SUSPECT_JIT].alibi = ALIBI_FAILS;
	if (change_reason(change) == REASON_GC)
		change->suspicions[SUSPECT_COLLECTOR].alibi = ALIBI_FAILS;
}
