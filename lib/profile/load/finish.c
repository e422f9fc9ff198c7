/* Turns the loader's sums into the profile's figures: folded, merged, averaged and ranked. */
#include <errno.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"

/* From the start of the job, if the run is a part's. */
static double selected_wall(const struct run *run, const struct selection *range)
{
	double wall_ns = (double)run->end_ns - (double)run->start.start_ns + (double)run->offset_ns;

	if (range->to_ns)
		wall_ns = fmin(wall_ns, (double)range->to_ns);
	return fmax(0, wall_ns - (double)range->from_ns);
}

static void sum_runs(struct profile *profile, const struct selection *selection)
{
	bool recorded = profile->source == SOURCE_RECORDING;
	CLEANUP(freep) double *walls = mem_zeroed(profile->runs.n, sizeof(*walls));
	size_t unfinished = 0;

	profile->has_switches = true;
	profile_each(run, &profile->runs) {
		double wall_ns = selected_wall(run, selection),
		       *longest_ns = &walls[run->number - 1];

		run->wall_ns =
			fmax(0, wall_ns - fmax(0, (double)(run->offset_ns - selection->from_ns)));
		if (!run->selected)
			continue;
		profile->selected_runs =
			selection->run ? 1 : MAX(profile->selected_runs, run->number);
		profile->wall_ns += fmax(0, wall_ns - *longest_ns);
		*longest_ns = fmax(*longest_ns, wall_ns);
		bool awaited = run->complete && !run->end.ending;

		profile->user_ns += awaited ? (double)run->end.user_ns : NAN;
		profile->system_ns += awaited ? (double)run->end.system_ns : NAN;
		profile->max_rss_kb += awaited ? (double)run->end.max_rss_kb : NAN;
		profile->lost_records += (double)run->end.lost_records;
		profile->has_switches &= !!(run->start.flags & RUN_SWITCHES);
		unfinished += recorded && !run->complete;
	}
	profile->wall_ns /= (double)profile->selected_runs;
	profile->user_ns /= (double)profile->selected_runs;
	profile->system_ns /= (double)profile->selected_runs;
	profile->max_rss_kb /= (double)profile->selected_runs;
	profile->from_ns = (double)selection->from_ns;
	profile->partial = selection->from_ns || selection->to_ns || selection->keep_thread ||
			   selection->spans;
	if (selection->spans)
		profile->user_ns = profile->system_ns = NAN;
	profile->complete &= !unfinished;
	if (unfinished)
		profile_note(profile, NOTE_WARNING,
			     "The recording is incomplete: it is still being written, or the "
			     "recorder was stopped.");
	if (profile->lost_records > 0)
		profile_note(profile, NOTE_WARNING,
			     "%.0f perf records were lost, so sampled and off-CPU times are low.",
			     profile->lost_records);
}

/* Cycles that stand in for a clock are shared as perf shares them, by their periods. */
static void convert_to_time(struct loader *loader)
{
	struct profile *profile = loader->profile;
	const struct event *event = profile->main_event;
	double factors[COUNTERS];

	profile->ns_per_weight = profile->has_time ? 1 : NAN;
	if (loader->ns_per_sample == 0 || event->period == 0)
		return;
	profile->ns_per_weight = loader->ns_per_sample * event->samples / event->period;
	for (int i = 0; i < COUNTERS; i++)
		factors[i] = i == PERF_MEANS_CLOCK ? profile->ns_per_weight : 1;
	profile_each(function, &profile->functions)
		tally_scale(&function->tally, factors);
	profile_each(site, &profile->sites)
		if (site->figures.tally)
			tally_scale(site->figures.tally, factors);
	profile_each(thread, &profile->threads)
		tally_scale(&thread->tally, factors);
	profile_each(overlap, &loader->overlaps)
		overlap->time_ns *= profile->ns_per_weight;
	profile_each(residence, &loader->residences)
		residence->moved_ns *= profile->ns_per_weight;
}

