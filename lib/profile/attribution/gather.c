/* Sums the selected part of the timeline by thread, context and stack. */
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/attribution/attribution.h"

struct gathering {
	struct attribution *attribution;
	const struct span_choice *spans; /* may be NULL */
	struct index *lives, *stays, *hits, *kernel_hits;
};

static struct stay *stay_of(struct gathering *g, const struct thread *thread, struct site *site)
{
	void **slot = index_pair_slot(&g->stays, thread, site);

	if (*slot)
		return *slot;

	struct life **life = (struct life **)index_pair_slot(&g->lives, thread, NULL);
	struct stay *stay = NEW(struct stay);

	if (!*life) {
		*life = *vec_add(&g->attribution->lives) = NEW(struct life);
		(*life)->thread = thread;
	}
	*stay = (struct stay){ thread, .site = site };
	return *slot = *vec_add(&(*life)->stays) = stay;
}

static struct hit *hit_of(struct gathering *g, const struct thread *thread, struct site *site,
			  const struct stack *stack)
{
	const uint32_t key[] = { thread->index, site ? site->index + 1 : 0, stack->index };
	void **slot = index_slot(&g->hits, key, sizeof(key));

	if (!*slot) {
		struct hit *hit = NEW(struct hit);

		*hit = (struct hit){ stack, .call = site };
		*slot = *vec_add(&stay_of(g, thread, site)->hits) = hit;
	}
	return *slot;
}

static struct counter_sum *clock_of(struct gathering *g, struct hit *hit,
				    const struct sample *sample)
{
	if (!sample->kernel_stack)
		return &hit->clock;

	struct kernel_hit **part =
		(struct kernel_hit **)index_pair_slot(&g->kernel_hits, hit, sample->kernel_stack);

	if (!*part) {
		*part = *vec_add(&hit->in_kernel) = NEW(struct kernel_hit);
		(*part)->stack = sample->kernel_stack;
	}
	return &(*part)->clock;
}

static struct counter_sum *sum_in(struct hit *hit, enum perf_meaning counter)
{
	if (counter == PERF_MEANS_PAGE_FAULTS)
		return &hit->faults;
	return &tally_needed(&hit->others)->of[counter];
}

void hit_add_to(struct tally *tally, const struct hit *hit)
{
	counter_add(&tally->of[PERF_MEANS_CLOCK], &hit->clock);
	counter_add(&tally->of[PERF_MEANS_PAGE_FAULTS], &hit->faults);
	if (hit->others)
		tally_merge(tally, hit->others);
}

static double times_counted(const struct gathering *g, const struct thread *thread, int64_t time_ns)
{
	if (!thread->selected)
		return 0;
	return g->spans ? g->spans->weight_at(thread, time_ns, g->spans->context) : 1;
}

static void add_sample(struct gathering *g, const struct sample *sample)
{
	const struct profile *profile = g->attribution->profile;
	double times = times_counted(g, sample->thread, sample->time_ns);
	double unit = profile->has_time ? profile->ns_per_weight : 1;
	const struct counter_sum *raw = &sample->periods;

	if (times == 0 ||
	    (sample->kernel && !sample->kernel_stack && profile->source == SOURCE_RECORDING))
		return;

	struct hit *hit = hit_of(g, sample->thread, sample->site, sample->stack);
	double squares = times * times * raw->squares;
	struct counter_sum sum = { raw->samples, times * raw->sum, squares,
				   times * times * raw->products };
	enum perf_meaning part = counter_on_kind(sample->counter, sample->event->kind);

	if (sample->main)
		counter_add(clock_of(g, hit, sample),
			    &(struct counter_sum){ sum.samples, unit * sum.sum,
						   unit * unit * squares, unit * unit * squares });
	if (counter_base(sample->counter) == PERF_MEANS_CLOCK)
		sum.products *= unit;
	if (sample->counter > PERF_MEANS_CLOCK)
		counter_add(sum_in(hit, sample->counter), &sum);
	sum.products = squares;
	if (part != PERF_MEANS_OTHER)
		counter_add(sum_in(hit, part), &sum);
}

/* A wait tells only which stacks its context's blocked time had. */
static void add_wait(struct gathering *g, const struct wait *wait, double share)
{
	double times = times_counted(g, wait->thread, add_saturating(wait->start_ns, 1));

	if (wait->stack && wait->kind != WAIT_PREEMPTED && share * times > 0 &&
	    wait->duration_ns > 0)
		hit_of(g, wait->thread, wait->site, wait->stack)->blocked_ns +=
			share * times * (double)wait->duration_ns;
}

/* A recording that is still being made, or was cut short, has no record of the last waits. */
static void add_unended_waits(struct gathering *g)
{
	const struct profile *profile = g->attribution->profile;
	CLEANUP(freep) const struct held **last = timeline_unended_waits(profile);

	profile_each(thread, &profile->threads) {
		const struct held *held = last[thread->index];
		const struct run *run = profile->runs.at[thread->run];

		if (!held)
			continue;

		double ns = fmin((double)run->end_ns - (double)held->start_ns, run->wall_ns);

		add_wait(g,
			 &(struct wait){ thread, held->site, held->stack, held->kind,
					 .start_ns = held->start_ns,
					 .duration_ns = (int64_t)fmax(0, fmin(ns, 0x1p62)) },
			 held->start_ns < run->to_ns);
	}
}

