/* When the figures of components, calls, functions and threads arose, for the page's ranges. */
#include "lib/analysis/waits/waits.h"
#include "lib/base/util.h"
#include "report/html/data.h"

#define ROWS_MAX 500

enum {
	COMPONENT_SELF,
	COMPONENT_OFF,
	COMPONENT_IDLE,
	COMPONENT_KERNEL_TIME,
	COMPONENT_CALLS,
	COMPONENT_SAMPLES
};
enum {
	CALL_TOTAL,
	CALL_SELF,
	CALL_OFF,
	CALL_COUNT,
	CALL_WITHIN
};
enum {
	FUNCTION_SAMPLED,
	FUNCTION_SAMPLES
};
enum {
	THREAD_TIME,
	THREAD_BLOCKED,
	THREAD_PREEMPTED,
	THREAD_CALLS,
	THREAD_SAMPLES
};

struct tables {
	const struct spread *spread;
	struct sheet components, calls, functions, threads;
};

static struct figure *of_component(struct tables *t, const struct component *component)
{
	return sheet_find(&t->components, (struct sheet_key){ { (uintptr_t)component->name } })
		->figures;
}

static struct sheet_row *call_row(struct tables *t, const struct edge *edge)
{
	return sheet_find(&t->calls, (struct sheet_key){ { (uintptr_t)edge->caller->name,
							   (uintptr_t)edge->callee->name,
							   (uintptr_t)edge->symbol } });
}

static struct figure *of_function(struct tables *t, const struct function *function)
{
	return sheet_find(&t->functions,
			  (struct sheet_key){
				  { (uintptr_t)function->component->name, (uintptr_t)function->name,
				    (uintptr_t)(function->file ? function->file->path : NULL) } })
		->figures;
}

static struct figure *of_thread(struct tables *t, const struct thread *thread)
{
	const struct run *run = t->spread->profile->runs.at[thread->run];

	return sheet_find(&t->threads,
			  (struct sheet_key){ { run->number,
						(uintptr_t)(run->part ? run->part->name : NULL),
						(uintptr_t)thread->tid } })
		->figures;
}

/* CALL_WITHIN is the time that stacks show in a call, nested ones included. */
static void add_within(struct tables *t, const struct site *site, const struct charge *charge)
{
	struct sheet_row *row = site && site->edge ? call_row(t, site->edge) : NULL;

	if (row && row->last != charge) {
		row->last = charge;
		figure_add(&row->figures[CALL_WITHIN], t->spread, charge, 1);
	}
}

static void add_charge(struct tables *t, const struct charge *charge, double idle_share)
{
	const struct spread *spread = t->spread;
	struct figure *thread = of_thread(t, charge->thread);

	figure_add(&thread[THREAD_TIME], spread, charge, 1);
	figure_add(&thread[THREAD_BLOCKED], spread, charge, charge->state == BLOCKED);
	figure_add(&thread[THREAD_PREEMPTED], spread, charge, charge->state == PREEMPTED);
	if (charge->function->component == spread->profile->shim)
		return;

	struct figure *component = of_component(t, charge->function->component);

	figure_add(&component[COMPONENT_SELF], spread, charge, 1);
	figure_add(&component[COMPONENT_OFF], spread, charge, charge->state >= BLOCKED);
	figure_add(&component[COMPONENT_IDLE], spread, charge, idle_share);
	figure_add(&component[COMPONENT_KERNEL_TIME], spread, charge, charge->state == IN_KERNEL);
	add_within(t, charge->call, charge);
	add_within(t, charge->context, charge);
	for (const struct stack *at = charge->stack; at && at->caller; at = at->caller)
		add_within(t, at->caller->location->site, charge);
	if (!charge->call || !charge->call->edge)
		return;

	struct figure *call = call_row(t, charge->call->edge)->figures;

	figure_add(&call[CALL_SELF], spread, charge, 1);
	figure_add(&call[CALL_OFF], spread, charge, charge->state >= BLOCKED);
}

