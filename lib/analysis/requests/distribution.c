#include "lib/analysis/requests/distribution.h"

#include <math.h>

#include "lib/base/util.h"

#define VALUES_MAX (1 << 20)
#define STEPS_PER_OCTAVE 256 /* to which values are rounded after that */

static int smaller(const void *a, const void *b)
{
	return COMPARE(((const struct weighted *)a)->value, ((const struct weighted *)b)->value);
}

static void sort(struct distribution *distribution)
{
	if (!distribution->sorted)
		vec_sort(&distribution->values, smaller);
	distribution->sorted = true;
}

static double step_of(double value)
{
	return floor(STEPS_PER_OCTAVE * log2(value + 1));
}

static void merge_neighbours(struct distribution *distribution)
{
	struct weighted *last = distribution->values.at;

	sort(distribution);
	for (size_t i = 1; i < distribution->values.n; i++) {
		struct weighted next = distribution->values.at[i];

		if (step_of(next.value) != step_of(last->value)) {
			*++last = next;
			continue;
		}
		last->weight += next.weight;
		last->value += (next.value - last->value) * next.weight / last->weight;
	}
	distribution->values.n = last + 1 - distribution->values.at;
	distribution->rounded = true;
}

void distribution_add(struct distribution *distribution, double value, double weight)
{
	if (distribution->values.n >= VALUES_MAX)
		merge_neighbours(distribution);
	*vec_add(&distribution->values) = (struct weighted){ fmax(value, 0), weight };
	distribution->count += weight;
	distribution->sorted = false;
}

double distribution_quantile(struct distribution *distribution, double share)
{
	double wanted = share * distribution->count * (1 - 1e-12), so_far = 0, value = NAN;

	sort(distribution);
	vec_each(at, &distribution->values) {
		value = at->value;
		so_far += at->weight;
		if (so_far >= wanted)
			break;
	}
	return value;
}

double distribution_between(const struct distribution *distribution, double low, double high)
{
	double count = 0;

	vec_each(at, &distribution->values)
		if (at->value >= low && at->value < high)
			count += at->weight;
	return count;
}

void distribution_release(struct distribution *distribution)
{
	vec_free(&distribution->values);
}
