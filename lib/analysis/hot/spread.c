#include "lib/analysis/hot/spread.h"

static struct spread *spread_at(spread_list *list, size_t index)
{
	while (list->n <= index)
		vec_add(list);
	return &list->at[index];
}

static void add_sample(struct spreads *spreads, const struct slicer *slicer,
		       const struct sample *sample)
{
	const struct function *sampled = stack_function(sample->stack);
	struct spread *function = spread_at(&spreads->functions, sampled->index);
	struct spread *thread = spread_at(&spreads->threads, sample->thread->index);
	struct spread *owner = spread_at(&spreads->components, sampled->component->index);
	double weight = sample_weight(sample);

	series_add_at(&function->of[SPREAD_SAMPLES], slicer, sample->time_ns, weight);
	series_add_at(&thread->of[SPREAD_SAMPLES], slicer, sample->time_ns, weight);
	series_add_at(&owner->of[SPREAD_SAMPLES], slicer, sample->time_ns, weight);
	if (sample->site && sample->kernel)
		return;
	series_add_at(&owner->moved, slicer, sample->time_ns, weight);
	if (sample->site)
		series_add_at(&spread_at(&spreads->components, sample->site->callee->index)->moved,
			      slicer, sample->time_ns, -weight);
}

static void add_figures(struct spread *spread, const struct slicer *slicer,
			const struct call_figures *sum, double time_ns)
{
	double off_ns = sum->blocked_ns + sum->preempted_ns;

	series_add_row(&spread->of[SPREAD_TIME], slicer, time_ns, time_ns);
	series_add_row(&spread->of[SPREAD_CALLS], slicer, 0, sum->count);
	series_add_row(&spread->of[SPREAD_OFF_CPU], slicer, off_ns, off_ns);
}

static void add_usage(struct spreads *spreads, const struct slicer *slicer,
		      const struct usage *usage)
{
	const struct call_figures *sum = &usage->sum;
	struct spread *callee = spread_at(&spreads->components, usage->site->callee->index);

	add_figures(callee, slicer, sum, sum->context_ns);
	series_add_row(&callee->estimated, slicer, 0, sum->estimated_ns - sum->overhead_ns);
	add_figures(spread_at(&spreads->threads, usage->thread->index), slicer, sum,
		    sum->context_ns);
	if (usage->site->edge)
		add_figures(spread_at(&spreads->edges, usage->site->edge->index), slicer, sum,
			    sum->total_ns);
}

void spreads_init(struct spreads *spreads, const struct profile *profile, struct slicing slicing)
{
	*spreads = (struct spreads){ .slicing = slicing };
	each_interval(interval, run, profile)
	{
		const struct slicer slicer = slicer_at(slicing, run, interval);

		vec_each(sample, &interval->samples)
			add_sample(spreads, &slicer, sample);
		vec_each(usage, &interval->usages)
			add_usage(spreads, &slicer, usage);
	}
	vec_each(spread, &spreads->components) {
		if (profile->has_time)
			series_merge(&spread->of[SPREAD_TIME], &spread->moved,
				     profile->ns_per_weight);
		else
			series_merge(&spread->of[SPREAD_TIME],
				     profile->has_calls ? &spread->estimated : &spread->moved, 1);
	}
}

static void release_list(spread_list *list)
{
	vec_each(spread, list) {
		for (int measure = 0; measure < SPREAD_MEASURES; measure++)
			vec_free(&spread->of[measure]);
		vec_free(&spread->estimated);
		vec_free(&spread->moved);
	}
	vec_free(list);
}

void spreads_release(struct spreads *spreads)
{
	release_list(&spreads->components);
	release_list(&spreads->edges);
	release_list(&spreads->functions);
	release_list(&spreads->threads);
}
