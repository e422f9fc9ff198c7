#include "lib/analysis/hot/series.h"

struct slicer slicer_at(struct slicing slicing, const struct run *run,
			const struct interval *interval)
{
	return (struct slicer){ slicing, (double)run->start.start_ns - (double)run->offset_ns,
				(double)interval->start_ns, (double)interval->end_ns };
}

void series_add(series *to, size_t slice, double amount)
{
	size_t after = count_upto(to, .slice, slice);

	if (amount == 0)
		return;
	if (!after || to->at[after - 1].slice != slice) {
		vec_add(to);
		memmove(&to->at[after + 1], &to->at[after], (to->n - 1 - after) * sizeof(*to->at));
		to->at[after++] = (struct portion){ .slice = (uint32_t)slice };
	}
	to->at[after - 1].amount += (float)amount;
}

/* In slices, from the start of the first. */
static double position(const struct slicer *slicer, double time_ns)
{
	return (time_ns - slicer->run_ns - slicer->slicing.start_ns) / slicer->slicing.slice_ns;
}

static void add_point(series *to, size_t slices, double at, double amount)
{
	series_add(to, at >= 0 && at < (double)slices ? (size_t)at : slices, amount);
}

void series_add_at(series *to, const struct slicer *slicer, int64_t time_ns, double amount)
{
	if (slicer->slicing.slices)
		add_point(to, slicer->slicing.slices, position(slicer, (double)time_ns), amount);
}

void series_add_row(series *to, const struct slicer *slicer, double reach_ns, double amount)
{
	size_t slices = slicer->slicing.slices;

	if (!slices || amount == 0)
		return;

	double from = position(slicer, fmin(slicer->start_ns, slicer->end_ns - reach_ns));
	double end = position(slicer, slicer->end_ns);
	double first = fmax(from, 0), last = fmin(end, (double)slices);

	if (!(first < last)) {
		add_point(to, slices, end, amount);
		return;
	}
	for (size_t slice = (size_t)first; (double)slice < last; slice++)
		series_add(to, slice,
			   amount * (fmin(last, (double)slice + 1) - fmax(first, (double)slice)) /
				   (end - from));
	series_add(to, slices, amount * (1 - (last - first) / (end - from)));
}

void series_add_like(series *to, const struct slicer *slicer, double reach_ns, double amount,
		     const series *like)
{
	series even = { 0 };
	double sum = 0;

	series_add_row(&even, slicer, reach_ns, amount);
	vec_each(portion, &even)
		sum += portion->amount * series_at(like, portion->slice);
	vec_each(portion, &even)
		series_add(to, portion->slice,
			   portion->amount *
				   (sum > 0 ? series_at(like, portion->slice) * amount / sum : 1));
	vec_free(&even);
}

double series_at(const series *amounts, size_t slice)
{
	size_t after = count_upto(amounts, .slice, slice);

	return after && amounts->at[after - 1].slice == slice ? amounts->at[after - 1].amount : 0;
}

void series_merge(series *to, const series *from, double factor)
{
	vec_each(portion, from)
		series_add(to, portion->slice, portion->amount * factor);
}

double series_sum(const series *amounts)
{
	double sum = 0;

	vec_each(portion, amounts)
		sum += portion->amount;
	return sum;
}