static void add_interval(struct gathering *g, const struct run *run,
			 const struct interval *interval)
{
	struct call_figures part;

	if (interval->end_ns < run->from_ns)
		return;
	if (interval->samples.n && interval->samples.at->time_ns < run->to_ns)
		vec_each(sample, &interval->samples)
			if (time_in_range(run, sample->time_ns))
				add_sample(g, sample);
	vec_each(wait, &interval->waits)
		add_wait(g, wait, wait_in_range(run, interval->start_ns, interval->end_ns, wait));
	vec_each(usage, &interval->usages)
		if (!g->spans && usage->thread->selected &&
		    usage_in_range(run, interval->start_ns, interval->end_ns, &usage->sum, &part))
			figures_add(&stay_of(g, usage->thread, usage->site)->sum, &part, 1);
}

static void add_span(struct gathering *g, const struct span *span)
{
	double weight = g->spans->weight(span, g->spans->context);

	for (size_t i = 0; weight > 0 && i < span->rows.n; i++) {
		const struct span_row *row = &span->rows.at[i];
		const struct record_span_calls *sum = &row->record;
		const struct call_figures figures = {
			.count = (double)sum->count,
			.timed = (double)sum->timed,
			.total_ns = (double)sum->total_ns,
			.max_ns = (double)sum->max_ns,
			.context_ns = (double)sum->context_ns,
			.estimated_ns = (double)sum->estimated_ns,
			.overhead_ns = (double)sum->overhead_ns,
			.blocked_ns = (double)sum->blocked_ns,
			.preempted_ns = (double)sum->preempted_ns,
			.blocks = (double)sum->blocks,
			.preemptions = (double)sum->preemptions,
		};

		figures_add(&stay_of(g, row->thread, row->site)->sum, &figures, weight);
	}
}

/*
 * Samples miss what an event counted while it was multiplexed out, and at the end of each thread.
 * Where the run's own count is known, they only say how it is shared.
 */
static void find_factors(struct attribution *attribution)
{
	double counted[COUNTERS] = { 0 }, sampled[COUNTERS] = { 0 };

	profile_each(run, &attribution->profile->selected) {
		for (int i = 0; i < COUNTERS; i++)
			sampled[i] += run->sampled[i];
		vec_each(total, &run->totals) {
			const struct event *event = total->event;

			if (event->counter <= PERF_MEANS_CLOCK)
				continue;
			counted[event->counter] += total->count;
			counted[counter_on_kind(event->counter, event->kind)] += total->count;
		}
	}
	for (int i = 0; i < COUNTERS; i++)
		attribution->factors[i] =
			counted[i] > 0 && sampled[i] > 0 ? counted[i] / sampled[i] : 1;
}

static void sum_hits(struct attribution *attribution)
{
	double squares = 0, sampled_ns = 0;

	each_stay(stay, attribution)
	{
		profile_each(hit, &stay->hits) {
			stay->faults +=
				hit->faults.sum * attribution->factors[PERF_MEANS_PAGE_FAULTS];
			if (stay->site && !attribution->profile->has_time)
				continue;
			stay->samples += hit->clock.samples;
			stay->sampled_ns += hit->clock.sum;
			squares += hit->clock.squares;
			profile_each(part, &hit->in_kernel) {
				hit->kernel_sampled_ns += part->clock.sum;
				squares += part->clock.squares;
			}
			stay->kernel_sampled_ns += hit->kernel_sampled_ns;
		}
		stay_life->sampled |=
			(stay->samples > 0 || stay->kernel_sampled_ns > 0) && !stay_is_unseen(stay);
		sampled_ns += stay->sampled_ns + stay->kernel_sampled_ns;
	}
	/* Where periods differ, chance goes by their mean over time, and not over samples. */
	attribution->period_ns = fraction(squares, sampled_ns);
}

static int earlier_life(const void *a, const void *b)
{
	return COMPARE((*(struct life *const *)a)->thread->index,
		       (*(struct life *const *)b)->thread->index);
}

static int earlier_stay(const void *first, const void *second)
{
	const struct site *a = (*(struct stay *const *)first)->site,
			  *b = (*(struct stay *const *)second)->site;

	return COMPARE(a ? a->index + 1 : 0, b ? b->index + 1 : 0);
}

static int earlier_hit(const void *a, const void *b)
{
	return COMPARE((*(struct hit *const *)a)->stack->index,
		       (*(struct hit *const *)b)->stack->index);
}

/* So that nothing depends on the order within the timeline. */
static void sort_all(struct attribution *attribution)
{
	vec_sort(&attribution->lives, earlier_life);
	profile_each(life, &attribution->lives)
		vec_sort(&life->stays, earlier_stay);
	each_stay(stay, attribution) vec_sort(&stay->hits, earlier_hit);
}

void gather_stays(struct attribution *attribution)
{
	const struct profile *profile = attribution->profile;
	struct gathering g = { attribution, .spans = profile->selection.spans };

	each_interval(interval, run, profile) add_interval(&g, run, interval);
	add_unended_waits(&g);
	if (g.spans)
		profile_each(run, &profile->selected)
			vec_each(span, &run->timeline->spans)
				add_span(&g, span);
	index_free(&g.lives, NULL);
	index_free(&g.stays, NULL);
	index_free(&g.hits, NULL);
	index_free(&g.kernel_hits, NULL);
	sort_all(attribution);
	find_factors(attribution);
	sum_hits(attribution);
}
