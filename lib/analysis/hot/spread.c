#include "lib/analysis/hot/spread.h"

static struct spread *spread_at(spread_list *list, size_t index)
{
	while (list->n <= index)
		vec_add(list);
	return &list->at[index];
}

static void on_run(void *context, const struct run *run)
{
	slicer_run(&((struct spreads *)context)->slicer, run);
}

static void on_epoch(void *context, int64_t start_ns, int64_t end_ns)
{
	slicer_epoch(&((struct spreads *)context)->slicer, start_ns, end_ns);
}

static void on_sample(void *context, const struct joined_sample *sample)
{
	struct spreads *spreads = context;
	struct spread *function = spread_at(&spreads->functions, sample->function->index);
	struct spread *thread = spread_at(&spreads->threads, sample->thread->index);
	struct spread *owner = spread_at(&spreads->components, sample->function->component->index);
	const struct slicer *slicer = &spreads->slicer;

	series_add_at(&function->of[SPREAD_SAMPLES], slicer, sample->time_ns, sample->weight);
	series_add_at(&thread->of[SPREAD_SAMPLES], slicer, sample->time_ns, sample->weight);
	series_add_at(&owner->of[SPREAD_SAMPLES], slicer, sample->time_ns, sample->weight);
	if (sample->site && sample->kernel)
		return;
	series_add_at(&owner->moved, slicer, sample->time_ns, sample->weight);
	if (sample->site)
		series_add_at(&spread_at(&spreads->components, sample->site->callee->index)->moved,
			      slicer, sample->time_ns, -sample->weight);
}

static void add_calls(struct spread *spread, const struct slicer *slicer, int64_t time_ns,
		      int64_t count)
{
	series_add_row(&spread->of[SPREAD_TIME], slicer, (double)time_ns, (double)time_ns);
	series_add_row(&spread->of[SPREAD_CALLS], slicer, 0, (double)count);
}

static void on_calls(void *context, const struct thread *thread, const struct site *site,
		     const struct record_calls *row)
{
	struct spreads *spreads = context;
	const struct slicer *slicer = &spreads->slicer;
	struct spread *callee = spread_at(&spreads->components, site->callee->index);

	add_calls(callee, slicer, row->context_ns, row->count);
	series_add_row(&callee->estimated, slicer, 0,
		       (double)row->estimated_ns - (double)row->overhead_ns);
	add_calls(spread_at(&spreads->threads, thread->index), slicer, row->context_ns, row->count);
	if (site->edge)
		add_calls(spread_at(&spreads->edges, site->edge->index), slicer, row->total_ns,
			  row->count);
}

static void add_off_cpu(struct spreads *spreads, spread_list *list, size_t index, double time_ns)
{
	series_add_row(&spread_at(list, index)->of[SPREAD_OFF_CPU], &spreads->slicer, time_ns,
		       time_ns);
}

static void on_off_cpu(void *context, const struct thread *thread, const struct site *site,
		       const struct record_off_cpu *row)
{
	struct spreads *spreads = context;
	double time_ns = (double)row->blocked_ns + (double)row->preempted_ns;

	add_off_cpu(spreads, &spreads->components, site->callee->index, time_ns);
	add_off_cpu(spreads, &spreads->threads, thread->index, time_ns);
	if (site->edge)
		add_off_cpu(spreads, &spreads->edges, site->edge->index, time_ns);
}

struct observer spreads_observer(struct spreads *spreads)
{
	return (struct observer){ .context = spreads,
				  .knows_parts = true,
				  .run = on_run,
				  .epoch = on_epoch,
				  .sample = on_sample,
				  .calls = on_calls,
				  .off_cpu = on_off_cpu };
}

void spreads_finish(struct spreads *spreads, const struct profile *profile)
{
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
