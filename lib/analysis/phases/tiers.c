#include "lib/analysis/phases/tiers.h"

#include "lib/analysis/diff/rows.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"

#define ENDS 5 /* a warm-up is judged by the first and the last of so many parts */

/* The slices in which methods ran. */
struct series {
	struct changes *changes;
	const struct selection *whole;
	track_values depths; /* 0 if all was optimized, and 1 if all was interpreted */
	VEC(size_t) slices;
};

static void measure_depths(struct series *series, const struct course *course)
{
	for (size_t i = 0; i < course->slice_ends.n; i++) {
		double interpreted = track_at(&course->tiers[TIER_INTERPRETED], i);
		double baseline = track_at(&course->tiers[TIER_BASELINE], i);
		double all = interpreted + baseline + track_at(&course->tiers[TIER_OPTIMIZED], i);

		if (all > 0) {
			*vec_add(&series->depths) = (interpreted + baseline / 2) / all;
			*vec_add(&series->slices) = i;
		}
	}
}

static double start_of(const struct series *series, struct range range)
{
	return course_slice_start(&series->changes->course, series->slices.at[range.from]);
}

static double end_of(const struct series *series, struct range range)
{
	return series->changes->course.slice_ends.at[series->slices.at[range.to - 1]];
}

static double depth_of(const struct series *series, struct range range)
{
	return stats_median(
		(struct values){ series->depths.at + range.from, range.to - range.from });
}

static struct conduct *add_side(const struct series *series, struct range range,
				ledger_list *ledgers)
{
	struct selection selection = *series->whole;

	selection.from_ns = (int64_t)fmin(start_of(series, range), 1e18);
	selection.to_ns = (int64_t)fmin(end_of(series, range) + 1, 2e18);
	profile_select(series->changes->profile, &selection);
	*vec_add(ledgers) = ledger_of_profile(series->changes->profile, NULL);
	return &ledgers->at[0]->conduct;
}

/* New code that has yet to be compiled is no slowdown. Returns whether it was added. */
static bool add_change(const struct series *series, struct turn turn)
{
	CLEANUP(ledgers_free) ledger_list before = { 0 };
	CLEANUP(ledgers_free) ledger_list after = { 0 };
	bool gain = turn.shape == SHAPE_WARM_UP;
	const struct conduct *faster = add_side(series, turn.before, &before);
	const struct conduct *slower = add_side(series, turn.after, &after);

	if (gain)
		SWAP(faster, slower);

	enum reason reason = gain ? REASON_WARM_UP : reason_of_tier_shares(faster, slower);

	if (!gain && reason != REASON_CODE_CACHE_FULL && reason != REASON_DEOPTIMIZED)
		return false;

	struct change *change = vec_add(&series->changes->list);
	struct comparison *c = &change->comparison;

	turn.level_before = turn.level_after = NAN;
	*change = (struct change){ .turn = turn,
				   .at_ns = start_of(series, (struct range){ .from = turn.at }),
				   .until_ns = end_of(series, turn.after),
				   .at_iteration = NAN,
				   .by_tiers = true };
	counters_compare(&(struct sides){ .of = { &before, &after } }, NULL, &c->counters);
	c->counters.instructions = NAN;
	findings_add(&c->findings, CAUSE_SLOWER_CALLS, COMPONENT_JIT, NULL, NULL)->gain = gain;
	finding_explain(c->findings.at, reason, faster, slower);
	return true;
}

static bool is_shown(const struct series *series, const struct turn *step)
{
	vec_each(change, &series->changes->list)
		if (!change->by_tiers && change_is_slowdown(change) &&
		    change->at_ns < end_of(series, step->after) &&
		    change->until_ns > start_of(series, step->after))
			return true;
	return false;
}

/* It ends where it has first come most of the way. */
static void add_warm_up(const struct series *series, struct range range)
{
	size_t length = (range.to - range.from) / ENDS;
	struct turn turn = { SHAPE_WARM_UP,
			     range.from + length,
			     { range.from, range.from + length },
			     .after = { range.to - length, range.to } };

	if (!length || series->changes->course.points.n)
		return;

	double last = depth_of(series, turn.after), fall = depth_of(series, turn.before) - last;

	if (fall < SHARE_STEP_MIN)
		return;
	while (turn.at < turn.after.from &&
	       depth_of(series, (struct range){ turn.at, turn.at + length }) > last + fall / ENDS)
		turn.at++;
	add_change(series, turn);
}

static int earlier(const void *a, const void *b)
{
	return COMPARE(((const struct change *)a)->at_ns, ((const struct change *)b)->at_ns);
}

void tiers_add_changes(struct changes *changes, const struct selection *whole)
{
	struct series series = { .changes = changes, .whole = whole };
	turn_list steps = { 0 };
	size_t from = 0;

	measure_depths(&series, &changes->course);
	if (!series.slices.at)
		return;
	detect_steps((struct values){ series.depths.at, series.depths.n }, SHARE_STEP_MIN, &steps);
	vec_each(step, &steps) {
		if (step->level_after > step->level_before && !is_shown(&series, step) &&
		    add_change(&series, *step)) {
			add_warm_up(&series, (struct range){ from, step->at });
			from = step->at;
		}
	}
	add_warm_up(&series, (struct range){ from, series.depths.n });
	vec_sort(&changes->list, earlier);
	vec_free(&steps);
	vec_free(&series.depths);
	vec_free(&series.slices);
}