static void sum_samples(struct profile *profile)
{
	profile_each(function, &profile->functions) {
		tally_merge(&function->component->tally, &function->tally);
		tally_merge(&profile->tally, &function->tally);
	}
	for (int i = 0; i < COUNTERS; i++)
		profile->counted[i] = profile->tally.of[i].sum > 0;
}

static void merge_figures(struct call_figures *into, const struct call_figures *from)
{
	into->count += from->count;
	into->timed += from->timed;
	into->probes += from->probes;
	into->represented += from->represented;
	into->open += from->open;
	into->total_ns += from->total_ns;
	into->max_ns = fmax(into->max_ns, from->max_ns);
	into->context_ns += from->context_ns;
	into->estimated_ns += from->estimated_ns;
	into->overhead_ns += from->overhead_ns;
	into->blocked_ns += from->blocked_ns;
	into->preempted_ns += from->preempted_ns;
	into->blocks += from->blocks;
	into->preemptions += from->preemptions;
	into->kernel_ns += from->kernel_ns;
	if (from->tally)
		tally_merge(tally_needed(&into->tally), from->tally);
}

static void fold_sites(struct profile *profile)
{
	profile_each(edge, &profile->all_edges) {
		free(edge->figures.tally);
		edge->figures = (struct call_figures){ 0 };
	}
	profile_each(site, &profile->sites)
		if (site->edge)
			merge_figures(&site->edge->figures, &site->figures);
}

/*
 * Samples miss what an event counted while it was multiplexed out, and at the end of each
 * thread. Where the run's own count is known, they only say how it is shared.
 */
static void find_factors(const struct loader *loader, double factors[COUNTERS])
{
	double counts[COUNTERS] = { 0 };

	profile_each(event, &loader->profile->events) {
		if (event->counter > PERF_MEANS_CLOCK && !isnan(event->count)) {
			counts[event->counter] += event->count;
			counts[counter_on_kind(event->counter, event->kind)] += event->count;
		}
	}
	for (int i = 0; i < COUNTERS; i++) {
		bool known = counts[i] > 0 && loader->sampled[i] > 0;

		factors[i] = known ? counts[i] / loader->sampled[i] : 1;
	}
}

static void finish_figures(const struct profile *profile, struct call_figures *sum,
			   enum timing timing, const double factors[COUNTERS])
{
	double runs = (double)profile->selected_runs;
	double per_timed = timing == TIMING_NONE ? NAN : 1 / runs;
	double per_switched = profile->has_switches ? 1 / runs : NAN;

	sum->count = round(sum->count) / runs;
	sum->timed = round(sum->timed) / runs;
	sum->probes = round(sum->probes) / runs;
	sum->represented = round(sum->represented) / runs;
	sum->open = round(sum->open) / runs;
	sum->total_ns = fmax(sum->total_ns, 0) * per_timed;
	sum->self_ns = fmax(sum->context_ns + sum->estimated_ns - sum->overhead_ns, 0) * per_timed;
	sum->max_ns = timing == TIMING_NONE ? NAN : sum->max_ns;
	sum->context_ns /= runs;
	sum->estimated_ns /= runs;
	sum->overhead_ns /= runs;
	sum->blocked_ns *= per_switched;
	sum->preempted_ns *= per_switched;
	sum->blocks *= per_switched;
	sum->preemptions *= per_switched;
	sum->kernel_ns = profile->has_time ? sum->kernel_ns / runs : NAN;
	if (sum->tally)
		tally_scale(sum->tally, factors);
}

static enum timing timing_of(const struct call_figures *sum)
{
	if (sum->timed <= 0 && sum->probes <= 0 && sum->total_ns <= 0)
		return TIMING_NONE;
	return sum->timed >= sum->count ? TIMING_EXACT : TIMING_ESTIMATED;
}

/* Moves the untimed calls that probes placed, from the edge's common site to where they were made.
 */
