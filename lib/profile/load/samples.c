/* Reads a run's samples, joins each to its thread, context and function, and adds them up. */
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/jit/names.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/profile/load/chains.h"
#include "lib/profile/load/loader.h"

#define ITEMS_PER_PROGRESS 16384
#define SUM_PARTS 256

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

void samples_begin(struct loader *loader, struct perf_reader *reader)
{
	struct sample_stream *stream = &loader->samples;
	struct profile *profile = loader->profile;
	const struct perf_event *first_of[COUNTERS] = { 0 };
	size_t count;
	const struct perf_event *events = perf_reader_events(reader, &count), *best = events;

	*stream = (struct sample_stream){ .reader = reader, .maps = maps_new() };
	if (loader->options->observer.wants_stacks)
		stream->chains = chains_new(reader);
	for (size_t i = 0; i < count; i++)
		if (fitness(&events[i]) > fitness(best))
			best = &events[i];
	for (const struct perf_event *source = events; source < events + count; source++) {
		struct event *event = profile_event(profile, source->name);
		enum perf_meaning counter =
			source->meaning < COUNTERS ? source->meaning : PERF_MEANS_OTHER;
		struct source_event *use = vec_add(&stream->events);

		/* A second event for one counter, such as cpu-clock with task-clock, would double
		 * it. */
		if (counter != PERF_MEANS_OTHER && !first_of[counter])
			first_of[counter] = source;
		else if (counter != PERF_MEANS_OTHER && !are_siblings(first_of[counter], source))
			counter = PERF_MEANS_OTHER;
		if (counter != PERF_MEANS_OTHER)
			event->counter = counter;
		use->event = event;
		use->counter = counter;
		use->part = counter_on_kind(counter, event->kind);
		use->tracepoint = source->attr.type == PERF_TYPE_TRACEPOINT;
		use->main = source == best || are_siblings(source, best);
	}
	loader->ns_per_sample = ns_per_sample(best);
	profile->has_samples = true;
	profile->has_time = best->meaning == PERF_MEANS_CLOCK || ns_per_sample(best) > 0;
	profile->main_event = profile_event(profile, best->name);
}

/* The context of a thread at a time no earlier than was asked before. */
static struct site *context_at(struct task *task, int64_t time_ns)
{
	while (task->next_mark < task->marks.n &&
	       task->marks.at[task->next_mark].time_ns <= time_ns)
		task->context = task->marks.at[task->next_mark++].site;
	if (task->next_mark > task->marks.n / 2) {
		task->marks.n -= task->next_mark;
		memmove(task->marks.at, task->marks.at + task->next_mark,
			task->marks.n * sizeof(*task->marks.at));
		task->next_mark = 0;
	}
	return task->context ? task->context : task->root;
}

/* Programs reach the vDSO through libc, whether or not that call was timed. */
static struct function *vdso_function(struct profile *profile, struct function *function,
				      const struct site *context)
{
	struct component *owner = profile_find_libc(profile);

	if (context && (!owner || context->flags & SITE_UNSEEN))
		owner = context->callee;
	if (!owner)
		return function;
	return profile_function(profile, owner,
				function == function->component->unknown ? COMPONENT_VDSO
									 : function->name);
}

static struct function *function_at(struct loader *loader, const struct perf_item *item,
				    uint64_t address, bool kernel, const struct site *context)
{
	struct profile *profile = loader->profile;
	uint64_t offset;

	if (kernel)
		return kernel_function(loader, address);

	struct mapped_file *map = maps_find(loader->samples.maps, item->pid, address, &offset);

	if (!map)
		return profile_component(profile, NAME_UNKNOWN)->unknown;

	struct function *function = code_function(loader, code_of_map(loader, map), offset);

	if (!strcmp(function->component->name, COMPONENT_JIT))
		return jit_function(loader, function->component, item, address);
	if (profile->source == SOURCE_RECORDING && !strcmp(map->path, COMPONENT_VDSO))
		return vdso_function(profile, function, context);
	return function;
}