static void add_sample(struct tables *t, const struct slicer *slicer, const struct sample *sample)
{
	const struct profile *profile = t->spread->profile;

	if (!sample->main ||
	    (sample->kernel && !sample->kernel_stack && profile->source == SOURCE_RECORDING))
		return;

	struct figure *function =
		of_function(t, stack_function(sample->kernel_stack ?: sample->stack));
	struct figure *counts[] = {
		&function[FUNCTION_SAMPLES],
		&of_component(t, stack_component(sample->stack))[COMPONENT_SAMPLES],
		&of_thread(t, sample->thread)[THREAD_SAMPLES],
	};

	series_add_at(&function[FUNCTION_SAMPLED].when, slicer, sample->time_ns,
		      sample->periods.sum * or_zero(profile->ns_per_weight));
	/* Components and threads count the samples of user code only. */
	for (size_t i = 0; i < (sample->kernel_stack ? 1 : ARRAY_SIZE(counts)); i++)
		series_add_at(&counts[i]->when, slicer, sample->time_ns, sample->periods.samples);
}

/* An interval has only sums. Within it, a call was made when time is known to have been in it. */
static void add_usage(struct tables *t, const struct slicer *slicer, const struct usage *usage)
{
	const struct call_figures *sum = &usage->sum;

	if (!usage->site->edge)
		return;

	struct figure *call = call_row(t, usage->site->edge)->figures;
	const series *like = &call[CALL_WITHIN].when;
	struct figure *counts[] = {
		&call[CALL_COUNT],
		&of_component(t, usage->site->callee)[COMPONENT_CALLS],
		&of_thread(t, usage->thread)[THREAD_CALLS],
	};

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		series_add_like(&counts[i]->when, slicer, 0, sum->count, like);
	series_add_like(&call[CALL_TOTAL].when, slicer, sum->total_ns,
			fmax(0, sum->total_ns - sum->context_ns),
			t->spread->profile->has_stacks ? like : &(series){ 0 });
}

/* So far, a total has the shape of what the call has nested in it. */
static void finish_total(struct tables *t, const struct edge *edge)
{
	struct figure *call = call_row(t, edge)->figures;
	series nested = call[CALL_TOTAL].when;
	double nested_ns = fmax(0, or_zero(edge->figures.total_ns - edge->figures.self_ns));

	call[CALL_TOTAL] = (struct figure){ .whole = or_zero(edge->figures.total_ns) };
	series_merge(&call[CALL_TOTAL].when, &call[CALL_SELF].when, 1);
	if (series_sum(&nested) > 0)
		series_merge(&call[CALL_TOTAL].when, &nested,
			     t->spread->profile->selected_runs > 1
				     ? 1
				     : nested_ns / series_sum(&nested));
	vec_free(&nested);
}

void data_add_tables(json_t *data, struct sheet_names *names, const struct spread *spread,
		     const struct waits *waits)
{
	struct tables t = {
		spread,
		{ "t",
		  { "self_ns", "off_cpu_ns", "idle_ns", "kernel_ns", "calls_in", "samples" },
		  .rows_max = ROWS_MAX },
		{ "tts", { "total_ns", "self_ns", "off_cpu_ns", "count" }, .rows_max = ROWS_MAX },
		{ "tst", { "sampled_ns", "samples" }, .rows_max = ROWS_MAX },
		{ "iti",
		  { "time_ns", "blocked_ns", "preempted_ns", "calls", "samples" },
		  .rows_max = ROWS_MAX },
	};
	struct sheet *const sheets[] = { &t.components, &t.calls, &t.functions, &t.threads };
	static const char *const keys[] = { "components", "calls", "functions", "threads" };

	vec_each(charge, &spread->profile->charges)
		if (spread_of(spread, charge)->n)
			add_charge(&t, charge, 1 - waits_active_ns(waits, charge) / charge->ns);
	each_spread_interval(interval, run, spread)
	{
		const struct slicer slicer = slicer_at(spread->slicing, run, interval);

		vec_each(sample, &interval->samples)
			add_sample(&t, &slicer, sample);
		vec_each(usage, &interval->usages)
			add_usage(&t, &slicer, usage);
	}
	profile_each(edge, &spread->profile->edges)
		finish_total(&t, edge);
	for (size_t i = 0; i < ARRAY_SIZE(sheets); i++) {
		sheet_trim(sheets[i], spread->slicing.slices);
		json_object_set_new(data, keys[i],
				    sheet_write(sheets[i], names, spread->slicing.slices));
		sheet_release(sheets[i]);
	}
}