static void share_out_untimed_calls(struct profile *profile)
{
	CLEANUP(freep) double *pooled = mem_zeroed(profile->all_edges.n, sizeof(*pooled));

	profile_each(site, &profile->sites)
		if (site->edge)
			pooled[site->edge->index] +=
				fmax(site->figures.count - site->figures.timed, 0);
	profile_each(site, &profile->sites) {
		if (!site->edge)
			continue;

		const struct call_figures *sum = &site->figures, *all = &site->edge->figures;

		site->count = sum->count;
		if (all->represented > 0)
			site->count = fmin(sum->timed, sum->count) + pooled[site->edge->index] *
									     sum->represented /
									     all->represented;
	}
}

static void finish_calls(struct profile *profile, const double factors[COUNTERS])
{
	profile_each(edge, &profile->all_edges) {
		edge->timing = timing_of(&edge->figures);
		finish_figures(profile, &edge->figures, edge->timing, factors);
		if (edge->figures.count <= 0 && !(edge->figures.total_ns > 0))
			continue;
		*vec_add(&profile->edges) = edge;
		edge->caller->calls_out += edge->figures.count;
		edge->callee->calls_in += edge->figures.count;
	}
	profile_each(site, &profile->sites)
		finish_figures(profile, &site->figures,
			       site->edge ? site->edge->timing : TIMING_EXACT, factors);
	share_out_untimed_calls(profile);
}

static double whole_ns(const struct profile *profile, double sum_ns, bool measured)
{
	return measured ? round(sum_ns / (double)profile->selected_runs) + 0.0 : NAN;
}

static void finish_component(const struct profile *profile, struct component *c)
{
	struct estimate sampled = tally_sum(&c->tally, PERF_MEANS_CLOCK);
	const struct counter_sum *all = &profile->tally.of[PERF_MEANS_CLOCK];
	bool merged = profile->has_calls && profile->has_time;

	/* No sample at all still leaves room for three. */
	if (sampled.value == 0 && all->samples > 0)
		sampled.error = 3 * all->sum / all->samples;
	c->sampled_ns = whole_ns(profile, sampled.value, profile->has_time);
	c->sampling_error_ns =
		whole_ns(profile, sampled.error, profile->has_time && all->samples > 0);
	c->self_ns = profile->has_calls ? whole_ns(profile, c->self_ns, true) : c->sampled_ns;
	c->exact_ns = whole_ns(profile, c->exact_ns, profile->has_calls);
	c->waiting_ns = whole_ns(profile, c->waiting_ns, profile->has_calls);
	c->blocked_ns = whole_ns(profile, c->blocked_ns, profile->has_switches);
	c->preempted_ns = whole_ns(profile, c->preempted_ns, profile->has_switches);
	c->kernel_ns = whole_ns(profile, c->kernel_ns, merged);
	c->indirect_ns = whole_ns(profile, c->indirect_ns, merged);
	c->overruled_ns = whole_ns(profile, c->overruled_ns, merged);
	c->off_cpu_ns = c->blocked_ns + c->preempted_ns;
	if (c->off_cpu_ns > c->self_ns)
		c->self_ns = c->off_cpu_ns;
	c->on_cpu_ns = profile->has_calls ? c->self_ns - c->off_cpu_ns : c->sampled_ns;
	c->unexplained_ns = c->sampled_ns - c->exact_ns + or_zero(c->off_cpu_ns) + c->kernel_ns -
			    c->indirect_ns;
	if (!profile->has_calls || profile->attached)
		c->calls_in = c->calls_out = NAN;
}

static bool has_figures(const struct component *component)
{
	for (int i = 0; i < COUNTERS; i++)
		if (component->tally.of[i].samples > 0)
			return true;
	return component->self_ns > 0 || component->calls_in > 0 || component->calls_out > 0 ||
	       fabs(component->exact_ns) > 0;
}

static void finish_components(struct profile *profile, const double factors[COUNTERS])
{
	profile_each(component, &profile->all_components) {
		finish_component(profile, component);
		tally_scale(&component->tally, factors);
		profile->thread_ns += component->self_ns;
		if (component != profile->shim && has_figures(component))
			*vec_add(&profile->components) = component;
	}
	profile->overhead_ns = profile->has_calls ? profile->shim->self_ns : NAN;
}

