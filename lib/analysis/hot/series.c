#include "lib/analysis/hot/series.h"

void slicer_run(struct slicer *slicer, const struct run *run)
{
	slicer->run_ns = (double)run->start.start_ns - (double)run->offset_ns;
}

void slicer_epoch(struct slicer *slicer, int64_t start_ns, int64_t end_ns)
{
	slicer->epoch_start_ns = (double)start_ns;
	slicer->epoch_end_ns = (double)end_ns;
}

static void add(series *to, size_t slice, double amount)
{
	if (amount == 0)
		return;
	for (size_t i = to->n; i-- > 0;) {
		if (to->at[i].slice == slice) {
			to->at[i].amount += (float)amount;
			return;
		}
	}
	*vec_add(to) = (struct portion){ (uint32_t)slice, (float)amount };
}

/* In slices, from the start of the first. */
static double position(const struct slicer *slicer, double time_ns)
{
	return (time_ns - slicer->run_ns - slicer->slicing.start_ns) / slicer->slicing.slice_ns;
}

static void add_point(series *to, size_t slices, double at, double amount)
{
	add(to, at >= 0 && at < (double)slices ? (size_t)at : slices, amount);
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

	double from =
		position(slicer, fmin(slicer->epoch_start_ns, slicer->epoch_end_ns - reach_ns));
	double end = position(slicer, slicer->epoch_end_ns);
	double first = fmax(from, 0), last = fmin(end, (double)slices);

	if (!(first < last)) {
		add_point(to, slices, end, amount);
		return;
	}
	for (size_t slice = (size_t)first; (double)slice < last; slice++)
		add(to, slice,
		    amount * (fmin(last, (double)slice + 1) - fmax(first, (double)slice)) /
			    (end - from));
	add(to, slices, amount * (1 - (last - first) / (end - from)));
}

void series_merge(series *to, const series *from, double factor)
{
	vec_each(portion, from)
		add(to, portion->slice, portion->amount * factor);
}

double series_sum(const series *amounts)
{
	double sum = 0;

	vec_each(portion, amounts)
		sum += portion->amount;
	return sum;
}
