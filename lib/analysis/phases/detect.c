#include "lib/analysis/phases/detect.h"

#include <math.h>
#include <stdbool.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/stats/segment.h"

#define PENALTY 15 /* times ln n, after Barrett and others */
#define OUTLIER_REACH 5
#define SEGMENTED_MAX 2000 /* longer series are segmented in blocks */
#define SHORTEST 10
#define SHORTEST_SHARE 50       /* or this part of the series, if that is more */
#define NEAR_SHARE 25           /* the part of the series on each side by which a step is judged */
#define FLOOR_SHARE 8           /* noise below this part of the least change is not told apart */
#define WARM_UP_SHARE_MIN 0.003 /* of the run, for what a warm-up costs to be worth telling */

/* Slow iterations that recur within a block of this many are no outliers. */
#define BLOCK 10
#define BLOCKS_MIN 5
#define BLOCKS_ALPHA 1e-3

/* A series in which differences are what matters: logarithms, for times. */
struct signal {
	const double *at;
	double least; /* change */
	size_t shortest, near;
};

static size_t length_of(struct range range)
{
	return range.to - range.from;
}

static struct values part_of(const double *values, struct range range)
{
	return (struct values){ values + range.from, length_of(range) };
}

static double level_of(const struct signal *signal, size_t from, size_t to)
{
	return stats_median(part_of(signal->at, (struct range){ from, to }));
}

static struct signal signal_of(const double *values, size_t n, double least)
{
	size_t shortest = MAX(MIN(SHORTEST, MAX(n / 8, 3)), n / SHORTEST_SHARE);

	return (struct signal){ values, least, shortest, MAX(shortest, n / NEAR_SHARE) };
}

/* The means of blocks of `size`. The last takes what is left over. */
static double *blocks_of(struct values values, size_t size, size_t *count)
{
	*count = values.n / size;

	double *means = mem_zeroed(*count, sizeof(*means));

	for (size_t i = 0; i < *count; i++) {
		size_t end = i + 1 == *count ? values.n : (i + 1) * size;

		for (size_t j = i * size; j < end; j++)
			means[i] += values.at[j] / (double)(end - i * size);
	}
	return means;
}

/* The place within `reach` of a cut that best divides the values between the two levels. */
static size_t sharpen(const struct signal *signal, struct range around, size_t cut, size_t reach)
{
	double before = level_of(signal, MAX(around.from + signal->near, cut) - signal->near, cut);
	double after = level_of(signal, cut, MIN(around.to, cut + signal->near));
	size_t from = cut - MIN(reach, (cut - around.from) / 2), best = from;
	double cost = 0, lowest = 0;

	for (size_t i = from; i < cut + MIN(reach, (around.to - cut) / 2); i++) {
		cost += fabs(signal->at[i] - before) - fabs(signal->at[i] - after);
		if (cost < lowest) {
			lowest = cost;
			best = i + 1;
		}
	}
	return best;
}

/* Whether one line fits the values around a cut better than two levels do. */
static bool is_on_slope(const struct signal *signal, size_t from, size_t cut, size_t to)
{
	size_t reach = MIN(4 * signal->near, MIN(cut - from, to - cut));
	const double *at = signal->at + cut;

	return segment_fit_line((struct values){ at - reach, 2 * reach }).residue <
	       segment_fit_line((struct values){ at - reach, reach }).spread +
		       segment_fit_line((struct values){ at, reach }).spread;
}

/* How much the level differs across a cut, both near it and overall; 0 if only as on a slope. */
static double strength(const struct signal *signal, size_t from, size_t cut, size_t to)
{
	size_t wide = MIN(signal->near, MIN(cut - from, to - cut)), narrow = (wide + 3) / 4;
	double overall = level_of(signal, cut, to) - level_of(signal, from, cut);
	double near = level_of(signal, cut, cut + wide) - level_of(signal, cut - wide, cut);
	double nearest = level_of(signal, cut, cut + narrow) - level_of(signal, cut - narrow, cut);

	if (near * overall <= 0 || nearest / near < 0.5 ||
	    (fabs(near) < 0.75 * fabs(overall) && is_on_slope(signal, from, cut, to)))
		return 0;
	return fmin(fabs(overall), 1.5 * fabs(near));
}