static void finish_threads(struct loader *loader, const double factors[COUNTERS])
{
	struct profile *profile = loader->profile;

	profile_each(residence, &loader->residences) {
		struct thread *thread = residence->thread;
		double time_ns = profile->has_samples ? residence->logged_ns + residence->moved_ns
						      : residence->exact_ns;

		if (time_ns > thread->busiest_ns && residence->component != profile->shim) {
			thread->busiest = residence->component;
			thread->busiest_ns = time_ns;
		}
	}
	profile_each(thread, &profile->threads) {
		tally_scale(&thread->tally, factors);
		thread->calls = round(thread->calls);
		if (thread->time_ns == 0)
			thread->time_ns =
				profile->has_time ? thread->tally.of[PERF_MEANS_CLOCK].sum : 0;
		if (!profile->has_switches)
			thread->blocked_ns = thread->preempted_ns = NAN;
		if (!profile->has_calls || profile->attached)
			thread->calls = thread->waiting_ns = NAN;
		if (!profile->has_calls && !profile->has_time)
			thread->time_ns = NAN;
	}
}

static void keep_overlaps(struct loader *loader, const double factors[COUNTERS])
{
	profile_each(overlap, &loader->overlaps) {
		overlap->time_ns *= factors[PERF_MEANS_CLOCK];
		overlap->faults *= factors[PERF_MEANS_PAGE_FAULTS];
		*vec_add(&loader->profile->overlaps) = *overlap;
	}
}

static int dearest_component(const void *first, const void *second)
{
	const struct component *a = *(struct component *const *)first;
	const struct component *b = *(struct component *const *)second;

	return COMPARE(b->self_ns, a->self_ns)
		       ?: COMPARE(b->tally.of[PERF_MEANS_CLOCK].sum, a->tally.of[PERF_MEANS_CLOCK].sum)
		       ?: COMPARE(a->index, b->index);
}

static int dearest_edge(const void *first, const void *second)
{
	const struct edge *a = *(struct edge *const *)first, *b = *(struct edge *const *)second;

	return COMPARE(or_zero(b->figures.total_ns), or_zero(a->figures.total_ns))
		       ?: COMPARE(b->figures.count, a->figures.count)
		       ?: COMPARE(a->index, b->index);
}

static bool any_thread_selected(const struct loader *loader)
{
	profile_each(task, &loader->all_tasks)
		if (task->selected)
			return true;
	return false;
}

int loader_finish(struct loader *loader, struct profile **out, struct error *err)
{
	const struct selection *selection = &loader->options->selection;
	struct profile *profile = loader->profile;
	double factors[COUNTERS];

	if (selection->run > loader->most_runs)
		return error_set(err, -ERANGE, "there is no run %zu: the last is run %zu",
				 selection->run, loader->most_runs);
	sum_runs(profile, selection);
	coverage_finish(loader);
	if (selection->from_ns && profile->wall_ns == 0)
		return error_set(err, -ERANGE, "the run ends before the selected time, at %.3f s",
				 selected_wall(loader->run, &(struct selection){ 0 }) / NS_PER_S);
	if (selection->keep_thread && !any_thread_selected(loader))
		return error_set(err, -ESRCH, "no thread matches; --threads lists them");
	convert_to_time(loader);
	sum_samples(profile);
	find_factors(loader, factors);
	jit_note_unnamed(loader);
	if (profile->has_calls) {
		fold_sites(profile);
		attribute_time(loader, factors[PERF_MEANS_PAGE_FAULTS]);
		fold_sites(profile);
	}
	finish_threads(loader, factors);
	for (int i = 0; i < COUNTERS; i++)
		factors[i] /= (double)profile->selected_runs;
	finish_calls(profile, factors);
	finish_components(profile, factors);
	keep_overlaps(loader, factors);
	profile_each(function, &profile->functions)
		tally_scale(&function->tally, factors);
	tally_scale(&profile->tally, factors);
	profile_each(event, &profile->events)
		event->count /= (double)profile->selected_runs;
	find_idle_time(profile);
	vec_sort(&profile->components, dearest_component);
	vec_sort(&profile->edges, dearest_edge);
	*out = TAKE(loader->profile);
	return 0;
}
