#include "lib/analysis/phases/speed.h"

#include "lib/base/util.h"

#define FOLLOWING_STEPS 4 /* the shares of an iteration that may follow the clock */
#define STEADIER 0.8
#define LAG_SHARE 25
#define RATE_NOISE 0.05
#define REACH_MAX 64 /* points, within which one without a reading borrows another's */
#define NEAR_READINGS 12

static double point_rate(const struct course *course, size_t at)
{
	for (size_t reach = 0; reach <= REACH_MAX; reach++) {
		struct gauge sum = { 0 };

		if (reach <= at)
			gauge_add(&sum, course->points.at[at - reach].gauge);
		if (at + reach < course->points.n)
			gauge_add(&sum, course->points.at[at + reach].gauge);
		if (sum.serial > 0)
			return sum.serial / sum.readings;
	}
	return NAN;
}

/* Each point's clock rate, as a share of the usual one; 1 where it is unknown. */
static double *relative_rates(const struct course *course)
{
	size_t n = course->points.n, known = 0;
	double *rates = mem_zeroed(n, sizeof(*rates));
	CLEANUP(freep) double *sample = mem_zeroed(n, sizeof(*sample));

	for (size_t i = 0; i < n; i++) {
		rates[i] = point_rate(course, i);
		if (!isnan(rates[i]))
			sample[known++] = rates[i];
	}

	double usual = known ? stats_median((struct values){ sample, known }) : 1;

	for (size_t i = 0; i < n; i++)
		rates[i] = isnan(rates[i]) ? 1 : rates[i] / usual;
	return rates;
}

static double levelled(double time, double rate, double following)
{
	return time / (1 - following + following / rate);
}

/* How much the levelled times differ between points a little apart whose clock rates differ. */
static double scatter(struct values times, const double *rates, double following, double least)
{
	size_t lag = 1 + times.n / LAG_SHARE;
	double sum = 0;

	for (size_t i = 0, k = lag; k < times.n; i++, k++)
		if (fabs(log(rates[k] / rates[i])) >= least)
			sum += fabs(log(levelled(times.at[k], rates[k], following) /
					levelled(times.at[i], rates[i], following)));
	return sum;
}

bool speed_level(const struct course *course, double *times, double min_effect)
{
	const struct values series = { times, course->points.n };

	if (series.n < DETECT_POINTS_MIN)
		return false;

	CLEANUP(freep) double *rates = relative_rates(course);
	double moved = fmax(log1p(min_effect), RATE_NOISE);
	double least = STEADIER * scatter(series, rates, 0, moved), best = 0;

	for (int step = 1; step <= FOLLOWING_STEPS; step++) {
		double following = (double)step / FOLLOWING_STEPS;
		double left = scatter(series, rates, following, moved);

		if (left < least) {
			least = left;
			best = following;
		}
	}
	for (size_t i = 0; i < series.n; i++)
		times[i] = levelled(times[i], rates[i], best);
	return best > 0;
}

/* Of a range, up to a number of readings from its start or from its end. */
static struct gauge gauge_in(const struct course *course, struct range range, bool from_end,
			     double most)
{
	struct gauge sum = { 0 };

	for (size_t i = 0; i < range.to - range.from && sum.readings < most; i++)
		gauge_add(&sum,
			  course->points.at[from_end ? range.to - 1 - i : range.from + i].gauge);
	return sum;
}

static struct speed_shift shift_within(const struct course *course, const struct turn *turn,
				       double readings)
{
	struct gauge before = gauge_in(course, turn->before, true, readings);
	struct gauge after = gauge_in(course, turn->after, false, readings);

	return (struct speed_shift){ { gauge_ghz(before), gauge_ghz(after) },
				     { gauge_width(before), gauge_width(after) } };
}

static struct shift lesser(struct shift a, struct shift b)
{
	return fabs(log(shift_ratio(a))) < fabs(log(shift_ratio(b))) ? a : b;
}

struct speed_shift speed_across(const struct course *course, const struct turn *turn)
{
	struct speed_shift whole = shift_within(course, turn, INFINITY);

	if (turn->shape != SHAPE_STEP)
		return whole;

	struct speed_shift near = shift_within(course, turn, NEAR_READINGS);

	return (struct speed_shift){ lesser(near.ghz, whole.ghz), lesser(near.width, whole.width) };
}