/* `bounds` has the range's two ends too. Removes the weakest cut until all are strong enough. */
static void drop_weak_cuts(const struct signal *signal, cut_list *bounds)
{
	CLEANUP(freep) double *strengths = mem_zeroed(bounds->n, sizeof(*strengths));
	size_t *at = bounds->at;

	for (size_t i = 1; i + 1 < bounds->n; i++)
		strengths[i] = strength(signal, at[i - 1], at[i], at[i + 1]);
	while (bounds->n > 2) {
		size_t weakest = 1;

		for (size_t i = 2; i + 1 < bounds->n; i++)
			weakest = strengths[i] < strengths[weakest] ? i : weakest;
		if (strengths[weakest] >= signal->least)
			break;

		size_t later = --bounds->n - weakest;

		memmove(at + weakest, at + weakest + 1, later * sizeof(*at));
		memmove(strengths + weakest, strengths + weakest + 1, later * sizeof(*strengths));
		for (size_t i = MAX(weakest - 1, 1); i <= weakest && i + 1 < bounds->n; i++)
			strengths[i] = strength(signal, at[i - 1], at[i], at[i + 1]);
	}
}

static void find_bounds(const struct signal *signal, struct range range, cut_list *bounds)
{
	size_t size = (length_of(range) + SEGMENTED_MAX - 1) / SEGMENTED_MAX, count;
	CLEANUP(freep) double *blocks = blocks_of(part_of(signal->at, range), size, &count);
	const struct segment_options options = { .penalty = PENALTY * log((double)count),
						 .shortest = MAX(2, signal->shortest / size),
						 .floor = signal->least / FLOOR_SHARE };

	vec_add(bounds);
	segment_series((struct values){ blocks, count }, &options, bounds);
	vec_each(cut, bounds)
		*cut = range.from + *cut * size;
	*vec_add(bounds) = range.to;
	/* A change of variance can draw a cut away from the step, and a weak cut can hem it in. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t *at = bounds->at + 1; at + 1 < bounds->at + bounds->n; at++)
			*at = sharpen(signal, (struct range){ at[-1], at[1] }, *at, signal->near);
		drop_weak_cuts(signal, bounds);
	}
}

static void add_turn(const struct signal *signal, enum shape shape, size_t at, struct range before,
		     struct range after, turn_list *turns)
{
	*vec_add(turns) = (struct turn){ shape,
					 at,
					 before,
					 after,
					 level_of(signal, before.from, before.to),
					 level_of(signal, after.from, after.to) };
}

static void add_steps(const struct signal *signal, const cut_list *bounds, turn_list *turns)
{
	for (const size_t *at = bounds->at + 1; at + 1 < bounds->at + bounds->n; at++)
		add_turn(signal, SHAPE_STEP, *at, (struct range){ at[-1], at[0] },
			 (struct range){ at[0], at[1] }, turns);
}

/* Between steps: the ends differ, and a line explains more than it leaves. */
static bool add_drift(const struct signal *signal, struct range range, turn_list *turns)
{
	size_t end = length_of(range) / 5;
	struct range first = { range.from, range.from + end }, last = { range.to - end, range.to };

	if (length_of(range) < 2 * signal->near || end < 2)
		return false;

	struct line line = segment_fit_line(part_of(signal->at, range));

	if (line.residue > line.spread / 2 ||
	    fabs(level_of(signal, last.from, last.to) - level_of(signal, first.from, first.to)) <
		    signal->least)
		return false;
	add_turn(signal, SHAPE_DRIFT, range.from, first, last, turns);
	return true;
}

/* Where the series first comes down to the level of its second tenth; 0 if it starts there. */
static size_t find_warm_up(const struct signal *signal, size_t n)
{
	size_t from = MAX(n / 10, 2), end = 0;
	struct values reference = part_of(signal->at, (struct range){ from, 2 * from });
	double level = stats_median(reference);
	double spread = stats_mean(reference, 0).error * sqrt((double)reference.n);

	while (end < from && level_of(signal, end, end + 3) > level + signal->least / 2)
		end++;
	if (end < 2)
		return 0;

	double excess = stats_mean(part_of(signal->at, (struct range){ 0, end }), 0).value - level;

	return excess > fmax(2 * signal->least, 3 * spread) &&
			       excess * (double)end > WARM_UP_SHARE_MIN * (double)n
		       ? end
		       : 0;
}

static double *filtered_logs(struct values times)
{
	double *logs = mem_zeroed(times.n, sizeof(*logs));

	for (size_t i = 0; i < times.n; i++)
		logs[i] = log(times.at[i]);
	segment_drop_outliers(logs, times.n, OUTLIER_REACH);
	return logs;
}

static struct range scaled(struct range range, size_t offset)
{
	return (struct range){ offset + range.from * BLOCK, offset + range.to * BLOCK };
}

/* Where the typical time is flat, the mean may still step: every fifth iteration got slow. */
static void add_recurring_steps(struct values times, struct range range, double least,
				turn_list *turns)
{
	size_t count, first = turns->n;
	CLEANUP(freep) double *blocks = blocks_of(part_of(times.at, range), BLOCK, &count);
	CLEANUP(freep) double *logs = filtered_logs((struct values){ blocks, count });

	detect_steps((struct values){ logs, count }, 2 * least, turns);
	size_t found = turns->n;

	turns->n = first;
	for (size_t i = first; i < found; i++) {
		struct turn turn = turns->at[i];

		/* A few outliers can lift a few blocks by chance. */
		if (MIN(length_of(turn.before), length_of(turn.after)) < BLOCKS_MIN ||
		    stats_p(stats_unpaired(part_of(blocks, turn.before),
					   part_of(blocks, turn.after), STATS_TRIM)) > BLOCKS_ALPHA)
			continue;
		turn.before = scaled(turn.before, range.from);
		turn.after = scaled(turn.after, range.from);
		turn.at = turn.after.from;
		*vec_add(turns) = turn;
	}
}

static int turns_in_order(const void *first, const void *second)
{
	const struct turn *a = first, *b = second;

	return COMPARE(a->at, b->at) ?: COMPARE(a->shape, b->shape);
}

void detect_turns(struct values times, double min_effect, turn_list *turns)
{
	if (times.n < DETECT_POINTS_MIN)
		return;

	CLEANUP(freep) double *logs = filtered_logs(times);
	const struct signal signal = signal_of(logs, times.n, fmax(log1p(min_effect), 1e-3));
	size_t warm = find_warm_up(&signal, times.n);
	cut_list bounds = { 0 };

	find_bounds(&signal, (struct range){ warm, times.n }, &bounds);
	if (warm)
		add_turn(&signal, SHAPE_WARM_UP, warm, (struct range){ 0, warm },
			 (struct range){ warm, bounds.at[1] }, turns);
	add_steps(&signal, &bounds, turns);
	for (size_t i = 0; i + 1 < bounds.n; i++) {
		struct range range = { bounds.at[i], bounds.at[i + 1] };

		if (!add_drift(&signal, range, turns))
			add_recurring_steps(times, range, signal.least, turns);
	}
	vec_free(&bounds);
	vec_each(turn, turns) {
		turn->level_before = exp(turn->level_before);
		turn->level_after = exp(turn->level_after);
	}
	vec_sort(turns, turns_in_order);
}

void detect_steps(struct values values, double least, turn_list *turns)
{
	const struct signal signal = signal_of(values.at, values.n, least);
	cut_list bounds = { 0 };

	if (values.n < DETECT_POINTS_MIN)
		return;
	find_bounds(&signal, (struct range){ 0, values.n }, &bounds);
	add_steps(&signal, &bounds, turns);
	vec_free(&bounds);
}

enum trend detect_trend(const turn_list *turns, size_t n, double min_effect)
{
	if (!turns->n)
		return TREND_FLAT;

	const struct turn *last = &turns->at[turns->n - 1];
	double best = INFINITY;

	vec_each(turn, turns)
		best = fmin(best, turn->level_before);
	if (last->shape == SHAPE_DRIFT || n - last->at < n / 10)
		return TREND_UNSTEADY;
	if (last->level_after >= best * (1 + min_effect))
		return TREND_SLOWDOWN;
	return turns->at[0].level_before >= last->level_after * (1 + min_effect) ? TREND_WARM_UP
										 : TREND_UNSTEADY;
}

const char *shape_name(enum shape shape)
{
	static const char *const names[] = { "step", "warm-up", "drift" };

	return names[shape];
}

const char *trend_name(enum trend trend)
{
	static const char *const names[] = { "flat", "warm-up", "slowdown", "no steady state" };

	return names[trend];
}