static struct overlap *overlap_of(struct loader *loader, struct site *context,
				  struct component *address)
{
	void **slot = index_pair_slot(&loader->overlap_index, context, address);

	if (!*slot) {
		struct overlap *overlap = NEW(struct overlap);

		overlap->context = context;
		overlap->address = address;
		*slot = *vec_add(&loader->overlaps) = overlap;
	}
	return *slot;
}

static void add_reading(struct tally *tally, const struct reading *reading)
{
	for (int i = 0; i < COUNTERS; i++)
		if (reading->present[i])
			tally_add(tally, i, reading->values[i], reading->values[counter_base(i)]);
}

/* Adds the counters of one instant to every place that they belong to. */
static void flush_reading(struct loader *loader)
{
	struct reading *reading = &loader->samples.reading;

	if (!reading->function)
		return;

	struct component *address = reading->function->component;
	struct thread *thread = reading->task->thread;
	double time_ns = reading->values[PERF_MEANS_CLOCK];

	add_reading(&reading->function->tally, reading);
	add_reading(&thread->tally, reading);
	loader_residence(loader, thread, address)->moved_ns += time_ns;
	if (reading->context) {
		struct overlap *overlap = overlap_of(loader, reading->context, address);

		add_reading(tally_needed(&reading->context->figures.tally), reading);
		overlap->time_ns += time_ns;
		overlap->faults += reading->values[PERF_MEANS_PAGE_FAULTS];
		loader_residence(loader, thread, reading->context->callee)->moved_ns -= time_ns;
	}
	*reading = (struct reading){ 0 };
}

static void read_counter(struct reading *reading, enum perf_meaning counter, double value)
{
	reading->values[counter] += value;
	reading->present[counter] = true;
}

static void resolve_stack(struct loader *loader, struct joined_sample *joined, uint32_t frame)
{
	const struct perf_sample *sample = &joined->item->sample;
	struct sample_stream *stream = &loader->samples;
	bool wanted = loader->options->observer.wants_stacks;

	stream->stack.n = 0;
	*vec_add(&stream->stack) = joined->function;
	for (uint32_t i = frame + 1; wanted && i < sample->frames; i++) {
		/* A return address may lie just past its function; an interrupted one does not. */
		uint64_t address = sample->chain[i] - (i != sample->kernel_frames);
		const struct function *function = function_at(
			loader, joined->item, address, i < sample->kernel_frames, joined->site);

		if (function->component != loader->profile->shim &&
		    (function != function->component->unknown ||
		     function != stream->stack.at[stream->stack.n - 1]))
			*vec_add(&stream->stack) = function;
	}
	joined->stack = stream->stack.at;
	joined->depth = stream->stack.n;
}

static struct task *task_of(struct loader *loader, const struct perf_item *item, int64_t time_ns)
{
	struct task *task = loader_find_task(loader, item->tid, time_ns);

	return task ? task : loader_add_task(loader, item->pid, item->tid, time_ns);
}

