/* Says what each event counts, and adds samples to the timeline. */
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/profile/load/loader.h"

/* Folded samples have no time, so they are spread over their interval in up to so many parts. */
#define FOLDED_PARTS 256

/* How well an event's samples tell where time went. */
static int fitness(const struct perf_event *event)
{
	switch (event->meaning) {
	case PERF_MEANS_CLOCK:
		return 3;
	case PERF_MEANS_CYCLES:
		return 2;
	case PERF_MEANS_NOTHING:
		return 0;
	default:
		return 1;
	}
}

/* Whether two events are the same but for the kind of core that they count on. */
static bool are_siblings(const struct perf_event *a, const struct perf_event *b)
{
	return a->meaning == b->meaning && a->meaning > PERF_MEANS_PAGE_FAULTS &&
	       (a->attr.type != b->attr.type || a->attr.config != b->attr.config ||
		strncmp(a->name, b->name, perf_event_core_length(a->name)) != 0);
}

/*
 * Without a clock event, cycles sampled at a frequency stand in for one: the kernel adjusts their
 * period so that a busy CPU gives that many samples a second.
 */
static double ns_per_sample(const struct perf_event *event)
{
	bool steady = event->meaning == PERF_MEANS_CYCLES && event->attr.freq;

	return steady && event->attr.sample_freq ? NS_PER_S / (double)event->attr.sample_freq : 0;
}

void samples_describe(struct loader *loader, const struct perf_event *events, size_t count)
{
	struct profile *profile = loader->profile;
	const struct perf_event *first_of[COUNTERS] = { 0 }, *best = events;

	loader->events.n = 0;
	for (size_t i = 0; i < count; i++)
		if (fitness(&events[i]) > fitness(best))
			best = &events[i];
	for (const struct perf_event *source = events; source < events + count; source++) {
		struct event *event = profile_event(profile, source->name);
		enum perf_meaning counter =
			source->meaning < COUNTERS ? source->meaning : PERF_MEANS_OTHER;

		/* A second event for one counter, as cpu-clock with task-clock, would double it. */
		if (counter != PERF_MEANS_OTHER && !first_of[counter])
			first_of[counter] = source;
		else if (counter != PERF_MEANS_OTHER && !are_siblings(first_of[counter], source))
			counter = PERF_MEANS_OTHER;
		if (counter != PERF_MEANS_OTHER)
			event->counter = counter;
		*vec_add(&loader->events) = (struct source_event){
			.event = event,
			.counter = counter,
			.main = source == best || are_siblings(source, best),
			.only_counted = source->attr.type == PERF_TYPE_TRACEPOINT &&
					profile->source == SOURCE_RECORDING,
		};
	}
	profile->ns_per_sample = ns_per_sample(best);
	profile->has_samples = true;
	profile->has_time = best->meaning == PERF_MEANS_CLOCK || profile->ns_per_sample > 0;
	profile->main_event = profile_event(profile, best->name);
}

static bool is_base_of(const struct sample *base, const struct sample *sample)
{
	enum perf_meaning wanted = counter_base(sample->counter);

	return wanted == PERF_MEANS_CLOCK ? base->main : base->counter == wanted;
}

/* A ratio's error is smaller where both of its counters were read at one instant. */
static void pair_with_reading(struct loader *loader, struct sample *sample)
{
	for (size_t back = 0; back <= loader->derived && back < loader->pending.n; back++) {
		struct sample *other = sample - back;
		double product = sample->periods.sum * other->periods.sum;

		if (other->thread != sample->thread || other->time_ns != sample->time_ns)
			return;
		sample->periods.products += is_base_of(other, sample) ? product : 0;
		other->periods.products += back && is_base_of(sample, other) ? product : 0;
	}
}

static void count_in_run(struct loader *loader, const struct source_event *use, double period)
{
	loader->run->sampled[use->counter] += period;
	loader->run->sampled[counter_on_kind(use->counter, use->event->kind)] += period;
}

static struct sample *add_pending(struct loader *loader, const struct source_event *use,
				  const struct task *task, struct site *context)
{
	struct sample *sample = vec_add(&loader->pending);

	*sample = (struct sample){ .thread = task->thread,
				   .site = context,
				   .event = use->event,
				   .cpu = CPU_UNKNOWN,
				   .counter = use->counter,
				   .main = use->main };
	return sample;
}

struct sample *samples_add(struct loader *loader, const struct task *task, struct site *context,
			   const struct record_sample *record)
{
	if ((uint64_t)record->event >= loader->events.n)
		return NULL;

	const struct source_event *use = &loader->events.at[record->event];
	double period = (double)(uint64_t)record->period;

	count_in_run(loader, use, period);
	loader->derived = record->derived ? MIN(loader->derived + 1, loader->events.n) : 0;
	if (!time_in_range(loader->run, record->time_ns) ||
	    (!use->only_counted && !(task && task->selected)))
		return NULL;
	use->event->samples++;
	use->event->period += period;
	if (use->only_counted)
		return NULL;

	struct sample *sample = add_pending(loader, use, task, context);

	sample->time_ns = record->time_ns;
	sample->cpu =
		record->cpu >= 0 && record->cpu < INT32_MAX ? (int32_t)record->cpu : CPU_UNKNOWN;
	sample->periods = (struct counter_sum){ 1, period, period * period, 0 };
	pair_with_reading(loader, sample);
	return sample;
}

void samples_add_folded(struct loader *loader, const struct record_samples *sum)
{
	const struct task *task = loader_task(loader, sum->thread);
	double share = timeline_share(loader->run, loader->epoch_start_ns, loader->epoch_end_ns, 0);

	if (!task || (uint64_t)sum->event >= loader->events.n || sum->count <= 0)
		return;

	const struct source_event *use = &loader->events.at[sum->event];
	struct site *context = loader_site(loader, sum->site) ?: task->root;
	const struct interval *interval = loader_interval(loader);

	count_in_run(loader, use, (double)sum->period);
	if (!task->selected || share == 0 || !interval)
		return;

	const struct stack *stack = stacks_of_folded(loader, sum, context);
	double count = (double)sum->count, root = (double)sum->root_square;
	struct counter_sum part = { count, (double)sum->period, count * root * root, 0 };
	double from = (double)MAX(task->thread->start_ns, interval->start_ns);
	double to = (double)MIN(task->thread->end_ns ?: INT64_MAX, interval->end_ns);
	double parts = fmin(ceil(share * count), FOLDED_PARTS);
	double phase = fmod(M_SQRT2 * (double)++loader->folded_rows, 1);

	use->event->samples += share * part.samples;
	use->event->period += share * part.sum;
	counter_scale_samples(&part, share / parts);
	for (int i = 0; i < parts; i++) {
		struct sample *sample = add_pending(loader, use, task, context);
		double time = from + fmax(0, to - from) * (i + phase) / parts;

		sample->time_ns = (int64_t)fmax(-0x1p62, fmin(time, 0x1p62));
		sample->stack = stack;
		sample->periods = part;
		kernel_split_stack(loader, sample);
	}
	intervals_take_samples(loader, INT64_MAX);
}
