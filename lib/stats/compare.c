#include "lib/stats/compare.h"

#include <math.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/stats/student.h"

#define POWER 0.8
/* Small, since it adds to the error of the interval that it narrows. */
#define EXTREMES_ALPHA 0.01
/*
 * The variance of the effects that are bet on, in that of one value. Any choice is valid. This one
 * gives a finite interval from four values, and about 3.6 errors from twenty to a hundred.
 */
#define EFFECT_VARIANCE 4

static int rising(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double *sorted(struct values values)
{
	double *copy = mem_zeroed(values.n, sizeof(*copy));

	memcpy(copy, values.at, values.n * sizeof(*copy));
	qsort(copy, values.n, sizeof(*copy), rising);
	return copy;
}

double stats_median(struct values values)
{
	if (!values.n)
		return NAN;

	CLEANUP(freep) double *x = sorted(values);

	return (x[(values.n - 1) / 2] + x[values.n / 2]) / 2;
}

struct inferred stats_mean(struct values values, double trim)
{
	if (values.n < 2)
		return (struct inferred){ stats_median(values), NAN, NAN };

	CLEANUP(freep) double *x = sorted(values);
	size_t cut = (size_t)(trim * (double)values.n), last = values.n - 1 - cut;
	double kept = (double)(values.n - 2 * cut), sum = 0, squares = 0;

	for (size_t i = cut; i <= last; i++)
		sum += x[i];

	double winsorised = (sum + (double)cut * (x[cut] + x[last])) / (double)values.n;

	for (size_t i = 0; i < values.n; i++)
		squares += pow(fmin(fmax(x[i], x[cut]), x[last]) - winsorised, 2);
	return (struct inferred){ sum / kept, sqrt(squares / (kept * (kept - 1))), kept - 1 };
}

struct inferred stats_sum(struct inferred a, struct inferred b)
{
	double error = hypot(a.error, b.error);
	double inverse = pow(a.error / error, 4) / a.freedom + pow(b.error / error, 4) / b.freedom;

	return (struct inferred){ a.value + b.value, error,
				  error == 0 ? a.freedom + b.freedom : 1 / inverse };
}

struct inferred stats_unpaired(struct values a, struct values b, double trim)
{
	struct inferred first = stats_mean(a, trim);

	first.value = -first.value;
	return stats_sum(first, stats_mean(b, trim));
}

static double *differences_of(struct values a, struct values b)
{
	double *differences = mem_zeroed(a.n, sizeof(*differences));

	for (size_t i = 0; i < a.n; i++)
		differences[i] = b.at[i] - a.at[i];
	return differences;
}

struct inferred stats_paired(struct values a, struct values b, double trim)
{
	CLEANUP(freep) double *differences = differences_of(a, b);

	return stats_mean((struct values){ differences, a.n }, trim);
}

struct bounds stats_paired_median(struct values a, struct values b)
{
	CLEANUP(freep) double *x = differences_of(a, b);
	double n = (double)a.n, log_chance = -n * M_LN2, below = exp(log_chance);
	size_t cut = 0;

	/* `below` is the chance that at most `cut` + 1 values lie below the median. */
	for (;; cut++) {
		log_chance += log((n - (double)cut) / ((double)cut + 1));
		below += exp(log_chance);
		if (below > STATS_ALPHA / 2)
			break;
	}
	qsort(x, a.n, sizeof(*x), rising);
	return (struct bounds){ x[cut], x[a.n - 1 - cut] };
}

struct bounds stats_extremes(struct values a, struct values b)
{
	double n = (double)a.n, m = (double)b.n;
	/* Of all orders of the values, two have one side wholly above the other. */
	double chance = 2 * exp(lgamma(n + 1) + lgamma(m + 1) - lgamma(n + m + 1));

	if (chance > EXTREMES_ALPHA)
		return (struct bounds){ -INFINITY, INFINITY };

	CLEANUP(freep) double *x = sorted(a);
	CLEANUP(freep) double *y = sorted(b);

	return (struct bounds){ y[0] - x[a.n - 1], y[b.n - 1] - x[0] };
}

double stats_p(struct inferred figure)
{
	if (figure.error == 0)
		return figure.value == 0;
	return student_p(figure.value / figure.error, figure.freedom);
}

double stats_margin(struct inferred figure, double alpha)
{
	return figure.error * student_t(alpha, figure.freedom);
}

/*
 * A confidence sequence. The likelihood ratio of Student's t, mixed over normal effects, is a
 * martingale, so by Ville's inequality it ever reaches 1 / alpha with a chance of at most alpha.
 * This solves for the t at which it does.
 */
struct inferred stats_at_every_look(struct inferred mean)
{
	double n = mean.freedom + 1, spread = 1 + n * EFFECT_VARIANCE;
	double bound = pow(sqrt(spread) / STATS_ALPHA, 2 / n);

	if (bound >= spread)
		mean.error = INFINITY;
	else
		mean.error *= sqrt(mean.freedom * (bound - 1) / (1 - bound / spread)) /
			      student_t(STATS_ALPHA, mean.freedom);
	return mean;
}

static int rising_through(const void *a, const void *b)
{
	return rising(*(double *const *)a, *(double *const *)b);
}

void stats_holm(double *p, size_t n)
{
	CLEANUP(freep) double **order = mem_zeroed(n, sizeof(*order));
	double highest = 0;

	for (size_t i = 0; i < n; i++)
		order[i] = &p[i];
	qsort(order, n, sizeof(*order), rising_through);
	for (size_t i = 0; i < n; i++)
		*order[i] = highest = fmax(highest, fmin(1, *order[i] * (double)(n - i)));
}

size_t stats_needed(struct inferred difference, size_t n, double effect, size_t most)
{
	size_t count = 2;

	for (; count < most; count++) {
		double growth = (double)count / (double)n;
		double freedom = difference.freedom * (double)(count - 1) / (double)(n - 1);
		double reach =
			student_t(STATS_ALPHA, freedom) + student_t(2 * (1 - POWER), freedom);

		if (reach * difference.error / sqrt(growth) <= fabs(effect))
			break;
	}
	return count;
}