static void add_sample(struct loader *loader, const struct perf_item *item, int64_t time_ns)
{
	const struct observer *observer = &loader->options->observer;
	const struct source_event *use = &loader->samples.events.at[item->event];
	struct reading *reading = &loader->samples.reading;
	struct task *task = task_of(loader, item, time_ns);
	struct site *context = context_at(task, time_ns);
	const struct span_choice *spans = loader->options->selection.spans;
	double times = spans ? spans->weight_at(task->thread, time_ns, spans->context) : 1;
	double period = times * (double)item->sample.period;
	double weight = use->main ? period : 0;

	if (!item->sample.derived || reading->task != task || reading->time_ns != time_ns)
		flush_reading(loader);
	if (use->counter != PERF_MEANS_OTHER)
		loader->sampled[use->counter] += (double)item->sample.period;
	if (use->part != PERF_MEANS_OTHER)
		loader->sampled[use->part] += (double)item->sample.period;
	if (!task->selected || times == 0 || time_ns < loader->from_ns || time_ns >= loader->to_ns)
		return;
	use->event->samples++;
	use->event->period += period;
	loader->profile->has_stacks |= item->sample.frames > 1;

	struct function *function =
		function_at(loader, item, item->sample.ip, item->sample.kernel, context);
	uint32_t frame = jit_find_owner(loader, item, &function);

	/* A recording's kernel time is what its user-mode samples leave over. */
	if (!item->sample.kernel || loader->profile->source != SOURCE_RECORDING) {
		reading->task = task;
		reading->time_ns = time_ns;
		reading->context = context;
		reading->function = function;
		if (use->main)
			read_counter(reading, PERF_MEANS_CLOCK, weight);
		if (use->counter > PERF_MEANS_CLOCK)
			read_counter(reading, use->counter, period);
		if (use->part != PERF_MEANS_OTHER)
			read_counter(reading, use->part, period);
	}
	if (observer->sample) {
		struct joined_sample joined = {
			.time_ns = time_ns,
			.thread = task->thread,
			.site = context,
			.function = function,
			.event = use->event,
			.period = period,
			.weight = weight,
			.ns = use->main && loader->profile->has_time
				      ? loader->ns_per_sample ?: weight
				      : 0,
			.kernel = item->sample.kernel,
			.item = item,
		};

		resolve_stack(loader, &joined, frame);
		observer->sample(observer->context, &joined);
	}
}

/* The recorder has folded these into rows; the few that it kept are for perf's tools. */
static bool count_if_folded(struct loader *loader, const struct perf_item *item, int64_t time_ns)
{
	const struct source_event *use = &loader->samples.events.at[item->event];

	if (!use->tracepoint || loader->profile->source != SOURCE_RECORDING)
		return false;
	if (time_ns >= loader->from_ns && time_ns < loader->to_ns) {
		use->event->samples++;
		use->event->period += (double)item->sample.period;
	}
	return true;
}

static bool is_folded(const struct loader *loader, const struct perf_item *item)
{
	return item->kind == PERF_KIND_SAMPLE && loader->run->folded_until_ns &&
	       item_time(item) <= loader->run->folded_until_ns;
}

static struct function *function_of_sum(struct loader *loader, const struct record_samples *sum,
					const struct site *context)
{
	struct profile *profile = loader->profile;
	struct mapped_file map = { .path = sum->name, .build_id = "" };

	if (sum->object == SAMPLES_IN_JIT) {
		struct component *jit = profile_component(profile, COMPONENT_JIT);

		return *sum->name ? profile_function(profile, jit, jit_method_name(sum->name))
				  : jit->unknown;
	}
	struct code_file *file = index_find(loader->objects, &sum->object, sizeof(sum->object));

	if (!file || !file->component)
		file = code_of_map(loader, &map);

	struct function *function = code_function(loader, file, sum->offset);

	return strcmp(file->path, COMPONENT_VDSO) ? function
						  : vdso_function(profile, function, context);
}

/* As flush_reading, for many samples of one counter. */
static void add_tally(struct loader *loader, struct task *task, struct site *context,
		      struct function *function, const struct tally *tally)
{
	double time_ns = tally->of[PERF_MEANS_CLOCK].sum;

	tally_merge(&function->tally, tally);
	tally_merge(&task->thread->tally, tally);
	loader_residence(loader, task->thread, function->component)->moved_ns += time_ns;
	if (!context)
		return;

	struct overlap *overlap = overlap_of(loader, context, function->component);

	tally_merge(tally_needed(&context->figures.tally), tally);
	overlap->time_ns += time_ns;
	overlap->faults += tally->of[PERF_MEANS_PAGE_FAULTS].sum;
	loader_residence(loader, task->thread, context->callee)->moved_ns -= time_ns;
}

/* When the samples were taken is lost, so they are shown in parts spread over the folded time. */
static void show_sum(struct loader *loader, struct joined_sample *joined, double count)
{
	const struct observer *observer = &loader->options->observer;
	const struct thread *thread = joined->thread;
	int64_t last_ns = MIN(loader->run->folded_until_ns, thread->end_ns ?: INT64_MAX);
	double from = (double)MAX(MAX(thread->start_ns, loader->from_ns), 0);
	double span = fmax(0, (double)MIN(last_ns, loader->to_ns) - from);
	double parts = fmin(ceil(count), SUM_PARTS),
	       phase = fmod(M_SQRT2 * (double)++loader->samples.items, 1);
	struct perf_item item = { PERF_KIND_SAMPLE, thread->pid, .tid = thread->tid };

	joined->item = &item;
	joined->period /= parts;
	joined->ns = joined->weight /= parts;
	resolve_stack(loader, joined, 0);
	for (int i = 0; observer->sample && i < parts; i++) {
		joined->time_ns = (int64_t)fmin(from + span * (i + phase) / parts, 0x1p62);
		observer->sample(observer->context, joined);
	}
	joined->item = NULL;
}

void samples_add_sum(struct loader *loader, const struct record_samples *sum, double share)
{
	struct task *task = loader_task(loader, sum->thread);

	if (!task || (uint64_t)sum->event >= loader->samples.events.n || sum->count <= 0)
		return;

	const struct source_event *use = &loader->samples.events.at[sum->event];
	struct site *context = loader_site(loader, sum->site) ?: task->root;
	double count = share * (double)sum->count, period = share * (double)sum->period;
	struct tally tally = { 0 };

	if (use->counter != PERF_MEANS_OTHER)
		loader->sampled[use->counter] += (double)sum->period;
	if (use->part != PERF_MEANS_OTHER)
		loader->sampled[use->part] += (double)sum->period;
	if (!task->selected || share == 0)
		return;
	use->event->samples += count;
	use->event->period += period;
	if (use->counter != PERF_MEANS_OTHER)
		tally.of[use->counter] = (struct counter_sum){ count, period,
							       count * (double)sum->root_square *
								       (double)sum->root_square,
							       0 };
	if (use->part != PERF_MEANS_OTHER)
		tally.of[use->part] = tally.of[use->counter];

	struct function *function = function_of_sum(loader, sum, context);

	add_tally(loader, task, context, function, &tally);
	show_sum(loader,
		 &(struct joined_sample){ .thread = task->thread,
					  .site = context,
					  .function = function,
					  .event = use->event,
					  .period = period,
					  .weight = use->main ? period : 0 },
		 count);
}

static void add_item(struct loader *loader, struct perf_item *item)
{
	struct sample_stream *stream = &loader->samples;
	struct mapped_file *map = maps_update(stream->maps, item);

	if (is_folded(loader, item))
		return;
	if (stream->chains)
		chains_complete(stream->chains, item);
	if (loader->profile->source == SOURCE_PERF_DATA)
		tasks_follow(loader, item, map);
	if (item->kind == PERF_KIND_SAMPLE && !count_if_folded(loader, item, item_time(item)))
		add_sample(loader, item, item_time(item));
	else if (item->kind == PERF_KIND_THROTTLE && item->throttle.on)
		profile_note(loader->profile, NOTE_WARNING,
			     "The kernel throttled sampling, so samples are missing; lower -F.");
	if (++stream->items % ITEMS_PER_PROGRESS == 0 && loader->options->progress)
		loader->options->progress(perf_reader_progress(stream->reader));
}

void samples_read_until(struct loader *loader, int64_t time_ns)
{
	struct sample_stream *stream = &loader->samples;

	if (!stream->reader)
		return;
	while (stream->has_ahead || perf_reader_next(stream->reader, &stream->ahead)) {
		stream->has_ahead = item_time(&stream->ahead) > time_ns;
		if (stream->has_ahead)
			break;
		add_item(loader, &stream->ahead);
	}
	flush_reading(loader);
}

void samples_end(struct loader *loader)
{
	struct sample_stream *stream = &loader->samples;

	chains_free(stream->chains);
	maps_free(stream->maps, NULL);
	vec_free(&stream->events);
	vec_free(&stream->stack);
	*stream = (struct sample_stream){ 0 };
}
